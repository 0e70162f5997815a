truth <- planted(60, 120, 4, size = 400)
x <- truth$x
nearest <- function(w, found) {
  apply(crossprod(w, found) / sqrt(outer(colSums(w^2), colSums(found^2))), 1, max)
}
consensus <- function(x, ..., runs = 6, seed = 1) bnmf_consensus(x, ..., runs = runs, seed = seed)

test_backends("spare components do not recur", {
  expect_silent(fit <- consensus(x, 6, runs = 10, cap = 200, device = device))
  expect_identical(ncol(fit$w), 4L)
  expect_gt(min(nearest(truth$w, fit$w)), 0.98)
  expect_gt(recovered(truth, fit), 0.98)
  expect_valid_fit(fit, x)
  expect_match(fit$device, device)
  expect_identical(consensus(x, 6, runs = 10, cap = 200, device = device), fit)
})

test_that("the result is an ordinary fit of all the counts", {
  fit <- consensus(x, 5, cap = 100)
  expect_identical(fit$consensus, list(runs = 6L, rank = 5L, cap = 100))
  expect_equal(fit$totals, colSums(x))
  expect_identical(fit$known, 0L)
  expect_identical(dimnames(fit$w), list(rownames(x), component_names(4)))
  expect_false(is.unsorted(-fit$tokens))
  expect_close(predict(fit, x), fit$h, 0.01)
  expect_equal(fit$log_lik, twin_log_lik(x, fitted(fit)), tolerance = 1e-5)
  expect_identical(summary(fit)$components$support, unname(fit$support))
  expect_output(print(fit), "6 runs at rank 5")
  expect_gt(bnmf(x, start = fit)$log_lik, fit$log_lik)
  expect_identical(consensus(t(x), 5, cap = 100, samples_in = "rows"), fit)
})

test_that("without a rank, the runs have half as many again as is chosen", {
  fit <- consensus(x)
  expect_identical(c(fit$selection$best, fit$consensus$rank, ncol(fit$w)), c(4L, 6L, 4L))
})

test_that("known components are kept, and the others found", {
  known <- structure(truth$w[, 3:2], dimnames = list(rownames(x), c("c", "b")))
  fit <- consensus(x, 5, known = known)
  expect_identical(names(fit$support), c("c", "b", "C1", "C2"))
  expect_identical(fit$known, 2L)
  expect_equal(fit$w[, 1:2], known)
  expect_gt(min(nearest(truth$w, fit$w)), 0.98)
})

test_backends("noisy counts, batches and missing cells are served", backends = devices, {
  noisy <- planted_real(60, 150, 3, size = 400, phi = 3)
  fit <- consensus(noisy$x, 4, family = "negbin", device = device)
  expect_identical(ncol(fit$w), 3L)
  expect_gt(min(nearest(noisy$w, fit$w)), 0.97)
  expect_close(stats::median(fit$phi), 3, 1)
  expect_close(predict(fit, noisy$x), fit$h, 0.03)

  batched <- planted_real(60, 150, 3, size = 400, batches = 2)
  fit <- consensus(batched$x, 3, batch = batched$batch, cap = 200, device = device)
  expect_gt(recovered(batched, fit), 0.97)
  expect_identical(unname(fit$batch), batched$batch)

  gaps <- replace(x, withr::with_seed(1, sample(length(x), 700)), NA)
  expect_gt(min(nearest(truth$w, consensus(gaps, 4, cap = 200, device = device)$w)), 0.97)
})

test_that("a cap keeps a few deep samples from getting components for their noise", {
  withr::local_seed(1)
  means <- truth$w %*% truth$h * by_column(rep(c(1e6, 1000), c(2, 118)), 60)
  deep <- matrix(stats::rnbinom(length(means), 5, mu = means), 60)
  worst <- function(...) min(nearest(truth$w, suppressWarnings(consensus(deep, 4, ...))$w))
  expect_gt(worst(), 0.97)
  expect_lt(worst(cap = Inf), 0.9)
})

test_that("thinning is binomial, and leaves shallow samples alone", {
  data <- prepare_counts(cbind(c(5, 0, 20), matrix(c(100, 1, 299), 3, 4000)), "columns", 1L)
  thinned <- as.matrix(cap_samples(data, 100, 1, 2L)$x)
  expect_identical(thinned[, 1], c(5, 0, 20))
  expect_close(rowMeans(thinned[, -1]) / c(100, 1, 299), rep(0.25, 3), 0.02)
  expect_close(apply(thinned[, -1], 1, stats::var) / c(100, 1, 299), rep(0.1875, 3), 0.015)
  expect_identical(as.matrix(cap_samples(data, 100, 1, 1L)$x), thinned)
})

