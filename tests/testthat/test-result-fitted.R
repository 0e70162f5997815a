x <- planted()$x
fit <- pinned(x, 3, seed = 1)

test_that("fitted() gives expected counts, in whole or in part", {
  whole <- fitted(fit)
  expect_equal(whole, sweep(fit$w %*% fit$h, 2, fit$size, `*`))
  expect_equal(fitted(fit, c("f9", "f2"), 3), whole[c(9, 2), 3, drop = FALSE])
  expect_equal(fitted(fit, samples = 1:30 > 28), whole[, 29:30])
  expect_refusal(fitted(fit, "nowhere"), "argument", '`features` holds "nowhere"')
  expect_refusal(fitted(fit, samples = 31), "argument", "from 1 to 30")
})

test_backends("logLik() is the Poisson log-likelihood at the fitted means", {
  counts <- cbind(x, 0, 400 * x[, 1])
  for (method in point_methods) {
    model <- pinned(counts, 3, method, seed = 1, device = device)
    expect_close(logLik(model), sum(stats::dpois(counts, fitted(model), log = TRUE)), 0.02)
  }
  expect_identical(attr(logLik(model), "df"), 3 * 39 + 2 * 32 + 32)
})

test_backends("logLik() agrees with R's densities at any depth of counts", backends = devices, {
  expect_close(logLik(pinned(matrix(1e12, 3, 3), 1, "em", device = device)), -132.61, 0.01)
  truth <- planted(8, 6, 2)
  means <- truth$w %*% truth$h
  means[1:2, 1] <- 0
  brief <- exactly(30, chains = 1, warmup = 2, draws = 2, thin = 1)
  agrees <- function(x, fit) {
    # The counts are whole, and dnbinom() is Poisson at an infinite size.
    size <- if (is.null(fit$phi)) Inf else fitted(fit) / fit$phi
    densities <- stats::dnbinom(as.matrix(x), size, mu = fitted(fit), log = TRUE)
    expect_equal(c(logLik(fit)), sum(densities, na.rm = TRUE), tolerance = 2e-5)
  }
  for (depth in c(1e2, 1e4, 1e6, 1e9, 1e12, 1.6e14)) {
    # Counts that rank one fits closely leave the fewest digits.
    close <- round(outer(means[, 2], c(1, 1, 0.5, 1, 0.7, 0)) * depth)
    for (x in list(round(means * depth), close, replace(close, 3, NA))) {
      fit <- function(...) {
        suppressWarnings(pinned(x, ..., seed = 1, device = device, control = brief), "bnmf_warning")
      }
      for (method in c(point_methods, "gibbs")) for (rank in 1:2) agrees(x, fit(rank, method))
      agrees(x, fit(1, batch = gl(2, 3)))
      agrees(x, fit(2, family = "negbin"))
      agrees(x, fit(2, "gibbs", family = "negbin"))
    }
  }
})

test_that("the densities of deep counts take fractions, and any dispersion", {
  counts <- matrix(c(0, 1, 7, 1e12), 4, 4, byrow = TRUE)
  means <- counts + c(0.5, 3, 0.1, 2)
  phi <- c(1e-8, 0.3, 40, 1e12)
  expected <- stats::dnbinom(counts, means / phi, mu = means, log = TRUE)
  expect_close(log_density(counts, means, phi), expected, 1e-4)
  expect_equal(log_density(2.5, 3), 2.5 * log(3) - 3 - lgamma(3.5))
  expect_identical(c(log_density(0, 0), log_density(0, 0, 1)), c(0, 0))
})

test_that("top_features() orders by weight, or by what sets a component apart", {
  counts <- rbind(common = c(60, 60), left = c(40, 0), right = c(0, 30))
  model <- pinned(counts, 2, "em", seed = 1)
  expect_identical(top_features(model, 1, "weight")$feature, c("common", "common"))
  expect_setequal(top_features(model, 1)$feature, c("left", "right"))
  top <- top_features(fit, 100, "weight")
  expect_identical(top$weight[top$component == "C2"], unname(sort(fit$w[, 2], decreasing = TRUE)))
  expect_identical(top_features(pinned(matrix(1:3), 1), 2, "weight")$feature, c("3", "2"))
})

test_that("results print what they are", {
  expect_output(print(fit), "40 features by 30 samples.*collapsed.*cpu.*converged")
  expect_output(print(bnmf_prior(w = 1:3)), "3 values from 1 to 3")
  expect_output(print(bnmf_control(chains = 3)), "chains +3")
  components <- summary(fit)$components
  expect_equal(sum(components$share), 1)
  expect_identical(components$samples, tabulate(apply(fit$h, 2, which.max), 3))
})

test_that("what is not a fit of this version or an earlier one is refused", {
  expect_refusal(predict(replace(fit, "format_version", 99L), x), "fit", "newer version")
  expect_refusal(top_features(x), "fit", "must be a result")
})

test_that("split_counts() holds out each token with the given probability", {
  parts <- split_counts(x, seed = 1)
  expect_equal(as.matrix(parts$train + parts$test), x)
  expect_identical(split_counts(t(x), seed = 1, samples_in = "rows", threads = 2), parts)
  for (count in c(1, 30, 1e6)) {
    held <- as.matrix(split_counts(matrix(count, 100, 100), 0.3, seed = 1)$test)
    expect_lt(abs(mean(held) - 0.3 * count), 4 * sqrt(0.21 * count / 1e4))
    expect_equal(stats::var(c(held)), 0.21 * count, tolerance = 0.06)
  }
  expect_refusal(split_counts(x / 2), "counts", "whole counts")
  expect_refusal(split_counts(x, 1), "argument", "`test`")
})

test_that("log_score() is the mean log probability of a token", {
  expected <- sum(x * log(fit$w %*% fit$h)) / sum(x)
  expect_equal(log_score(fit, x), expected)
  expect_equal(log_score(fit, x[40:1, ]), expected)
  expect_refusal(log_score(fit, x[, 30:1]), "counts", "same order")
  expect_refusal(log_score(fit, rbind(x, new = 1)), "counts", '"new"')
})

test_that("austen's components are its novels", {
  expect_identical(c(ncol(austen$counts), nlevels(austen$label)), c(269L, 6L))
  model <- pinned(austen$counts, 6, seed = 1, restarts = 12)
  by_novel <- table(austen$label, max.col(t(model$h)))
  expect_gt(sum(apply(by_novel, 1, max)) / 269, 0.9)
  expect_length(unique(max.col(by_novel)), 6)
})
