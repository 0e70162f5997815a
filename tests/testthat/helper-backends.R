# Every instruction set of this CPU, and the first GPU. With BNMF_TEST_CUDA=yes a GPU must be there,
# and with BNMF_TEST_CUDA=only, test_backends() also leaves out the CPU.
has_gpu <- any(bnmf_devices()$usable[-1])
if (Sys.getenv("BNMF_TEST_CUDA") %in% c("yes", "only")) stopifnot(has_gpu)
instruction_sets <- strsplit(native("cpu_info")$isas, " ")[[1]]
# CRAN allows little time.
if (Sys.getenv("NOT_CRAN") != "true") instruction_sets <- native("cpu_info")$isa
devices <- c("cpu", if (has_gpu) "cuda")

# One test for each back end. The body sees `device`.
test_backends <- function(description, body, backends = c(instruction_sets, devices[-1])) {
  body <- substitute(body)
  if (length(backends) == 0) {
    test_that(description, {
      skip("There is no GPU.")
    })
  }
  if (Sys.getenv("BNMF_TEST_CUDA") == "only") backends <- intersect(backends, "cuda")
  for (backend in backends) {
    scope <- new.env(parent = parent.frame())
    scope$device <- if (backend == "cuda") "cuda" else "cpu"
    test <- bquote(test_that(.(sprintf("%s [%s]", description, backend)), .(body)))
    isa <- if (backend %in% instruction_sets) backend else NA
    withr::with_envvar(c(BNMF_ISA = isa), eval(test, scope))
  }
}

point_methods <- c("collapsed", "vb", "em")

exactly <- function(sweeps, ...) bnmf_control(max_sweeps = sweeps, tol = 0, ...)

expect_close <- function(actual, expected, tolerance, info = NULL) {
  testthat::expect_identical(length(actual), length(expected))
  testthat::expect_lte(max(abs(actual - expected)), tolerance, label = paste("difference", info))
}

expect_refusal <- function(code, kind, pattern) {
  error <- testthat::expect_error(code, pattern, class = paste0("bnmf_error_", kind))
  testthat::expect_s3_class(error, "bnmf_error")
}

expect_valid_fit <- function(fit, x) {
  testthat::expect_true(all(is.finite(c(fit$w, fit$h, fit$size, fit$log_lik, fit$trace$moved))))
  expect_close(c(colSums(fit$w), colSums(fit$h)), rep(1, ncol(fit$w) + ncol(x)), 1e-12)
  expect_close(sum(fit$tokens) / sum(x), 1, 1e-5)
}

usual_prior <- bnmf_prior(0.1, 0.25)

# bnmf() with the usual priors and Poisson, unless they are given: for tests of all but the choices.
pinned <- function(...) {
  arguments <- as.list(match.call(bnmf, as.call(c(quote(bnmf), list(...)))))[-1]
  if (!is.list(arguments[["start"]])) {
    arguments$family <- arguments[["family"]] %||% "poisson"
    arguments$prior <- replace(arguments[["prior"]] %||% bnmf_prior(), "fixed", TRUE)
  }
  do.call(bnmf, arguments, quote = TRUE)
}
