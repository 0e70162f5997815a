# Three types of cell. The markers of the first hold much more of its tokens than the others' do.
types <- withr::with_seed(1, {
  rates <- matrix(stats::rlnorm(200), 200, 3)
  dimnames(rates) <- list(paste0("g", 1:200), c("B", "T", "NK"))
  rates[cbind(1:30, rep(1:3, each = 10))] <- rep(c(40, 8, 8), each = 10) * rates[1:30]
  proportions(rates, 2)
})
label <- factor(rep(colnames(types), 20), colnames(types))
draw <- function(means) withr::with_seed(1, replace(means, TRUE, stats::rpois(means, means)))
cells <- draw(2000 * types[, label])
colnames(cells) <- NULL
shares <- cbind(c(0.5, 0.5, 0), c(0.2, 0.3, 0.5), c(0, 0, 1))
bulk <- draw(1e5 * types %*% shares)
profiles <- label_profiles(cells, label, 10)

test_that("profiles are the pooled counts at the markers, not scaled again", {
  pooled <- proportions(t(rowsum(t(cells), label)) + 0.5, 2)
  expect_setequal(rownames(profiles), paste0("g", 1:30))
  expect_equal(unclass(profiles), pooled[rownames(profiles), ])
  expect_equal(unclass(label_profiles(t(cells), label, Inf, samples_in = "rows")), pooled)
  expect_identical(colnames(label_profiles(cells, replace(label, label == "T", NA))), c("B", "NK"))
  expect_s3_class(profiles[, 1:2], "bnmf_profiles")
  expect_output(print(profiles), "30 features by 3 labels")
  expect_refusal(label_profiles(unname(cells), label), "counts", "feature names")
  expect_refusal(label_profiles(cells, label[-1]), "argument", "59 values")
})

test_that("markers give shares of all the tokens, with or without the other features", {
  for (rows in list(1:200, 1:30)) {
    expect_silent(fit <- attribute_counts(bulk[rows, ], profiles, seed = 1))
    expect_close(fit$h, shares, 0.02)
    expect_close(proportions(fit$exposures, 2), shares, 0.02)
    expect_close(fit$size / 1e5, rep(1, 3), 0.03)
    expect_equal(unname(colSums(fit$w)), rep(1, 3))
    expect_close(predict(fit, bulk[rows, ]), shares, 0.02)
  }
  expect_gt(max(abs(attribute_counts(bulk[1:30, ], unclass(profiles), seed = 1)$h - shares)), 0.1)
})

test_that("a type that is probably absent from a shallow spot is not set to zero", {
  alike <- cbind(types, T2 = proportions(types[, "T"] * c(1.3, 0.8)))
  mixed <- withr::with_seed(1, dirichlet_columns(4, 30, 1))
  spots <- draw(150 * alike %*% mixed)
  fit <- attribute_counts(spots, label_profiles(alike, factor(1:4), Inf), seed = 1)
  expect_true(any(fit$probability[mixed > 0.1] < 0.5))
  expect_gt(min(fit$h[mixed > 0.1]), 0)
  expect_lt(sqrt(mean((fit$h - mixed)^2)), 0.13)
})

test_that("mean profiles give the same shares on any scale", {
  of_scale <- function(scale) label_profiles(types * scale, label[1:3], 10)
  for (scale in c(1e-3, 37, 1e6)) expect_equal(of_scale(scale), of_scale(1))
  expect_close(attribute_counts(bulk, of_scale(1), seed = 1)$h, shares, 0.02)
  logs <- log1p(1e4 * proportions(cells, 2))
  expect_refusal(label_profiles(logs, label), "counts", "logarithms")
  # So few whole counts that half a count for each feature would be a fifth of them.
  few <- round(400 * types)
  expect_lt(max(colSums(abs(label_profiles(few, label[1:3], Inf) - proportions(few, 2)))), 0.02)
})

test_that("profiles serve as known components too", {
  expect_silent(fit <- bnmf(bulk, known = profiles, seed = 1))
  expect_close(fit$h, shares, 0.02)
  expect_message(bnmf(bulk[1:30, ], known = profiles, seed = 1), "shares of their tokens")
})
