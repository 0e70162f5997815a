# One feature's regression by a general optimiser, with the textbook sandwich over all samples. Its
# parameters are w, and with several batches the log of each one's factor.
marker_twin <- function(y, theta, batch) {
  k <- seq_len(nrow(theta))
  member <- outer(batch, seq_len(max(batch) * (max(batch) > 1)), "==")[!is.na(y), , drop = FALSE]
  theta <- theta[, !is.na(y)]
  y <- y[!is.na(y)]
  mean <- function(logs) drop(exp(logs[k]) %*% theta) * exp(drop(member %*% logs[-k]))
  slopes <- function(logs) cbind(t(theta) / drop(exp(logs[k]) %*% theta), member)
  # The prior: a tenth of a token for each component, spread over the batches, and for each batch.
  spread <- 0.1 * theta %*% member / rowSums(theta)
  tokens <- c(rep(0.1, length(k)), colSums(spread) + 0.1)
  loss <- function(logs) {
    sum(mean(logs) - y * log(mean(logs))) - sum(tokens * logs) + 0.1 * sum(exp(logs[-k]))
  }
  slope <- function(logs) {
    drop((mean(logs) - y) %*% slopes(logs)) * replace(exp(logs), -k, 1) - tokens +
      replace(0.1 * exp(logs), k, 0)
  }
  start <- c(rep(log((sum(y) + 1) / sum(theta)), length(k)), double(ncol(member)))
  best <- stats::nlminb(start, loss, slope, control = list(rel.tol = 1e-14, iter.max = 1000))$par
  w <- exp(best[k])
  prior <- diag(tokens / replace(exp(2 * best), -k, 1))
  prior[k, -k] <- spread / w
  prior[-k, k] <- t(spread / w)
  # How all the parameters move with w, when the factors are the best for it.
  sums <- t(theta %*% member)
  follow <- rbind(diag(length(k)), -sums / drop(0.1 + sums %*% w))
  squares <- function(root) t(follow) %*% (crossprod(slopes(best) * root) + prior) %*% follow
  variance <- solve(squares(sqrt(y)), t(solve(squares(sqrt(y)), squares(y - mean(best)))))
  if (ncol(member) > 0) {
    exposure <- drop(mean(best) %*% slopes(best))[k]
    at_total <- diag(length(k)) - outer(w, exposure) / sum(w * exposure)
    of_total <- (sum((y - mean(best))^2) + sum(spread)) / sum(mean(best))^2
    variance <- at_total %*% variance %*% t(at_total) + of_total * outer(w, w)
  }
  z <- outer(w, w, "-") / sqrt(outer(diag(variance), diag(variance), "+") - 2 * variance)
  c(w, apply(z, 1, min, na.rm = TRUE))
}

# Each fitted feature belongs to one component, so theta has a closed form. The tested ones are new.
test_backends("the regressions agree with their twin, with batches and missing cells", {
  withr::local_seed(1)
  for (case in list(c(2, 1, 100), c(11, 1, 100), c(2, 4, 100), c(5, 3, 1e5), c(17, 2, 100))) {
    rank <- case[1]
    truth <- planted(10, 600, rank, seed = rank)
    batch <- 1L + stats::rbinom(600, case[2] - 1, 0.2 + 0.6 * truth$h[1, ])
    own <- diag(rank)[rep(seq_len(rank), 8), ] / 8
    rownames(own) <- paste0("own", seq_len(nrow(own)))
    fitted <- replace(own %*% truth$h, TRUE, stats::rpois(nrow(own) * 600, 300 * own %*% truth$h))
    fit <- pinned(fitted, known = own, batch = if (case[2] > 1) batch, seed = 1, device = "cpu")

    factors <- matrix(stats::rlnorm(10 * case[2], 0, 0.5), 10)
    mean <- truth$w %*% truth$h * factors[, batch] * case[3]
    x <- matrix(stats::rnbinom(6000, 3, mu = mean), 10, dimnames = list(letters[1:10], NULL))
    x[1, ] <- 0
    x[sample(length(x), 200)] <- NA
    data <- fitted_counts(fit, rbind(fitted, x), "columns", 1)
    found <- test_markers(fit, data, rep(TRUE, rank), NULL, new_way(device, 2))
    found <- lapply(found, \(values) t(values[-seq_len(nrow(own)), ]))

    part <- (rank(-rowSums(fitted), ties.method = "first") - 1) %% 5
    tested <- (nrow(own) + rank(-rowSums(x, na.rm = TRUE), ties.method = "first") - 1) %% 5
    norms <- \(kept) crossprod(own * kept, fit[["batch_effects"]] %||% rep(1, nrow(own)))[, batch]
    twin <- vapply(1:10, function(i) {
      kept <- part != tested[i]
      theta <- (crossprod(own > 0, fitted * kept) + fit$prior$h) / norms(kept)
      theta <- theta * by_column(colSums(fitted) / colSums(theta * norms(TRUE)), rank)
      marker_twin(x[i, ], theta, batch)
    }, double(2 * rank))
    expect_equal(proportions(found$w, 2), proportions(twin[1:rank, ], 2), tolerance = 2e-3)
    if (case[2] == 1) expect_equal(found$w, twin[1:rank, ], tolerance = 1e-3)
    expect_close(found$z / pmax(abs(found$z), 1), twin[-(1:rank), ] / pmax(abs(found$z), 1), 0.03)
  }
})

