# Catalogues that are wrong, and counts that were not sequenced as the catalogue's were.
quiet <- function(...) suppressMessages(suppressWarnings(attribute_counts(...), "bnmf_warning"))

# Every entry is off by a fifth or so in each feature, and spare entries could mend part of that.
rough <- withr::with_seed(1, {
  truth <- planted_cohort(60, 30, 3, each = 3, tokens = 5000)
  spare <- dirichlet_columns(60, 13, 1)
  catalogue <- cbind(truth$w * stats::rlnorm(180, 0, 0.2), spare)
  c(truth, list(catalogue = catalogue))
})

test_backends("a catalogue that is a little wrong brings no spare entries", backends = devices, {
  expect_message(
    fit <- attribute_counts(rough$x, rough$catalogue, seed = 1, device = device), "little wrong"
  )
  expect_true(fit$cautious && fit$converged)
  expect_gt(fit$misfit, 0.01)
  expect_lt(mean(colSums(fit$h[-(1:3), ] > 0)), 0.2)
  expect_lt(mean(abs(fit$h[1:3, ] - rough$h)), 0.02)
  expect_close(predict(fit, rough$x, device = device), fit$h, 0.05)
})

test_that("h, exposures and intervals are all shares of the observed counts", {
  truth <- planted_cohort(tokens = 2000)
  # The factors treble the features of one component.
  factors <- 1 + 2 * (truth$w[, 1] > 0.03)
  tokens <- truth$activity * colSums(truth$w * factors)
  x <- truth$x
  x[] <- withr::with_seed(1, stats::rpois(length(x), factors * truth$w %*% truth$activity))
  fit <- quiet(x, truth$w, seed = 1)
  has <- truth$h[1, ] > 0
  expect_gt(mean((proportions(tokens, 2) - truth$h)[1, has]), 0.08)
  expect_lt(mean(abs(fit$h - proportions(tokens, 2))[1, has]), 0.02)
  expect_equal(proportions(fit$exposures, 2), fit$h)
  bounds <- credible_intervals(fit, "exposures")
  expect_equal(bounds$upper, sweep(credible_intervals(fit)$upper, 2, colSums(x), `*`))
  expect_gt(mean((bounds$lower <= fit$exposures & fit$exposures <= bounds$upper)[1, has]), 0.9)
})

test_backends("a component that the catalogue lacks is found and reported", backends = devices, {
  truth <- planted_cohort(60, 50, 8, tokens = 1000, size = 30)
  expect_warning(
    fit <- attribute_counts(truth$x, truth$w[, -1], seed = 1, device = device), "lacks a component"
  )
  expect_lt(mean(truth$h[-1, ][fit$probability > 0.95] == 0), 0.03)
  expect_lt(mean(abs(fit$unexplained - truth$h[1, ])), 0.02)
  expect_gt(stats::cor(fit$unknown$w[, 1], truth$w[, 1]), 0.98)
  expect_close(colSums(dense_draws(fit)), matrix(1, 50, 200), 1e-5)
  new <- presence(fit, newdata = truth$x)
  expect_lt(mean(truth$h[-1, ][new > 0.95] == 0), 0.03)
})

test_that("a component that makes a fifth of every sample does not hide in the adjustment", {
  truth <- planted_cohort(60, 12, 6, tokens = 2000)
  other <- withr::with_seed(2, dirichlet_columns(60, 1, 0.1))
  x <- truth$x + withr::with_seed(1, stats::rpois(720, other %*% colSums(truth$x) / 4))
  expect_warning(fit <- attribute_counts(x, truth$w, seed = 1), "lacks a component")
  expect_close(mean(fit$unexplained), 0.2, 0.05)
})

test_that("noise is not blamed on the catalogue", {
  noisy <- planted_cohort(tokens = 2000, size = 2)
  expect_silent(fit <- attribute_counts(noisy$x, noisy$w, seed = 1))
  expect_gt(mean(fit$similarity < 0.9), 0.3)
  expect_true(all(fit$unexplained == 0) && !fit$cautious)
})

test_that("a group has the answer that it would have alone", {
  right <- planted_cohort(60, 12, 3, size = 20)$x
  x <- unname(cbind(rough$x[, 1:10], right))
  catalogue <- unname(rough$catalogue[, 1:6])
  group <- rep(c("q", "p"), c(10, 12))
  together <- quiet(x, catalogue, group, seed = 1)
  for (label in c("p", "q")) {
    own <- group == label
    alone <- quiet(x[, own], catalogue, seed = 1)
    expect_equal(together$h[, own], alone$h)
    expect_equal(together$shape[[label]], alone$shape)
    expect_equal(dense_draws(together)[, own, ], dense_draws(alone))
    pearson <- function(fit, x) residuals(fit, x, type = "pearson")
    expect_equal(pearson(together, x)[, own], pearson(alone, x[, own]))
  }
})

