# Runs the tests against the installed package. An argument filters the files by name.
filter <- commandArgs(trailingOnly = TRUE)
Sys.setenv(NOT_CRAN = "true")
results <- as.data.frame(testthat::test_dir(
  "tests/testthat", if (length(filter) > 0) filter,
  reporter = "check", package = "bnmf", load_package = "installed", stop_on_failure = FALSE
))
failed <- results$failed > 0 | results$error | results$warning > 0
cat(sprintf("%d passed, %d failed\n", sum(!failed & !results$skipped), sum(failed)))
quit(status = as.integer(any(failed)))
