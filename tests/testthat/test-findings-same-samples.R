trial <- with_treatment(tokens = 150)
parts <- split_counts(unname(trial$x), seed = 1)
x <- as.matrix(parts$train)
fit <- bnmf(x, 3, seed = 1)
shuffled <- withr::with_seed(1, sample(240))

test_that("shuffled, reversed and normalised counts are refused by whatever reads them", {
  skip_if_not_installed("estimatr")
  uses <- list(
    \(x) component_markers(fit, x), \(x) residuals(fit, x), \(x) bnmf(x, start = fit),
    \(x) component_effects(fit, x, ~treated, trial$data, NA)
  )
  for (use in uses) {
    for (order in list(shuffled, 240:1, c(2, 1, 3:240))) {
      expect_refusal(use(x[, order]), "counts", "same order")
    }
    expect_refusal(use(parts$test[, shuffled]), "counts", "same order")
    for (scaled in list(proportions(x, 2), log1p(x), round(1e6 * proportions(x, 2)))) {
      expect_refusal(suppressWarnings(use(scaled)), "counts", "raw counts")
    }
  }
  shards <- write_shards(parts$test[, 240:1], withr::local_tempdir(), block_size = 500)
  expect_refusal(component_markers(fit, shards), "counts", "same order")
})

test_that("rarefied samples are told apart by what is in them", {
  rarefied <- withr::with_seed(1, apply(trial$w %*% trial$h, 2, \(p) stats::rmultinom(1, 100, p)))
  fit <- bnmf(rarefied, 3, seed = 1)
  expect_identical(dim(residuals(fit, rarefied)), dim(x))
  expect_refusal(residuals(fit, rarefied[, shuffled]), "counts", "same order")
})

test_that("other counts of the same samples pass, however little they or the fit say", {
  passes <- function(fit, x) expect_null(require_same_samples(fit, sparse(x), seq_len(nrow(x))))
  passes(fit, parts$test)
  passes(fit, unname(trial$x))
  passes(fit, split_counts(x, 0.01, seed = 1)$test)
  passes(bnmf(split_counts(x, 0.02, seed = 1)$test, 3, seed = 1), x)
  for (seed in 1:5) {
    noise <- planted_real(100, 120, rank = 1, size = 300, batches = 3, seed = seed)
    halves <- split_counts(unname(noise$x), 0.5, seed = 1)
    passes(bnmf(halves$train, 3, batch = noise$batch, seed = 1), halves$test)
    passes(bnmf(halves$train, 5, "em", seed = 1, control = exactly(30)), halves$test)
  }
})

test_that("a fit that an earlier release stored knows its samples too", {
  fit <- readRDS(test_path("fixtures", "results-format-2.rds"))$fit
  x <- unname(planted_real(phi = 1, batches = 2)$x)
  expect_identical(dim(residuals(fit, x)), dim(x))
  expect_refusal(residuals(fit, x[, 60:1]), "counts", "same order")
})
