x <- planted()$x

test_that("a fit is a named, ordered, plain list without the counts", {
  fit <- pinned(x, 3, seed = 1, device = "cpu")
  expect_identical(dimnames(fit$w), list(rownames(x), c("C1", "C2", "C3")))
  expect_identical(dimnames(fit$h), list(c("C1", "C2", "C3"), colnames(x)))
  expect_false(is.unsorted(rev(fit$tokens)))
  expect_equal(fit$size, (1 + colSums(x)) / (1 + 1 / mean(colSums(x))))
  expect_identical(fit[c("device", "seed")], list(device = "cpu", seed = 1))
  expect_identical(unserialize(serialize(fit, NULL)), fit)
  expect_false(any(vapply(fit, function(field) identical(dim(field), dim(x)), NA)))
})

test_that("a prior by component moves with its component", {
  fit <- pinned(cbind(x, 0), 3, prior = bnmf_prior(h = c(0.1, 1, 50)), seed = 1)
  expect_identical(fit$prior$h[1], 50)
  expect_equal(unname(fit$h[, 31]), proportions(fit$prior$h))
})

test_that("set.seed() works, and a given seed leaves R's generator alone", {
  first <- withr::with_seed(1, pinned(x, 3))
  expect_identical(withr::with_seed(1, pinned(x, 3)), first)
  expect_identical(pinned(x, 3, seed = first$seed), first)
  withr::local_seed(2)
  before <- .Random.seed
  pinned(x, 3, seed = -2^53)
  split_counts(x, seed = 1)
  expect_identical(.Random.seed, before)
})

test_backends("a fit stops by `tol`, and warns if it cannot", backends = devices, {
  fit <- pinned(austen$counts, 4, seed = 1, device = device)
  moved <- rev(fit$trace$moved)
  expect_true(fit$converged && moved[1] < 1e-3 && all(moved[-1] >= 1e-3))
  expect_identical(pinned(x, 1, device = device, control = exactly(37))$trace$sweep, 1:37)
  expect_warning(
    short <- pinned(x, 3, seed = 1, device = device, control = bnmf_control(2)),
    class = "bnmf_warning_convergence"
  )
  expect_false(short$converged)
})

test_that("a warm start does not pass for convergence", {
  counts <- planted(96, 100, 5, size = 1e5)$x
  fit <- pinned(counts, 5, "em", seed = 1)
  further <- pinned(counts, 5, "em", seed = 1, control = exactly(300))
  expect_close(fit$h, further$h, 0.01)
})

test_backends("a fit given as the start is continued exactly", backends = devices, {
  for (method in point_methods) {
    fit <- function(counts, sweeps, start) {
      control <- exactly(sweeps, momentum = FALSE)
      pinned(counts, 3, method, start = start, seed = 1, device = device, control = control)
    }
    whole <- fit(x, 9, "random")
    continued <- fit(x[40:1, ], 4, fit(x, 5, "random"))
    expect_close(continued$w[40:1, ], whole$w, 1e-5)
    expect_close(continued$h, whole$h, 1e-5)
  }
})

test_backends("a start that knows nothing of the counts gives finite results", backends = devices, {
  other <- x
  other[1:20, ] <- other[, 1:15] <- 0
  start <- pinned(other, 3, "em", seed = 1)
  for (method in point_methods) {
    fit <- pinned(x * 1e6, 3, method, start = start, device = device, control = exactly(5))
    expect_valid_fit(fit, x * 1e6)
  }
})

test_backends("restarts keep the best run", backends = devices, {
  for (method in point_methods) {
    fit <- function(...) pinned(x, 6, method, seed = 2, device = device, ...)
    many <- fit(restarts = 7)
    expect_length(unique(many$scores), 7)
    expect_identical(many$scores[1], fit()$scores)
    best <- if (method == "vb") max(many$trace$objective) else many$log_lik
    expect_identical(best, max(many$scores))
    expect_equal(many$log_lik, twin_log_lik(x, fitted(many)), tolerance = 1e-6)
    continued <- fit(start = many, restarts = 3)$scores
    expect_identical(continued[2:3], fit(start = "spectral", restarts = 3)$scores[2:3])
  }
})

test_that("a stored fit of format 1 opens whole", {
  fit <- readRDS(test_path("fixtures", "fit-format-1.rds"))
  expect_identical(fit$format_version, 1L)
  expect_output(print(summary(fit)), "40 features by 30 samples")
  expect_equal(c(logLik(fit)), twin_log_lik(x, fitted(fit)), tolerance = 1e-6)
  expect_lt(mean(abs(predict(fit, x) - fit$h)), 0.01)
  expect_close(pinned(x, 3, prior = fit$prior, start = fit)$h, fit$h, 0.02)
})

test_that("large counts are fitted until their faint components have emerged", {
  withr::local_seed(1)
  means <- 1000 * matrix(stats::runif(400), 100) %*% matrix(stats::runif(240), 4)
  counts <- matrix(stats::rpois(6000, means), 100)
  fit <- suppressWarnings(pinned(counts, 4, seed = 1))
  expect_gt(fit$log_lik, twin_log_lik(counts, means))
})

test_that("other stored results of format 1 open whole", {
  stored <- readRDS(test_path("fixtures", "results-format-1.rds"))
  ends <- credible_intervals(stored$gibbs, level = 0.5)
  expect_identical(ends$lower[2, 3], stats::quantile(stored$gibbs$draws$h[2, 3, ], 0.25)[[1]])
  expect_equal(log_joint(as.array(stored$bld), stored$bld$prior), stored$bld$log_joint)
  expect_output(print(stored$rank), "best +3")
  expect_identical(nrow(pinned(x, 2, prior = stored$prior, control = stored$control)$trace), 7L)
})

test_that("a continued fit keeps its prior, unless it is given another", {
  x <- planted()$x
  prior <- bnmf_prior(1:40 / 20, c(5, 0.1, 1), shape = 2)
  fit <- pinned(x, 3, prior = prior, seed = 1, control = bnmf_control(tol = 1e-6))
  again <- pinned(x[40:1, ], start = fit, control = exactly(3))
  expect_identical(again$prior$h, fit$prior$h)
  expect_identical(again$prior$w, 40:1 / 20)
  expect_close(again$h, fit$h, 1e-3)
  expect_identical(pinned(x, start = fit, prior = usual_prior)$prior$h, 0.25)

  rate <- function(fit) pinned(2 * x, start = fit, control = exactly(1))$prior$rate
  chosen <- pinned(x, 3, prior = bnmf_prior(rate = 0.01), seed = 1)
  gaps <- pinned(replace(x, 1:50, NA), 3, seed = 1)
  for (released in c(FALSE, TRUE)) {
    if (released) fit$format_version <- chosen$format_version <- gaps$format_version <- 1L
    expect_equal(c(rate(fit), rate(gaps)), c(2, 1) / mean(colSums(2 * x)))
    expect_identical(rate(chosen), 0.01)
  }
})
