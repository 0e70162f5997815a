# Starts other than the default, and comparing the runs that they give.
truth <- planted(96, 100, 5, size = 200)
x <- truth$x

test_backends("the spectral start is ahead of a random one", backends = devices, {
  early <- function(start) {
    pinned(x, 5, start = start, seed = 1, device = device, control = exactly(4))
  }
  expect_gt(early("spectral")$log_lik, early("random")$log_lik + 100)
  for (method in point_methods) {
    fit <- pinned(x, 5, method, start = "spectral", seed = 1, device = device)
    expect_gt(min(apply(stats::cor(truth$w, fit$w), 1, max)), 0.98)
  }
  for (counts in list(x[1:3, ] + 1, x[, 1, drop = FALSE], cbind(rbind(x, 0), 0))) {
    fit <- pinned(counts, 6, start = "spectral", seed = 1, device = device, control = exactly(9))
    expect_valid_fit(fit, counts)
  }
})

test_that("matching finds the best permutation", {
  orders <- as.matrix(expand.grid(rep(list(1:5), 5)))
  orders <- orders[apply(orders, 1, anyDuplicated) == 0, ]
  withr::local_seed(1)
  for (trial in 1:30) {
    similarity <- matrix(round(stats::runif(25), 1), 5)
    totals <- apply(orders, 1, function(order) sum(similarity[cbind(1:5, order)]))
    found <- pair_components(diag(5), similarity, rep(1, 5))
    expect_setequal(found, 1:5)
    expect_equal(sum(similarity[cbind(1:5, found)]), max(totals))
  }
})

test_backends("real components are stable, and spare ones are not", backends = devices, {
  least_stable <- function(seed, rank, ...) {
    fit <- pinned(
      x, rank,
      prior = bnmf_prior(w = 0.1, h = 0.25), restarts = 8, family = "poisson", seed = seed,
      device = device, ...
    )
    min(summary(fit)$components$stability)
  }
  expect_gt(least_stable(1, 5), 0.99)
  # Over 16 seeds this is 0.61, with a standard deviation of 0.07.
  expect_lt(least_stable(1, 10, control = bnmf_control(momentum = FALSE)), 0.8)
  # Bold steps take the runs further, towards like splits of the real components: 0.77 and 0.12.
  # The mean of four is then below the 0.9 that the help calls stable, by two standard errors.
  expect_lt(mean(vapply(1:4, least_stable, 0, 10)), 0.9)
  expect_equal(least_stable(1, 1), 1)
  expect_null(summary(pinned(x, 5, seed = 1))$components$stability)
})

test_that("restarts side by side are those made in turn", {
  run <- function(threads) pinned(x, 4, restarts = 9, seed = 1, device = "cpu", threads = threads)
  expect_identical(run(2)[c("w", "scores", "stability")], run(1)[c("w", "scores", "stability")])
})