expect_markers <- function(markers, truth, fit, found) {
  calls <- markers[markers$q < 0.05, ]
  partner <- c(0, max.col(cor(truth$w, fit$w)))
  true <- partner[truth$marker[calls$feature] + 1] == as.integer(calls$component)
  testthat::expect_gte(sum(true), found)
  testthat::expect_lte(sum(!true), 2)
}

test_that("planted markers are found, also in counts that are not Poisson", {
  for (size in c(Inf, 3)) {
    truth <- with_markers(size)
    fit <- bnmf(truth$x, 3, seed = 1)
    expect_markers(component_markers(fit, truth$x), truth, fit, 29)
  }
})

test_that("components that fit noise have few markers, also where they follow batches", {
  for (batches in c(1, 4)) {
    calls <- vapply(1:7, function(seed) {
      truth <- planted_real(200, 150, rank = 1, size = 1000, batches = batches, seed = seed)
      batch <- if (batches > 1) truth$batch
      fit <- bnmf(
        truth$x, 3,
        family = "poisson", prior = bnmf_prior(w = 0.1, h = 0.25), batch = batch, seed = 1,
        control = exactly(100)
      )
      sum(component_markers(fit, truth$x)$q < 0.05)
    }, 0)
    # With batches the median of 21 seeds is 1. From start = "random" it is 3, since each spare
    # component then takes a batch to itself.
    expect_lte(stats::median(calls), 2)
  }
})

truth <- with_markers()
fit <- bnmf(truth$x, 3, seed = 1)
markers <- component_markers(fit, truth$x, threads = 1)

test_that("the table has every pair, best first", {
  expect_named(markers, c("component", "feature", "weight", "log2_ratio", "z", "p", "q"))
  expect_identical(order(markers$component, -markers$z), 1:450)
  expect_identical(markers$weight, fit$w[cbind(markers$feature, as.character(markers$component))])
  expect_equal(markers$q, stats::p.adjust(stats::pnorm(-markers$z), "BH"))
  expect_identical(markers$log2_ratio > 0, markers$z > 0)
  exact <- component_markers(bnmf(truth$x, known = truth$w, seed = 1), truth$x)
  expect_close(stats::median(exact$log2_ratio[exact$q < 0.05]), log2(6), 0.2)
  expect_output(print(markers), "out of 450 rows")
  expect_length(utils::capture.output(print(markers[1:30, 1:3])), 31)
})

test_that("neither the form of the counts nor the threads matter", {
  expect_identical(component_markers(fit, t(truth$x), samples_in = "rows", threads = 2), markers)
  expect_equal(component_markers(fit, truth$x[150:1, ]), markers, tolerance = 1e-3)
  shards <- write_shards(truth$x, withr::local_tempdir(), block_size = 1e4)
  expect_gt(nrow(shards$blocks), 2)
  expect_equal(component_markers(fit, shards), markers)
})

test_that("nor how many counts are held by feature at one time", {
  holed <- replace(truth$x, seq(1, length(truth$x), 37), NA)
  shards <- write_shards(truth$x, withr::local_tempdir(), block_size = 1e4)
  for (x in list(holed, shards)) {
    data <- fitted_counts(fit, x, "columns", 1)
    tested <- function(...) test_markers(fit, data, rep(TRUE, 3), NULL, new_way("cpu", 2), ...)
    for (most_cells in c(1, 2000)) expect_identical(tested(most_cells), tested())
  }
})

