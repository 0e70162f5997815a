# Runs the tests against the installed package, in TESTTHAT_CPUS processes. An argument filters the
# files by name.
filter <- commandArgs(trailingOnly = TRUE)
side_by_side <- as.integer(Sys.getenv("TESTTHAT_CPUS", "1")) > 1
Sys.setenv(NOT_CRAN = "true", TESTTHAT_PARALLEL = side_by_side)
if (side_by_side) Sys.setenv(OPENBLAS_NUM_THREADS = 1)
results <- as.data.frame(testthat::test_dir(
  "tests/testthat", if (length(filter) > 0) filter,
  reporter = "check", package = "bnmf", load_package = "installed", stop_on_failure = FALSE
))
# Other processes report no times.
if (!side_by_side && length(unique(results$file)) > 1) {
  seconds <- utils::head(sort(tapply(results$real, results$file, sum), decreasing = TRUE), 10)
  cat("The slowest files:", toString(sprintf("%s %.0f s", names(seconds), seconds)), "\n")
}
failed <- results$failed > 0 | results$error | results$warning > 0
skipped <- results$skipped & !failed
passed <- !failed & !skipped
cat(sprintf("%d passed, %d failed, %d skipped\n", sum(passed), sum(failed), sum(skipped)))
quit(status = as.integer(any(failed)))
