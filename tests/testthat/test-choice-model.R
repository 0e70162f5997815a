chosen <- function(...) suppressMessages(bnmf(..., seed = 1))
value_of <- function(fit, what) fit$choices$value[fit$choices$what == what]
clumped <- planted_real(100, 200, size = 500, phi = 6)

test_backends("the plain call chooses all, and says why", backends = devices, {
  said <- capture_messages(fit <- bnmf(clumped$x, seed = 1, device = device))
  expect_match(paste(said, collapse = ""), "rank 3.*family negbin")
  expect_identical(fit$choices$what, c("rank", "family", "w", "h"))
  expect_identical(fit$choices$value, c("3", "negbin", paste(fit$prior[c("w", "h")])))
  expect_gt(recovered(clumped, fit), 0.95)
  expect_length(fit$scores, 4)
  expect_gt(min(summary(fit)$components$stability), 0.9)
  expect_output(print(fit), "rank +3 \\(chosen: .*family +negbin.*chosen: counts vary.*prior w")
})

test_that("what is given stays, and is not listed", {
  fit <- bnmf(clumped$x, 2, prior = bnmf_prior(0.3, 0.7), family = "poisson", seed = 1)
  expect_identical(nrow(fit$choices), 0L)
  expect_identical(list(fit$prior$w, fit$prior$h, fit$family), list(0.3, 0.7, "poisson"))
  half <- chosen(clumped$x, 2, prior = bnmf_prior(w = 0.3))
  expect_identical(list(half$prior$w, half$choices$what), list(0.3, c("family", "h")))
  expect_length(half$scores, 1)
  expect_identical(nrow(bnmf(clumped$x, start = half)$choices), 0L)
})

test_that("the family follows the noise and the method", {
  family <- function(phi, ..., size = 500) {
    quietly(chosen(planted_real(100, 200, size = size, phi = phi)$x, 3, ...))$family
  }
  expect_identical(c(family(0), family(0, size = 1e6), family(0.8)), rep("poisson", 3))
  expect_identical(c(family(3), family(3, "vb")), c("negbin", "poisson"))
  brief <- bnmf_control(chains = 1, warmup = 2, draws = 2)
  expect_identical(family(0.8, "gibbs", control = brief), "negbin")
  expect_identical(family(0, "gibbs", control = brief), "poisson")

  batched <- planted_real(100, 200, size = 2000, batches = 3)
  expect_identical(chosen(batched$x, 3, batch = batched$batch)$family, "poisson")
  huge <- despite_large_cells(chosen(replace(planted(60, 40, size = 500)$x, 1, 1e6), 3))
  expect_identical(huge$family, "negbin")
})

test_that("one repetitive sample does not decide the family, unless it is very deep", {
  x <- planted(200, 100, 3, size = 300)$x
  bursts <- order(-rowSums(x))[1:4]
  expect_identical(chosen(replace(x, bursts, 150), 3)$family, "poisson")
  x[, 1] <- 100 * x[, 1]
  expect_identical(chosen(x, 3)$family, "negbin")
})

# Twenty topics, and one in each text of eight words.
short <- withr::with_seed(1, {
  topic <- sample(20, 600, replace = TRUE)
  w <- dirichlet_columns(400, 20, 0.02)
  apply(w[, topic], 2, stats::rmultinom, n = 1, size = 8)
})

test_backends("short texts get small priors, no copies and an end", backends = devices, {
  parts <- split_counts(short, seed = 1)
  fit <- chosen(parts$train, 20, device = device)
  usual <- chosen(parts$train, 20, prior = usual_prior, device = device)
  expect_lt(max(fit$prior$w, fit$prior$h), 0.1)
  expect_gt(log_score(fit, parts$test), log_score(usual, parts$test) + 0.2)
  expect_null(fit[["copies"]])
  expect_true(fit$converged)
})

test_that("the priors come near those that made the counts", {
  for (h in c(0.03, 2)) {
    truth <- simulate_counts(100, 600, 5, 40, bnmf_prior(0.1, h, 100), seed = 1, device = "cpu")
    expect_close(log(chosen(truth$counts, 5)$prior$h), log(h), log(4))
  }
})