test_backends("nor does the device", {
  noisy <- with_markers(3, batches = TRUE)
  x <- replace(noisy$x, seq(1, length(noisy$x), 37), NA)
  fit <- bnmf(x, 3, family = "negbin", batch = noisy$batch, seed = 1, device = "cpu")
  by_feature <- function(found) found$z[order(found$component, found$feature)]
  expected <- by_feature(component_markers(fit, x, device = "cpu"))
  expect_close(by_feature(component_markers(fit, x, device = device)), expected, 0.02)
  shards <- write_shards(noisy$x, withr::local_tempdir(), block_size = 1e4)
  expected <- by_feature(component_markers(fit, noisy$x, device = "cpu"))
  expect_close(by_feature(component_markers(fit, shards, device = device)), expected, 0.02)
}, devices[-1])

test_backends("also for long features, at any rank and with batches", {
  cases <- list(
    list(2, 1e4), list(32, 3000), list(33, 3000, batches = 3), list(29, 3000, batches = 40),
    list(5, 8000, batches = 4, mean = 1000), list(3, 7e4, mean = 1000)
  )
  for (case in cases) {
    tested <- do.call(long_features, case)
    found <- tested(device)
    expected <- tested("cpu")
    expect_equal(found$w, expected$w, tolerance = 2e-3)
    expect_equal(found$z, expected$z, tolerance = 5e-3)
    expect_identical(tested(device, 1), found)
  }
}, devices[-1])

test_that("cells that were not observed are not zeros", {
  x <- truth$x
  x[31:60, truth$h[1, ] < 0.5] <- NA
  expect_markers(component_markers(fit, x), truth, fit, 29)
})

test_that("every method, and awkward counts, give finite results", {
  x <- awkward_counts(missing = TRUE)
  fits <- c(
    lapply(point_methods, function(method) quietly(bnmf(x, 3, method, seed = 1))),
    list(quietly(bnmf(x, 3, "gibbs", seed = 1, control = short_chains())))
  )
  for (one in fits) expect_true(all(is.finite(as.matrix(component_markers(one, x)[-(1:2)]))))
  two <- matrix(c(9, 0, 0, 7, 0, 0), 2)
  expect_true(all(is.finite(component_markers(bnmf(two, 2, "em", seed = 1), two)$z)))
})

test_that("a component without tokens does not hide the others' markers", {
  x <- rbind(truth$x, unseen = 0)
  known <- cbind(rbind(fit$w, unseen = 0), absent = c(double(150), 1))
  expect_message(found <- component_markers(bnmf(x, known = known, seed = 1), x), "absent")
  expect_markers(found, truth, fit, 29)
  fit$w[, 3] <- 0
  expect_message(found <- component_markers(fit, truth$x), "C3")
  expect_true(all(is.finite(found$z)))
})

test_that("other counts, and rank one, are refused", {
  expect_refusal(component_markers(fit, truth$x[-3, ]), "counts", '"f3"')
  expect_refusal(component_markers(fit, truth$x[, 300:1]), "counts", "same order")
  expect_refusal(component_markers(bnmf(truth$x, 1), truth$x), "fit", "two components")
})

test_that("a batch makes no markers and hides none, in either family and on shards", {
  for (family in c("poisson", "negbin")) {
    truth <- with_markers(if (family == "negbin") 3 else Inf, batches = TRUE)
    fit <- bnmf(truth$x, 3, family = family, batch = truth$batch, seed = 1)
    markers <- component_markers(fit, truth$x)
    expect_markers(markers, truth, fit, 28)
    shards <- write_shards(truth$x[150:1, ], withr::local_tempdir(), block_size = 1e4)
    expect_equal(component_markers(fit, shards), markers, tolerance = 1e-3)
    holed <- replace(truth$x, outer(1:150 %in% 31:60, truth$h[1, ] < 0.5, "&"), NA)
    expect_markers(component_markers(fit, holed), truth, fit, 28)
  }
  # The same components, read without their factors.
  fit[c("batch", "batch_effects")] <- NULL
  calls <- subset(component_markers(fit, truth$x), q < 0.05)
  expect_gt(sum(truth$marker[calls$feature] == 0), 4)
})

