truth <- planted(50, 40, size = 150)
x <- truth$x
fit <- pinned(x, 3, "gibbs", seed = 1, device = "cpu")

test_backends("a Gibbs fit recovers planted components, and repeats", {
  run <- function() {
    quietly(pinned(x, 3, "gibbs", seed = 1, device = device, control = short_chains(100)))
  }
  found <- run()
  expect_identical(run(), found)
  expect_valid_fit(found, x)
  expect_gt(min(apply(stats::cor(truth$w, found$w), 1, max)), 0.98)
  expect_close(rowMeans(found$draws$h, dims = 2), found$h, 0.03)
  expect_close(rowMeans(found$draws$w, dims = 2), found$w, 1e-7)
  expect_equal(found$log_lik, twin_log_lik(x, fitted(found)))
})

test_backends("the estimates are posterior means, also where margins vary", backends = devices, {
  # One component is nearly empty, so the ratio of its mean margins is far from its mean.
  counts <- rbind(c(9, 0, 1, NA), c(0, 1, NA, 2), c(7, 0, 0, 0))
  control <- bnmf_control(chains = 1, warmup = 50, draws = 4000, thin = 1)
  found <- quietly(pinned(
    counts, 3, "gibbs", bnmf_prior(0.3, c(3, 0.1, 0.02)),
    seed = 1, device = device, control = control
  ))
  expect_close(found$w, rowMeans(found$draws$w, dims = 2), 1e-6)
  expect_close(found$h, rowMeans(found$draws$h, dims = 2), 0.01)
})

test_that("a chain is the same alone on all threads as beside others on one", {
  margins <- list(n = matrix(1, nrow(austen$counts), 5), m = matrix(1, 5, 269))
  first <- function(chains) {
    raw_chains(austen$counts, bnmf_prior(0.1, 0.25, 1, 1), margins, chains, 4, "cpu")$means[[1]]
  }
  expect_identical(first(1), first(2))
})

test_that("intervals are the quantiles of the draws, in the shape of the estimate", {
  for (what in c("h", "w", "size")) {
    ends <- credible_intervals(fit, what, 0.8)
    expect_identical(attributes(ends$upper), attributes(fit[[what]]))
    draws <- matrix(fit$draws[[what]], ncol = 1000)
    expect_close(rbind(c(ends$lower), c(ends$upper)), apply(draws, 1, quantile, c(0.1, 0.9)), 1e-12)
  }
  exact <- stats::qgamma(0.95, 1 + colSums(x), 1 + fit$prior$rate)
  expect_equal(credible_intervals(fit, "size")$upper, exact, tolerance = 0.01)
  expect_identical(presence(fit, 0.2)["C2", "s7"], mean(fit$draws$h[2, 7, ] > 0.2))
})

test_backends("90% intervals cover 90% on data from the prior", backends = devices, {
  skip_on_cran()
  prior <- bnmf_prior(0.2, 0.5)
  covered <- vapply(1:4, function(seed) {
    truth <- planted(60, 60, 3, size = 150, seed = seed)
    control <- short_chains(200)
    found <- quietly(
      pinned(truth$x, 3, "gibbs", prior, seed = 1, device = device, control = control)
    )
    ends <- lapply(credible_intervals(found), `[`, max.col(stats::cor(truth$w, found$w)), TRUE)
    mean(ends$lower <= truth$h & truth$h <= ends$upper)
  }, 0)
  expect_close(mean(covered), 0.9, 0.04)
})

test_that("new samples get intervals like those of fitted ones", {
  new <- credible_intervals(fit, newdata = x[50:1, 1:10], seed = 1)
  old <- credible_intervals(fit)
  expect_identical(dimnames(new$lower), dimnames(fit$h[, 1:10]))
  expect_lt(mean(abs(c(new$lower - old$lower[, 1:10], new$upper - old$upper[, 1:10]))), 0.01)
  expect_close(presence(fit, 0.1, x[, 1:10], seed = 1), presence(fit, 0.1)[, 1:10], 0.15)
  panel <- suppressMessages(
    credible_intervals(fit, newdata = x[1:20, 1:10], absent = "unobserved", seed = 1)
  )
  expect_gt(mean(panel$upper - panel$lower), mean(new$upper - new$lower))
  expect_length(credible_intervals(fit, "size", newdata = x[, 1], seed = 1)$lower, 1)
})

test_that("every format of the posterior package takes `what`", {
  skip_if_not_installed("posterior")
  expect_identical(posterior::as_draws_df(fit, what = "w")[["w[2,3]"]], fit$draws$w[2, 3, ])
  for (format in c("array", "df", "list", "matrix", "rvars")) {
    convert <- getExportedValue("posterior", paste0("as_draws_", format))
    expect_identical(convert(fit, what = "size"), convert(posterior::as_draws(fit, "size")))
    expect_refusal(convert(fit, what = "phi"), "argument", "`what`")
  }
})

