test_that("state_of() undoes estimates_of(), for every model", {
  made <- planted_real(phi = 2, batches = 2)
  data <- prepare_counts(made$x, "columns", 1L)
  for (family in c("poisson", "negbin")) {
    for (labels in list(NULL, made$batch)) {
      model <- with_rank(new_model(bnmf_prior(trend = TRUE), NULL, family, labels, data), 3L, data)
      own <- with_batches(data, model)
      plan <- new_plan("collapsed", exactly(150), own, 1)
      state <- point_margins(own, model, plan, new_way("cpu", 1))
      back <- state_of(new_fit(state, own, model, plan, new_way("cpu", 1)))
      same <- match(round(rowSums(back$samples), 1), round(rowSums(state$samples), 1))
      expect_equal(unname(back$samples), state$samples[same, ], tolerance = 1e-6)
      expect_equal(unname(back$features), state$features[, same], tolerance = 1e-3)
    }
  }
})

test_that("an attribution has the variance mean + mean^2 / shape wherever it is read", {
  truth <- planted(30, 40, size = 3000)
  x <- truth$x
  x[] <- withr::with_seed(1, stats::rnbinom(length(x), 8, mu = 3000 * truth$w %*% truth$h))
  fit <- suppressWarnings(attribute_counts(x, truth$w, seed = 1), "bnmf_warning")
  mean <- fitted(fit)
  variance <- mean + mean^2 / fit$shape
  expect_equal(residuals(fit, x, type = "pearson"), (x - mean) / sqrt(variance))
  mass <- function(mu) stats::dnbinom(x, fit$shape, mu = mu, log = TRUE)
  expect_equal(c(logLik(fit)), sum(mass(mean)))
  expect_equal(residuals(fit, x, type = "deviance")^2, 2 * (mass(x) - mass(mean)))
  expected <- list(log_lik = sum(mass(mean)), family = "negbin")
  expect_equal(as.list(glance(fit)[names(expected)]), expected)
  drawn <- vapply(simulate(fit, 50, seed = 1), as.matrix, mean)
  expect_close(mean(((drawn - c(mean))^2 / c(variance))[mean > 1]), 1, 0.05)
})

test_that("several choices are not taken for the first of them", {
  fit <- bnmf(planted()$x, 2, seed = 1)
  expect_refusal(tidy(fit, c("w", "h")), "argument", "`matrix`")
})

test_backends("the likelihood of large counts is close in single precision", {
  x <- planted(200, 100, size = 500)$x
  data <- prepare_counts(x, "columns", 1)
  for (family in c("poisson", "negbin")) {
    fit <- bnmf(x, 3, family = family, batch = rep(1:2, 50), seed = 1)
    means <- fitted(fit)
    exact <- sum(switch(family,
      poisson = stats::dpois(x, means, log = TRUE),
      negbin = stats::dnbinom(x, means / fit$phi, mu = means, log = TRUE)
    ))
    expect_close(log_lik_by_sums(fit, data), exact, 1e-6)
    expect_close(log_lik_by_sums(fit, data, rough = TRUE), exact, 1e-7 * sum(x))
  }
}, instruction_sets)