test_that("under the negative binomial, a burst in one feature does not spoil the others' tests", {
  truth <- with_markers()
  truth$x[1, ] <- withr::with_seed(1, stats::rnbinom(300, 0.05, mu = 100))
  truth$marker[1] <- 0
  truth$w <- truth$w[-1, ]
  for (trend in c(FALSE, TRUE)) {
    prior <- bnmf_prior(trend = trend)
    fit <- suppressWarnings(bnmf(truth$x, 3, prior = prior, family = "negbin", seed = 1))
    markers <- component_markers(fit, truth$x)
    fit$w <- fit$w[-1, ]
    # Under the trend the burst weighs as much as any feature, and blurs the proportions a little.
    expect_markers(markers, truth, fit, if (trend) 25 else 28)
  }
})

test_that("a component that is nearly all one feature makes no false markers in that part", {
  truth <- planted(60, 1000, 3, size = 300, seed = 1)
  spiked <- replace(truth$x, cbind(5, 7), 1e6)
  fit <- despite_large_cells(pinned(spiked, 4, seed = 1))
  calls <- subset(component_markers(fit, spiked), q < 0.05)
  calls <- calls[calls$weight < 0.9, ]
  expect_gt(nrow(calls), 20)
  expect_identical(as.integer(calls$component), max.col(fit$w[calls$feature, ]))
})

# A component's tables have its own size, so on their scale its weights would not add up to one.
test_that("the parts' proportions are on the scale of tokens", {
  for (batches in 1:2) {
    truth <- planted_real(100, 200, size = 3000, phi = rep(c(0.1, 8), 50), batches = batches)
    prior <- bnmf_prior(trend = FALSE)
    batch <- if (batches > 1) truth$batch
    fit <- bnmf(truth$x, 3, prior = prior, family = "negbin", batch = batch, seed = 1)
    data <- fitted_counts(fit, truth$x, "columns", 1)
    w <- test_markers(fit, data, rep(TRUE, 3), NULL, new_way("cpu", 1))$w
    expect_equal(proportions(w, 1), proportions(unname(fit$w), 1), tolerance = 0.05)
    if (batches == 1) expect_close(colSums(w), rep(1, 3), 0.01)
  }
})

test_that("a few tokens make no marker, with batches or without", {
  truth <- with_markers(batches = TRUE)
  truth$x[150, ] <- rank(-truth$h[1, ]) <= 3
  for (batch in list(NULL, truth$batch)) {
    markers <- component_markers(bnmf(truth$x, 3, batch = batch, seed = 1), truth$x)
    expect_lt(max(markers$z[markers$feature == "f150"]), sqrt(3) + 0.2)
  }
})

test_that("features that were not fitted are tested too", {
  half <- seq(1, 150, 2)
  fit <- bnmf(truth$x[half, ], 3, seed = 1)
  found <- component_markers(fit, truth$x)
  expect_setequal(found$feature, rownames(truth$x))
  shards <- write_shards(truth$x[150:1, ], withr::local_tempdir(), block_size = 1e4)
  expect_equal(component_markers(fit, shards)$z, found$z, tolerance = 0.01)
  truth$w <- truth$w[half, ]
  expect_markers(found[!found$feature %in% rownames(fit$w), ], truth, fit, 15)
})

test_that("against the rest, a feature can mark two components", {
  x <- withr::with_seed(1, rbind(truth$x, both = stats::rpois(300, 10 - 9 * truth$h[3, ])))
  marked <- function(against) {
    found <- component_markers(fit, x, against = against)
    found[found$feature == "both" & found$q < 0.05, ]
  }
  expect_identical(nrow(marked("each")), 0L)
  expect_setequal(as.integer(marked("rest")$component), max.col(cor(truth$w, fit$w))[1:2])
  expect_close(marked("rest")$log2_ratio, rep(log2(10 / 5.5), 2), 0.25)
  two <- merge_components(fit, list(1:2))
  expect_equal(component_markers(two, x, against = "rest"), component_markers(two, x))
})

test_that("samples weigh in the tests as they did in the fit", {
  deep <- truth$x
  deep[, 1] <- 100 * withr::with_seed(1, stats::rnbinom(150, 2, mu = deep[, 1]))
  fit <- suppressWarnings(bnmf(deep, known = truth$w, family = "poisson", seed = 1))
  fit$weights <- c(1e-6, rep(1, 299))
  without <- bnmf(deep[, -1], known = truth$w, family = "poisson", seed = 1)
  expected <- component_markers(without, deep[, -1])$z
  expect_equal(component_markers(fit, deep)$z, expected, tolerance = 0.02)
  expect_gt(mean(abs(component_markers(replace(fit, "weights", NULL), deep)$z - expected)), 1)
})
