# A benchmark cannot see a biased move, so the sampler is held to laws that are known.

test_backends("counts that say nothing leave the prior, given one component at least", {
  silent <- matrix(0, 3, 4)
  a <- fixed_draws(c(5, 0, 2), silent, rep(0.3, 4), c(1, 2, 3, 4), c(0.5, 1, 1.5, 1), 30, device)
  expect_close(rowMeans(a > 0), rep(0.3 / (1 - 0.7^4), 4), 0.015)
  counts <- tabulate(colSums(a > 0), 4)
  expect_close(counts / ncol(a), proportions(stats::dbinom(1:4, 4, 0.3)), 0.015)
  logs <- log(replace(a, a == 0, NA))
  expect_close(rowMeans(logs, na.rm = TRUE), 1:4, 0.05)
  expect_close(apply(logs, 1, stats::sd, na.rm = TRUE), c(0.5, 1, 1.5, 1), 0.05)
})

test_backends("a tiny posterior is that of numerical integration", {
  w <- cbind(c(0.6, 0.3, 0.1, 0), c(0.3, 0.3, 0.2, 0.2), c(0.1, 0.5, 0.4, 0))
  counts <- c(9, 7, 3, 0)
  prevalence <- c(0.5, 0.3, 0.2)
  mean <- c(2, 1.5, 2.5)
  spread <- c(1, 0.7, 1.2)
  z <- seq(-5, 5, by = 0.25)
  nodes <- lapply(1:3, function(k) c(0, exp(mean[k] + spread[k] * z)))
  masses <- lapply(prevalence, function(p) c(1 - p, p * proportions(stats::dnorm(z))))
  grid <- t(as.matrix(expand.grid(nodes)))
  log_lik <- colSums(matrix(stats::dnbinom(counts, 8, mu = w %*% grid + 1e-3, log = TRUE), 4))
  posterior <- proportions(exp(log_lik) * c(Reduce(outer, masses)))

  a <- fixed_draws(counts, w, prevalence, mean, spread, 8, device)
  support <- function(a) factor(colSums((a > 0) * c(1, 2, 4)), 1:7)
  expect_close(c(table(support(a))) / ncol(a), c(tapply(posterior, support(grid), sum)), 0.012)
  expect_close(rowMeans(a), drop(grid %*% posterior), 0.25)
})

test_backends("single precision resolves the likelihood of huge counts", {
  w <- cbind(proportions(1:40))
  for (size in c(20, 1e6)) {
    means <- 1e9 * w
    a <- fixed_draws(round(means), w, 0.5, log(1e9), 5, size, device, copies = 100)
    information <- sum(means * size / (means + size))
    expect_close(stats::sd(log(a)) * sqrt(information), 1, 0.05)
    expect_close(mean(log(a / 1e9)) * sqrt(information), 0, 0.1)
  }
})

test_backends("a cohort from the model gives back its parameters", backends = devices, {
  withr::local_seed(1)
  w <- dirichlet_columns(50, 5, 0.3)
  group <- gl(2, 150)
  prevalence <- cbind(c(1, 0.6, 0.3, 0, 0.1), c(1, 0.1, 0.3, 0.8, 0))
  activity <- matrix(stats::rlnorm(1500, c(7, 6, 5, 6, 7), 0.8), 5)
  activity <- activity * stats::rbinom(1500, 1, prevalence[, group])
  x <- matrix(stats::rnbinom(15000, 40, mu = w %*% activity), 50)
  fit <- suppressMessages(attribute_counts(x, w, group, seed = 1, device = device))
  expect_close(fit$prevalence, t(rowsum(t(activity > 0) + 0, group)) / 150, 0.04)
  expect_close(c(fit$meanlog[1:3, 1], fit$sdlog[1:3, 1]), c(7, 6, 5, 0.8, 0.8, 0.8), 0.25)
  expect_close(fit$shape, c(40, 40), 5)
  expect_close(fit$adjustment, rep(1, 100), 0.03)

  h <- proportions(activity, 2)
  bounds <- credible_intervals(fit)
  expect_close(mean((bounds$lower <= h & h <= bounds$upper)[h > 0 & h < 1]), 0.9, 0.04)
  expect_lt(mean(h[fit$probability > 0.95] == 0), 0.01)

  # The trace is the likelihood of a draw.
  shares <- dense_draws(fit)
  of_draws <- vapply(4 * 1:50, function(d) {
    tokens <- sweep(shares[, , d], 2, fit$draws$size[, d], `*`)
    of_group <- \(g) proportions(w * fit$adjustment[, g], 2) %*% tokens[, group == g]
    means <- cbind(of_group(1), of_group(2))
    sum(stats::dnbinom(x, rep(fit$shape, each = 7500), mu = means, log = TRUE))
  }, 0)
  expect_close(mean(fit$trace$objective[-(1:100)]), mean(of_draws), 15)
})
