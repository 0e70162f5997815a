truth <- planted(96, 100, 5, size = 200)
x <- truth$x

test_backends("cross-validation finds a planted rank", backends = devices, {
  by_tokens <- \(ranks) select_rank(x, ranks, criterion = "tokens", seed = 1, device = device)
  found <- by_tokens(8:2)
  expect_identical(found[c("best", "smallest")], list(best = 5L, smallest = 5L))
  expect_identical(found$scores$rank, 2:8)
  expect_identical(by_tokens(2:8), found)
  parts <- split_counts(x, seed = 1)
  held_out <- log_score(bnmf(parts$train, 5, seed = 1), parts$test)
  expect_close(found$scores$score[4], held_out, 3 * sqrt(5) * found$scores$se[4])
})

test_that("at rank one, the score and its error are those of dealing the tokens in R", {
  counts <- x[, 1:30]
  deal <- function() {
    folds <- vapply(rowSums(counts), stats::rmultinom, numeric(5), n = 1, prob = rep(1, 5))
    sums <- apply(
      folds, 1, function(test) sum(test * log(proportions(rowSums(counts) - test + 0.1)))
    )
    c(sum(sums) / sum(counts), stats::sd(sums / rowSums(folds)) / sqrt(5))
  }
  theirs <- withr::with_seed(1, replicate(200, deal()))
  ours <- vapply(1:30, function(seed) {
    unlist(select_rank(counts, 1, criterion = "tokens", seed = seed)$scores[-1])
  }, c(0, 0))
  expect_close(mean(ours[1, ]), mean(theirs[1, ]), stats::sd(theirs[1, ]))
  expect_equal(mean(ours[2, ]), mean(theirs[2, ]), tolerance = 0.2)
})

test_that("the search widens and refines until it has the top of a curve", {
  search <- function(curve, se, criterion) {
    tried <- NULL
    score <- function(ranks) {
      tried <<- sort(c(tried, ranks))
      data.frame(rank = tried, score = curve(tried), se = se, gain = 0)
    }
    scores <- search_ranks(score, c(1, 6, 256), 7, criterion)
    c(pick_ranks(scores, criterion), list(tried = tried))
  }
  for (criterion in c("tokens", "completion")) {
    for (peak in c(1, 4, 9, 17, 90)) {
      found <- search(\(ranks) -log(ranks / peak)^2, 1e-6, criterion)
      expect_close(found$best, peak, peak %/% 20)
      expect_lt(length(found$tried), 22)
    }
    found <- search(\(ranks) -1 / ranks, 0.02, criterion)
    expect_lt(max(found$tried), 50)
    expect_lt(found$smallest, found$highest)
  }
})

test_that("bnmf() without a rank chooses one, and says so", {
  expect_message(fit <- bnmf(x, seed = 1), "Chose rank 5")
  expect_identical(fit$w, bnmf(x, 5, restarts = 4, seed = 1)$w)
  expect_output(print(fit$selection), "best +5")
  expect_identical(ncol(bnmf(x, start = fit)$w), 5L)
  expect_identical(suppressMessages(bnmf(x[1, , drop = FALSE] + 1, seed = 1))$selection$best, 1L)
})

test_that("known components and missing cells take part", {
  known <- structure(truth$w[, 1:3], dimnames = list(rownames(x), NULL))
  found <- select_rank(x, known = known, seed = 1)
  expect_identical(c(found$best, min(found$scores$rank)), c(5L, 3L))
  gaps <- withr::with_seed(1, replace(x, sample(9600, 1500), NA))
  expect_identical(select_rank(gaps, 3:7, seed = 1)$best, 5L)
  expect_refusal(select_rank(x, 2:4, known = known), "argument", "3 known")
})

test_that("what cannot be cross-validated is refused", {
  expect_refusal(select_rank(x / 2, criterion = "tokens"), "counts", "whole counts")
  expect_refusal(select_rank(diag(3)), "counts", "log_evidence")
  expect_refusal(select_rank(x, folds = 1), "argument", "`folds`")
  expect_refusal(select_rank(x, c(2, NA)), "argument", "`ranks`")
  expect_refusal(select_rank(x, prior = bnmf_prior(h = 1:2)), "prior", "one value")
})
