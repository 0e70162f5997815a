# Each sample's score in plain R, by EM on the parts that are seen.
twin_completion <- function(w, x, part, beta = 0.25, size = 600) {
  apply(x, 2, function(counts) {
    sums <- vapply(unique(part), function(held) {
      seen <- part != held & !is.na(counts)
      h <- rep(1, ncol(w))
      for (step in 1:300) {
        shared <- h * drop(crossprod(w[seen, ], counts[seen] / (w[seen, ] %*% h)))
        h <- (beta + shared) / (colSums(w[seen, ]) + beta * ncol(w) / size)
      }
      scored <- part == held & !is.na(counts)
      sum(counts[scored] * log(proportions(w[scored, ] %*% h)))
    }, 0)
    sum(sums) / sum(counts, na.rm = TRUE)
  })
}

test_that("the score is that of its plain-R twin, with missing cells and batches", {
  truth <- planted_real(50, 160, 3, size = 600, batches = 2)
  fit <- bnmf(truth$x[, -(1:12)], 3, batch = truth$batch[-(1:12)], seed = 1)
  new <- replace(truth$x[, 1:12], seq(3, 600, 17), NA)
  part <- deal_features(prepare_counts(new, "columns", 1, unobserved = "allow"), 1)
  expect_identical(tabulate(part + 1), rep(10L, 5))
  twin <- lapply(1:2, \(b) twin_completion(batch_w(fit, b), new[, seq(b, 12, 2)], part))
  ours <- log_score(fit, new, criterion = "completion", batch = truth$batch[1:12])
  expect_close(ours, mean(unlist(twin)), 1e-3)
  plain <- suppressMessages(log_score(fit, cbind(new, 0), criterion = "completion"))
  expect_close(plain, mean(twin_completion(fit$w, new, part)), 3e-3)
  expect_gt(ours, plain + 0.02)
  expect_refusal(log_score(fit, truth$x[, -(1:12)], batch = 1), "argument", "completion")
})

clumped <- planted_real(80, 200, 3, size = 600, phi = rep(c(0.5, 30), 40))$x

test_that("completion prefers the right family", {
  score <- function(family) {
    fit <- bnmf(clumped[, 1:120], 3, family = family, seed = 1)
    log_score(fit, clumped[, -(1:120)], criterion = "completion")
  }
  expect_gt(score("negbin"), score("poisson"))
})

test_backends("clumps do not raise the rank, as they do for tokens", backends = devices, {
  choose <- function(x, ...) {
    suppressMessages(select_rank(x, c(1:4, 8), seed = 1, device = device, ...))$best
  }
  expect_identical(choose(clumped), 3L)
  expect_identical(choose(clumped, family = "negbin"), 3L)
  expect_identical(choose(clumped, criterion = "tokens"), 8L)
  for (phi in c(0, 5)) expect_identical(choose(planted_real(80, 100, 1, phi = phi)$x), 1L)
})

test_that("batches do not count as components", {
  truth <- planted_real(60, 200, 2, size = 400, batches = 2)
  expect_identical(select_rank(truth$x, 1:5, batch = truth$batch, seed = 1)$best, 2L)
  expect_gt(suppressMessages(select_rank(truth$x, 1:5, seed = 1))$best, 2L)
  expect_refusal(
    select_rank(truth$x, criterion = "tokens", batch = truth$batch), "argument", "completion"
  )
})

test_that("the result says what was compared", {
  x <- planted(60, 80, 4, size = 200)$x
  expect_message(found <- select_rank(cbind(x, 0), 2:3, seed = 1), "still rises at rank 3")
  expect_identical(
    found[c("best", "highest", "criterion", "samples")],
    list(best = 3L, highest = 3L, criterion = "completion", samples = 80L)
  )
  one <- select_rank(cbind(x, 0), 1, seed = 1)$scores$score
  expect_close(found$scores$gain, found$scores$score - one, 1e-9)
  expect_true(found$scores$se[1] > 0 && found$scores$se[2] == 0)
  expect_output(print(found), "completion of 80.*still rises")
  expect_identical(select_rank(x[, 1:10], 1, seed = 1)$samples, 10L)
})

test_that("the choice is the smallest rank within two paired errors of the top", {
  scores <- data.frame(rank = 1:4, score = c(-3, -2.05, -2.01, -2), se = c(0.1, 0.02, 0.006, 0))
  scores$gain <- scores$score + 3
  expect_identical(pick_ranks(scores, "completion"), list(best = 3L, smallest = 3L, highest = 4L))
  scores$se <- 1e-5
  expect_identical(pick_ranks(scores, "completion")$best, 4L)
  scores$score[3] <- -2.005
  expect_identical(pick_ranks(scores, "completion")$best, 3L)
})

test_that("a large matrix is subsampled, alike in memory, in shards and on workers", {
  x <- planted(30, 21000, 2, size = 6)$x
  choose <- function(x, ...) select_rank(x, 1:3, seed = 1, device = "cpu", threads = 1, ...)$scores
  plain <- suppressMessages(choose(x))
  shards <- write_shards(x, withr::local_tempdir(), block_size = 3e4)
  expect_equal(suppressMessages(choose(shards, cluster = local_cluster(2))), plain)
  expect_identical(ncol(subsample(prepare_counts(x, "columns", 1), 1, 1)$x), 20000L)
})

test_that("a checkpoint keeps the choice", {
  x <- planted(40, 60, 2, size = 200)$x
  control <- bnmf_control(checkpoint = withr::local_tempfile())
  expect_message(first <- bnmf(x, seed = 1, control = control), "Chose rank 2")
  expect_match(capture_messages(again <- bnmf(x, control = control)), "Resuming")
  expect_identical(again, first)
})

test_that("the way in which numbers are printed changes no choice", {
  x <- planted(40, 60, size = 200)$x
  expected <- select_rank(x, 1:4, seed = 1)
  withr::local_options(scipen = -5, OutDec = ",")
  expect_identical(select_rank(x, 1:4, seed = 1), expected)
  expect_output(print(expected), "best +3\n")
})