test_that("the draws of groups whose samples alternate are joined in order, and equally many", {
  # Each sample has a share of its own in its group's first component.
  run <- function(samples, offered, draws) {
    first <- outer(samples / 10, seq_len(draws) / 100, `+`)
    shares <- matrix(rbind(c(first), 0.5, 0.5 - c(first)), ncol = draws)
    stored <- list(i = c(row(shares)) - 1L, p = 6L * 0:draws, x = c(shares), size = first)
    list(samples = samples, offered = offered, components = 1:3, draws = stored)
  }
  # The second group has twice the draws, and a third component that the catalogue lacks.
  joined <- join_draws(list(run(c(1, 3), 1:3, 2), run(c(2, 4), 2:3, 4)), c(3, 4))
  first <- cbind(c(0.11, 0.21, 0.31, 0.41), c(0.12, 0.23, 0.32, 0.43))
  expect_equal(joined$size, first)
  expected <- vapply(first, \(share) c(share, 0.5, 0.5 - share), numeric(3))
  even <- c(FALSE, TRUE)
  expected[, even] <- proportions(rbind(0, expected[1:2, even]), 2)
  expect_true(methods::validObject(joined$h))
  expect_equal(as.matrix(joined$h), matrix(expected, 12))
})

test_that("candidates limit what each group is offered", {
  truth <- planted_cohort(samples = 12)
  group <- rep(c("p", "q"), 6)
  offered <- list(q = c("g", "a", "b"), other = "a", p = letters[1:7])
  fit <- quiet(truth$x, truth$w, group, candidates = offered, seed = 1)
  expect_true(all(fit$probability[3:6, group == "q"] == 0))
  expect_identical(fit$h[, group == "p"] > 0, truth$h[, group == "p"] > 0)
  expect_true(all(predict(fit, truth$x[, 1:2], group = c("q", "q"))[3:6, ] == 0))
  few <- quiet(truth$x, truth$w, candidates = letters[1:5], seed = 1)
  expect_equal(few$h[1:5, ], quiet(truth$x, truth$w[, 1:5], seed = 1)$h)
  run <- function(...) attribute_counts(truth$x, truth$w, ...)
  expect_refusal(run(candidates = "z"), "argument", '"z", which is not in')
  expect_refusal(run(candidates = offered), "argument", "needs a `group`")
  expect_refusal(run(group, candidates = offered[1]), "argument", 'no element named "p"')
})

test_backends("opportunities give the shares of what a panel saw", {
  truth <- planted_cohort(96, 12, tokens = 3000)
  rownames(truth$w) <- channels
  contexts <- spell_as("%1$s%2$s%4$s")
  withr::local_seed(1)
  panels <- matrix(stats::rlnorm(32 * 12), 32, dimnames = list(unique(contexts), NULL))
  panels[1, ] <- 0
  of_channels <- `rownames<-`(panels[contexts, ], channels)
  means <- of_channels * truth$w %*% truth$activity
  x <- replace(means, TRUE, stats::rpois(means, means))
  seen <- proportions(truth$activity * crossprod(truth$w, of_channels), 2)
  run <- function(x, ...) attribute_counts(x, truth$w, ..., seed = 1, device = device)

  expect_silent(fit <- run(x, opportunities = panels))
  expect_close(fit$h, seen, 0.03)
  expect_close(fitted(fit) / (means + 50), means / (means + 50), 0.15)
  bounds <- credible_intervals(fit, level = 0.95)
  expect_gt(mean((bounds$lower <= seen & seen <= bounds$upper)[seen > 0]), 0.8)
  expect_close(predict(fit, x[, 3], opportunities = panels[, 3], device = device), seen[, 3], 0.03)
  one <- run(x[, 3], opportunities = 7 * of_channels[96:1, 3])
  expect_close(one$h, seen[, 3], 0.03)
  expect_equal(one$w, proportions(truth$w * of_channels[, 3], 2))

  expect_refusal(run(x, opportunities = 1:5), "argument", "5 rows for 96")
  expect_refusal(run(x, opportunities = -panels), "argument", "none negative")
  expect_refusal(run(x + 1, opportunities = panels), "argument", "which has counts")
  expect_refusal(run(x, opportunities = panels[, 1:2]), "argument", "2 values for 12")
})
