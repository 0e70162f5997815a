test_backends("the margins sum to the tokens, also at 1e9 tokens", {
  withr::local_seed(1)
  # Small counts after huge ones are what a long sum in float loses.
  wide <- matrix(stats::rpois(4 * 4e4, 2), 4)
  wide[, 1] <- 2.5e8
  for (x in list(wide, t(wide), planted(50, 400, size = 2.5e6)$x)) {
    for (method in point_methods) {
      control <- exactly(3, start_sweeps = 1)
      fit <- despite_large_cells(pinned(x, 3, method, seed = 1, device = device, control = control))
      expect_close(sum(fit$tokens) / sum(as.double(x)), 1, 1e-5)
      shared <- rowSums(state_of(fit)$features)
      expect_close(shared / pmax(rowSums(x), 1), 1 * (rowSums(x) > 0), 1e-5)
      expect_close(rowSums(predict(fit, type = "counts")) / fit$tokens, rep(1, 3), 1e-5)
    }
  }
})

test_backends("the objectives of vb and em never fall", {
  # In the deepest samples, rounding is far above a millionth of the objective.
  for (seed in 1:6) {
    x <- planted(rank = 4, size = 10^seed, seed = seed)$x
    for (method in c("vb", "em")) {
      fit <- pinned(x, seed + 1, method, seed = seed, device = device, control = exactly(300))
      expect_gte(min(diff(fit$trace$objective)), 0)
      expect_gt(fit$trace$objective[300], fit$trace$objective[1])
    }
  }
})

test_backends("vb finds the published best bounds", {
  for (toy in published) {
    for (rank in 1:4) {
      fit <- pinned(
        toy$x, rank, "vb", published_prior(toy$x, rank),
        start = "random", restarts = 100, seed = 1, device = device,
        control = bnmf_control(tol = 1e-6)
      )
      expect_close(max(fit$trace$objective), toy$elbo[rank], 2e-5)
    }
  }
})

test_backends("planted components are recovered", {
  truth <- planted(96, 150, 4, size = 1000)
  for (method in point_methods) {
    fit <- pinned(truth$x, 4, method, seed = 1, device = device)
    similar <- stats::cor(truth$w, fit$w)
    expect_gt(min(apply(similar, 1, max)), 0.99)
    expect_lt(mean(abs(fit$h[max.col(similar), ] - truth$h)), 0.025)
    expect_true(fit$converged)
  }
})

test_backends("the same seed gives identical fits, and another seed another", {
  fit <- function(method, seed) {
    control <- exactly(8, start_sweeps = 2)
    pinned(austen$counts, 7, method, seed = seed, device = device, threads = 2, control = control)
  }
  for (method in point_methods) expect_identical(fit(method, 5), fit(method, 5))
  expect_gt(max(abs(fit("collapsed", 5)$h - fit("collapsed", 6)$h)), 0.01)
})

test_backends("back ends and thread counts agree", {
  for (method in point_methods) {
    fit <- function(...) {
      pinned(austen$counts, 20, method, seed = 1, control = exactly(6, start_sweeps = 4), ...)
    }
    reference <- withr::with_envvar(c(BNMF_ISA = "baseline"), fit(device = "cpu", threads = 1))
    other <- fit(device = device, threads = 2)
    expect_lt(max(colSums(abs(other$w - reference$w)), colSums(abs(other$h - reference$h))), 1e-4)
    expect_equal(other$log_lik, reference$log_lik, tolerance = 1e-6)
  }
})

test_backends("rank one has its closed form", {
  x <- planted()$x
  expect_close(pinned(x, 1, device = device)$w, proportions(rowSums(x) + 0.1), 1e-7)
  expect_close(
    fitted(pinned(x, 1, "em", device = device)), outer(rowSums(x), colSums(x)) / sum(x), 1e-4
  )
})

test_backends("odd shapes give finite results", {
  x <- planted(12, 9)$x
  x[c(1, 5, 12), ] <- 0
  x[, c(1, 4, 9)] <- 0
  shapes <- list(x, x[2, , drop = FALSE] + 1, x[, 2, drop = FALSE], matrix(1), diag(3))
  for (counts in shapes) {
    for (method in point_methods) {
      for (rank in c(1, 2, 20)) {
        fit <- pinned(counts, rank, method, seed = 1, device = device, control = exactly(40))
        expect_valid_fit(fit, counts)
      }
    }
  }
})

test_backends("extreme priors and scales give finite results", {
  x <- planted()$x
  for (method in point_methods) {
    for (scale in c(1e-9, 1, 1e11)) {
      for (value in c(1e-300, 1e-5, 1e12)) {
        fit <- suppressWarnings(pinned(
          x * scale, 5, method, bnmf_prior(value, value),
          seed = 1, device = device, control = exactly(30)
        ))
        expect_valid_fit(fit, x * scale)
      }
    }
  }
})
