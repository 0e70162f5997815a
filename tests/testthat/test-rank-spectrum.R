# Negative binomial counts of a known rank, whose features differ in how common they are.
noisy_counts <- function(rank, size = Inf, features = 200, samples = 150, tokens = 2000, seed = 1) {
  withr::local_seed(seed)
  w <- proportions(stats::rlnorm(features) * dirichlet_columns(features, rank, 1), 2)
  means <- w %*% dirichlet_columns(rank, samples, 0.5) * tokens
  counts <- stats::rnbinom(length(means), pmin(size, 1e12), mu = means)
  structure(matrix(counts, features), means = means)
}
rank_of <- function(x, ...) suppressMessages(select_rank(x[, ], ...))$best

test_backends("the spectrum is that of plain R", backends = instruction_sets, {
  # The larger is worked out in single precision.
  for (size in list(c(37, 90), c(90, 37), c(430, 500))) {
    x <- noisy_counts(3, 5, size[1], size[2], 4 * size[1])[, ] + 0
    x <- x[rowSums(x) > 0, ]
    y <- if (nrow(x) > ncol(x)) t(x) else x
    variance <- 0.9 * y + 0.1 * y^2
    r <- rep(1, nrow(y))
    for (step in 1:200) {
      s <- nrow(y) / drop(r %*% variance)
      r <- ncol(y) / drop(variance %*% s)
    }
    y <- sqrt(r) * y * rep(sqrt(s / ncol(y)), each = nrow(y))
    parts <- svd(y)
    found <- whitener(list(x = as_counts(x)), 2L)(0.1, measure = TRUE)
    expect_equal(found$values / found$values[1], parts$d^2 / parts$d[1]^2, tolerance = 1e-3)
    expect_identical(found$strong, 3L)
    left <- y - parts$u[, 1:3] %*% (parts$d[1:3] * t(parts$v[, 1:3]))
    turned <- nrow(x) > ncol(x)
    leverage <- rowSums((if (turned) parts$v else parts$u)[, 1:3]^2)
    expected <- sqrt(if (turned) colSums(left^2) else rowSums(left^2)) / (1 - leverage)
    expect_equal(found$noise, expected, tolerance = 5e-3)
  }
})

test_that("the law of noise is that of Marchenko and Pastur", {
  for (ratio in c(0.05, 0.5, 0.99)) {
    ends <- (1 + c(-1, 1) * sqrt(ratio))^2
    density <- function(v) sqrt((ends[2] - v) * (v - ends[1])) / (2 * pi * ratio * v)
    law <- noise_law(ratio)
    expect_equal(law$edge, ends[2])
    expect_close(stats::integrate(density, ends[1], law$median)$value, 0.5, 1e-3)
    expect_close(stats::integrate(density, ends[1], 1)$value, law$cdf(1), 1e-3)
  }
})

test_that("planted ranks are found, whatever the noise and the seed", {
  for (size in c(Inf, 2)) {
    for (rank in c(1L, 3L, 6L)) expect_identical(rank_of(noisy_counts(rank, size)), rank)
  }
  expect_identical(rank_of(noisy_counts(3, 2, 500, 19)), 3L)
  expect_identical(rank_of(noisy_counts(4, tokens = 1e11, features = 450, samples = 450)), 4L)
  scores <- function(number) select_rank(austen$counts, seed = number, threads = number)$scores
  expect_identical(scores(1), scores(2))
})

test_that("shuffled words have one component", {
  cells <- Matrix::summary(austen$counts)
  samples <- withr::with_seed(1, sample(rep(cells$j, cells$x)))
  expect_identical(rank_of(Matrix::sparseMatrix(rep(cells$i, cells$x), samples, x = 1)), 1L)
})

test_that("what only looks like signal, or like noise, is seen for what it is", {
  withr::local_seed(1)
  x <- noisy_counts(5)
  expect_identical(rank_of(x[, sample(150, replace = TRUE)]), 5L)
  expect_identical(rank_of(round(attr(x, "means") * 10)), 5L)
  expect_identical(rank_of(noisy_counts(3, stats::rlnorm(200, log(3), 1.2))), 3L)
  expect_identical(rank_of(noisy_counts(16, features = 36, samples = 400, tokens = 2e4)), 16L)

  batch <- rep(1:3, 50)
  shifted <- attr(x, "means") * matrix(stats::rlnorm(600), 200)[, batch]
  shifted[] <- stats::rpois(length(x), shifted)
  expect_identical(rank_of(shifted, batch = batch), 5L)
  expect_gt(rank_of(shifted), 10)

  expect_identical(rank_of(replace(x, 5, 1e6)), 5L)
  expect_identical(rank_of(rbind(cbind(x, 2 * x), cbind(x, 2 * x))), 5L)
  expect_identical(rank_of(planted(200, 60, 3, size = 2000)$x, batch = rep(1:6, 10)), 3L)
  expect_identical(rank_of(stats::rmultinom(100, 12, rep(1, 600))), 1L)

  group <- rep(1:4, c(3, 5, 6, 8))
  marked <- matrix(stats::rpois(200 * 22, 20 * outer(rep(1:4, 50), group, `==`)), 200)
  expect_identical(rank_of(marked), 4L)
})

test_that("fractions and shards have the rank of the counts in memory", {
  x <- noisy_counts(4)[, ]
  shards <- write_shards(x, withr::local_tempdir(), block_size = 5000)
  expect_equal(select_rank(shards)$scores, select_rank(x)$scores)
  estimated <- x + withr::with_seed(1, stats::runif(length(x))) * (x > 0) * (row(x) %% 2)
  fit <- suppressMessages(suppressWarnings(bnmf(estimated, seed = 1), "bnmf_warning_fractional"))
  expect_identical(ncol(fit$w), 4L)
  expect_equal(sum(fit$tokens), sum(estimated), tolerance = 1e-6)
})

test_that("completion serves where the spectrum cannot, and too little is said to be so", {
  x <- noisy_counts(2, features = 100, samples = 40)[, ]
  criterion <- function(...) suppressMessages(select_rank(..., seed = 1))[c("criterion", "best")]
  expect_identical(criterion(x), list(criterion = "spectrum", best = 2L))
  for (found in list(criterion(replace(x, 5, NA)), criterion(x, 1:3))) {
    expect_identical(found, list(criterion = "completion", best = 2L))
  }
  few <- criterion(x[, 1:7])
  expect_true(few$criterion == "completion" && few$best <= 2)
  expect_refusal(select_rank(x, 1:3, criterion = "spectrum"), "argument", "`ranks`")
  expect_refusal(select_rank(replace(x, 5, NA), criterion = "spectrum"), "argument", "missing")
  expect_refusal(bnmf(x[, 1:3]), "counts", "too few.*`rank`")
  expect_refusal(select_rank(x[, 1, drop = FALSE], 1:2), "counts", "too few")
  expect_message(select_rank(noisy_counts(1, samples = 10)[, ]), "few samples.*`rank`")
})

test_that("the spectrum is printed and drawn with its edge", {
  found <- select_rank(noisy_counts(3)[, ])
  expect_identical(found$scores$score[3:4] > 1, c(TRUE, FALSE))
  expect_output(print(found), "best +3.*spectrum of 200 features by 150 samples")
  skip_if_not_installed("ggplot2")
  expect_equal(ggplot2::layer_data(plot(found), 1)$yintercept, log10(1))
})