test_that("copies are named, and merged if the rank was chosen", {
  x <- planted(60, 300, 2, size = 12)$x
  strong <- bnmf_prior(5, 5)
  expect_message(fit <- bnmf(x, 6, prior = strong, seed = 1), "support only [12] of the 6")
  expect_identical(ncol(fit$w), 6L)
  expect_length(fit$copies, 6 - fit$supported)
  expect_gt(min(colSums(sqrt(fit$w[, names(fit$copies)] * fit$w[, fit$copies]))), 0.99)
  expect_output(print(fit), "supported.*copies")

  merged <- chosen(x, prior = bnmf_prior(1000, 1000))
  expect_identical(c(merged$selection$best, ncol(merged$w)), 2:1)
  expect_identical(value_of(merged, "rank"), "1")

  # Components that differ little, but surely, are not copies.
  w <- proportions(cbind(1, 1 + 0.3 * (1:60 <= 20)), 2)
  x <- withr::with_seed(1, matrix(stats::rpois(6000, w[, rep(1:2, 50)] * 1e5), 60))
  expect_null(chosen(x, 2)[["copies"]])
})

test_that("the default start is no worse than a random one", {
  fit <- function(seed, ...) bnmf(austen$counts, 6, prior = usual_prior, ..., seed = seed)$log_lik
  for (seed in 1:2) expect_gte(fit(seed), fit(seed, start = "random"))
})

test_that("shards, a cluster and a checkpoint choose alike", {
  deep <- clumped$x
  deep[, 1] <- deep[, 1] * 30
  plain <- chosen(deep, threads = 1, device = "cpu")
  shards <- write_shards(deep, withr::local_tempdir(), block_size = 3000)
  control <- bnmf_control(checkpoint = withr::local_tempfile(), checkpoint_seconds = 0)
  stop_after_checkpoints(30, chosen(shards, threads = 1, device = "cpu", control = control))
  others <- list(
    chosen(shards, threads = 1, device = "cpu", cluster = local_cluster(2)),
    chosen(shards, threads = 1, device = "cpu", control = control)
  )
  for (other in others) {
    expect_identical(other[c("choices", "weights")], plain[c("choices", "weights")])
    expect_close(other$h, plain$h, 0.02)
    expect_equal(other$log_lik, plain$log_lik, tolerance = 1e-4)
  }
})

test_that("a stored prior keeps its meaning", {
  old <- list(w = 0.1, h = NULL, shape = 1, rate = NULL, format_version = 1L)
  class(old) <- "bnmf_prior"
  fit <- chosen(short, 20, prior = old, control = exactly(2))
  expect_identical(fit$prior[c("w", "h", "trend")], list(w = 0.1, h = 0.25, trend = FALSE))
})

test_that("a catalogue that is mostly absent does not make counts look noisy", {
  catalogue <- planted(96, rank = 80)$w
  x <- withr::with_seed(1, matrix(stats::rpois(96 * 3, catalogue[, 1:3] %*% (1000 * 1:3)), 96))
  expect_identical(chosen(x, known = catalogue)$family, "poisson")
})

test_that("a catalogue's errors are not taken for noise", {
  expect_identical(chosen(clumped$x, known = clumped$w)$family, "negbin")
  wrong <- clumped$w * withr::with_seed(1, stats::rlnorm(100, 0, 0.5))
  expect_identical(chosen(clumped$x, known = wrong)$family, "poisson")
})

test_that("a family that was chosen is chosen again for intervals", {
  x <- planted_real(100, 200, size = 500, phi = 0.8)$x
  fit <- chosen(x, 3)
  sampled <- chosen(x, method = "gibbs", start = fit, control = bnmf_control(warmup = 2, draws = 2))
  expect_identical(c(fit$family, sampled$family), c("poisson", "negbin"))
})

test_that("the typical depth of many samples does not depend on how they alternate", {
  for (period in 3:7) {
    expect_identical(typical_total(rep_len(c(5000, rep(100, period - 1)), 119995)), 100)
  }
  expect_identical(typical_total(c(double(2e5), 1:3)), 2)
})