test_that("R-hat and the effective sample size are those of the posterior package", {
  skip_if_not_installed("posterior")
  draws <- posterior::as_draws(fit)
  expect_identical(dim(draws), c(250L, 4L, 120L))
  expect_identical(c(draws[, , "h[2,7]"]), fit$draws$h[2, 7, ])
  ours <- chain_statistics(matrix(fit$draws$h, 120), 4)
  expect_equal(ours$rhat, unname(apply(draws, 3, posterior::rhat_basic)))
  expect_equal(ours$ess, unname(apply(draws, 3, posterior::ess_basic)), tolerance = 0.03)
})

test_that("chains that disagree give a warning", {
  expect_true(fit$converged)
  expect_lt(max(summary(fit)$components$rhat), 1.05)
  expect_gt(min(summary(fit)$components$ess), 200)
  control <- bnmf_control(warmup = 0, draws = 20, thin = 1)
  counts <- planted(20, 20, size = 1e5)$x
  expect_warning(
    slow <- pinned(counts, 5, "gibbs", seed = 1, control = control), "R-hat",
    class = "bnmf_warning_convergence"
  )
  expect_false(slow$converged)
})

test_that("chains whose labels have switched are matched before they are pooled", {
  model <- list(prior = bnmf_prior(h = 1), rank = 3)
  start <- list(features = state_of(fit)$features, samples = state_of(fit)$samples)
  swap <- c(3, 1, 2)
  swapped <- list(features = start$features[, swap], samples = start$samples[swap, ])
  chains <- list(start = start, means = list(start, swapped))
  pooled <- pool_chains(chains, model)
  expect_equal(pooled[1:2], start)
  result <- list(w = fit$draws$w[, , c(1, 1)], h = fit$draws$h[, , c(1, 1)])
  result$w[, , 2] <- result$w[, swap, 1]
  result$h[, , 2] <- result$h[swap, , 1]
  draws <- collect_draws(result, pooled$matches, list(stored_w = 0, stored_h = 0), fit)
  expect_identical(list(draws$w[, , 2], draws$h[, , 2]), list(draws$w[, , 1], draws$h[, , 1]))
})

test_that("counts more dispersed than Poisson are reported", {
  expect_close(fit$dispersion$ratio, 1, 0.15)
  expect_gt(fit$dispersion$p_value, 0.05)
  means <- truth$w %*% truth$h * 150
  noisy <- withr::with_seed(1, matrix(stats::rnbinom(2000, size = 3, mu = means), 50))
  expect_warning(
    found <- suppressWarnings(
      pinned(noisy, 3, "gibbs", seed = 1, control = short_chains()),
      classes = "bnmf_warning_convergence"
    ),
    class = "bnmf_warning_dispersion"
  )
  squares <- sum((noisy - fitted(found))^2) / sum(fitted(found))
  expect_equal(found$dispersion$ratio, squares, tolerance = 0.1)
  expect_output(print(found), "times Poisson")
})

test_that("stored draws respect the budget, and the estimates do not depend on it", {
  run <- function(bytes) {
    quietly(pinned(x, 3, "gibbs", seed = 1, control = short_chains(draw_memory = bytes)))
  }
  small <- run(5e4)
  expect_lte(8 * sum(lengths(small$draws[c("w", "h", "size")])), 5e4)
  all <- run(1e9)
  expect_identical(small[c("w", "h")], all[c("w", "h")])
  same <- match(small$draws$w[1, 1, ], all$draws$w[1, 1, ])
  expect_identical(small$draws$h[, , small$draws$paired], all$draws$h[, , same])
  expect_warning(credible_intervals(small, "w"), class = "bnmf_warning_draws")
  expect_refusal(run(100), "memory", "draw_memory")
})

test_backends("odd shapes can be sampled", backends = devices, {
  for (counts in list(matrix(5), cbind(x[, 1], 0), rbind(x[4, ] + 1, 0))) {
    for (rank in c(1, 4)) {
      control <- short_chains(7, 1)
      found <- quietly(pinned(counts, rank, "gibbs", seed = 1, device = device, control = control))
      expect_valid_fit(found, counts)
      expect_true(all(is.finite(presence(found))))
    }
  }
})

test_that("what cannot be sampled is refused", {
  expect_refusal(pinned(x / 2, 3, "gibbs"), "counts", "whole counts")
  expect_refusal(pinned(x, 3, "gibbs", bnmf_prior(1e-9)), "prior", "at least 0.05")
  expect_refusal(presence(pinned(x, 3)), "fit", "point fit")
  expect_refusal(credible_intervals(fit, level = 90), "argument", "`level`")
  expect_refusal(credible_intervals(fit, "w", newdata = x), "argument", "New samples")
  fit$draws$h <- fit$draws$h[, -1, ]
  expect_refusal(credible_intervals(fit), "fit", "edited")
})