test_that("the cap and the prior follow the law of the counts", {
  withr::local_seed(1)
  w <- dirichlet_columns(200, 5, 0.4)
  means <- 20000 * w %*% dirichlet_columns(5, 200, 0.3)
  fit <- suppressWarnings(
    consensus(matrix(stats::rnbinom(length(means), 40, mu = means), 200), 5, runs = 2)
  )
  spread <- stats::median(colSums(means)^2 / colSums(means^2))
  expect_close(fit$consensus$cap / (40 * spread), 1, 0.2)
  expect_close(fit$prior$w, 0.4, 0.08)

  deep <- suppressWarnings(consensus(matrix(stats::rpois(means, 50 * means), 200), 5, runs = 2))
  expect_close(deep$consensus$cap / (200 * spread), 1, 0.05)

  means <- means / 100
  fit <- consensus(matrix(stats::rpois(length(means), means), 200), 5, runs = 2)
  expect_gt(fit$consensus$cap, max(fit$totals))
  expect_identical(suppressWarnings(consensus(x, 25, runs = 2))$prior$h, 0.04)
})

test_that("support counts runs, and a component is the mean of its cluster", {
  peak <- function(at, by = 0) proportions(replace(rep(1, 12), c(at, 12), c(50, 1 + by)))
  run <- function(...) list(w = cbind(...))
  found <- recurring_components(list(
    run(peak(1), peak(2), peak(3)), run(peak(2), peak(4), peak(1, 1)),
    run(peak(5), peak(5), peak(1, 2)), run(peak(6), peak(7), peak(8))
  ), 0)
  expect_identical(found$support, c(0.75, 0.5))
  expect_equal(found$w, cbind((peak(1) + peak(1, 1) + peak(1, 2)) / 3, peak(2)))
  expect_warning(
    recurring_components(list(run(peak(1), peak(2)), run(peak(3), peak(4))), 0),
    class = "bnmf_warning_support"
  )
})

test_that("parts that only noise tells apart are merged, and real components are not", {
  withr::local_seed(1)
  w <- dirichlet_columns(50, 3, 0.5)
  tokens <- 1000 * dirichlet_columns(3, 40, 0.3)
  wobble <- w[, 3] * rep(c(0.1, -0.1), 25)
  wobble <- wobble - w[, 3] * sum(wobble)
  as_run <- function(w, tokens) {
    drawn <- apply(tokens, 1, function(own) sample(40, 20, TRUE, own))
    list(w = w, tokens = rowSums(tokens), typical = tokens[, drawn])
  }
  merged <- function(run, known = 0) {
    merge_splits(run, known, list(features = 1:50, weight = 1), shape = 30)
  }
  part <- stats::runif(40)
  halves <- rbind(tokens[1:2, ], tokens[3, ] * part, tokens[3, ] * (1 - part))
  found <- merged(as_run(cbind(w[, 1:2], w[, 3] + wobble, w[, 3] - wobble), halves))
  expect_close(found$w, w, 0.002)
  expect_equal(found$tokens, rowSums(tokens))
  expect_identical(merged(as_run(w, tokens))$w, w)
  expect_identical(merged(as_run(w, tokens / 200))$w, w)

  echo <- as_run(cbind(w[, 3:1], w[, 3] + wobble), halves[c(3:1, 4), ])
  expect_identical(merged(echo, known = 1)$w, w[, 3:1])
})

test_that("noise that splits the components of every run does not recur", {
  withr::local_seed(1)
  means <- 3000 * truth$w %*% truth$h
  fit <- suppressWarnings(consensus(matrix(stats::rnbinom(length(means), 15, mu = means), 60), 6))
  expect_identical(ncol(fit$w), 4L)
  expect_gt(min(nearest(truth$w, fit$w)), 0.97)
})

test_that("workers divide the runs", {
  cluster <- local_cluster(2, environment())
  expect_close(consensus(x, 5, cap = 200, cluster = cluster)$w, consensus(x, 5, cap = 200)$w, 1e-4)
})

test_that("odd shapes give a fit, and wrong input is refused", {
  odd <- list(x[, 1, drop = FALSE], x[which.max(rowSums(x)), , drop = FALSE], cbind(0, diag(3)))
  for (counts in odd) {
    for (rank in 1:2) expect_valid_fit(suppressWarnings(consensus(counts, rank)), counts)
  }
  expect_refusal(consensus(x / 3, 4), "counts", "Round them")
  expect_refusal(consensus(x, 4, runs = 1), "argument", "runs")
  expect_refusal(consensus(x, 200, runs = 100), "size", "too many")
  expect_refusal(suppressMessages(consensus(x, 4, known = truth$w)), "argument", "one free")
  expect_refusal(consensus(x, 2, prior = bnmf_prior(h = 1:2)), "prior", "one value")
})
