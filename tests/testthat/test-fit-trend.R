negbin <- function(x, rank, ..., trend = TRUE) {
  bnmf(x, rank, prior = bnmf_prior(0.1, 0.25, trend = trend), family = "negbin", seed = 1, ...)
}

test_backends("the trend is that of plain R", {
  x <- pmin(planted_real(150, 80, size = 400, phi = seq(0.2, 6, length.out = 150))$x, 32)
  # After two sweeps a fit has the dispersions of the first one's update.
  fit <- function(...) negbin(x, 3, ..., start = "random", device = device, control = exactly(2))
  own <- log1p(fit(trend = FALSE)$phi)
  found <- log1p(fit()$phi)
  expect_equal(log1p(fit()$own_phi), own)
  totals <- rowSums(x)
  ranked <- order(-totals)[seq_len(sum(totals >= 5))]
  count <- length(ranked)
  windows <- Map(c, c(0, c(96, count) %/% 2.56, count - count %/% 4), c(60, 96, count, count))
  members <- lapply(windows, function(ends) {
    taken <- min(diff(ends), 63)
    ranked[ends[1] + floor((seq_len(taken) - 0.5) * diff(ends) / taken) + 1]
  })
  knots <- vapply(members, \(at) stats::median(own[at]), 0)
  levels <- vapply(members, \(at) log(totals[at[length(at) %/% 2 + 1]]), 0)
  above <- pmax(log(totals) - levels[1], 0) / (levels[1] - levels[4])
  expected <- stats::approx(levels, knots, log(pmax(totals, 1)), rule = 2)$y +
    above * max(knots[1] - knots[4], 0)
  expect_close(found, expected, 1e-5)
})

test_that("a type that one feature marks is not taken for noise", {
  type <- rep(1:3, c(140, 140, 20))
  w <- planted(60, rank = 2)$w[, c(1, 2, 2)] + 0.002
  w[1, ] <- c(1e-4, 1e-4, 1)
  means <- w[, type] * 300
  x <- withr::with_seed(1, matrix(stats::rnbinom(length(means), means / 6, mu = means), 60))
  found <- function(trend) max(stats::cor(t(negbin(x, 3, trend = trend)$h), type == 3))
  expect_gt(found(TRUE), 0.95)
  expect_lt(found(FALSE), 0.5)
})

test_backends("a deep, noisy sample weighs as four ordinary ones", backends = devices, {
  truth <- planted(200, 100, 4, size = 300)
  x <- truth$x
  x[, 1] <- withr::with_seed(1, stats::rnbinom(200, 2, mu = truth$w %*% truth$h[, 1] * 3e4))
  fit <- negbin(x, 4, device = device)
  expect_equal(unname(fit$weights), unname(pmin(1, 4 * stats::median(colSums(x)) / colSums(x))))
  expect_gt(recovered(truth, fit), 0.97)
  expect_equal(fit$size[[1]], sum(x[, 1]), tolerance = 0.05)
  expect_equal(colSums(predict(fit, type = "counts")), colSums(x))
  mass <- stats::dnbinom(x, fitted(fit) / fit$phi, mu = fitted(fit), log = TRUE)
  expect_equal(fit$log_lik, sum(mass), tolerance = 1e-7)
  expect_close(bnmf(x, start = fit, control = exactly(1), device = device)$h, fit$h, 0.01)
  expect_null(negbin(x, 4, trend = FALSE)[["weights"]])
})

test_that("features that are noisier than the trend keep their totals", {
  made <- planted_real(100, 300, size = 1000, phi = rep(c(0.5, 0.5, 20), length.out = 100))
  fit <- negbin(made$x, 3)
  common <- rowSums(made$x) > 2000
  expect_close((rowSums(fitted(fit)) / rowSums(made$x))[common], rep(1, sum(common)), 0.15)
  expect_gt(recovered(made, fit), 0.98)
  expect_lt(mean(abs(predict(fit, made$x) - fit$h)), 0.02)
})

test_that("with batches, features may be noisier than the trend", {
  phi <- rep(c(0.5, 0.5, 8), length.out = 100)
  made <- planted_real(100, 300, size = 1000, phi = phi, batches = 2)
  fit <- negbin(made$x, 3, batch = made$batch)
  noisy <- which(rowSums(made$x) > 3000 & 1:100 %% 3 == 0)
  expect_equal(stats::median(fit$phi[noisy]), 8, tolerance = 0.2)
})
