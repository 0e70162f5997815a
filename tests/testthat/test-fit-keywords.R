truth <- planted_real(60, 150, 4, batches = 2)
x <- planted(60, 150, 4, size = 150)$x
marker <- function(k) rownames(x)[order(-truth$w[, k] / (rowSums(truth$w) + 0.02))[1:2]]
prior <- bnmf_prior(keywords = list(third = marker(3), first = marker(1)))

test_backends("keywords name the first components, and draw them", backends = devices, {
  cases <- list(
    list(x), list(x, family = "negbin"), list(truth$x, batch = truth$batch), list(x, restarts = 3),
    list(x, method = "gibbs", control = bnmf_control(chains = 2, warmup = 20, draws = 20, thin = 1))
  )
  for (case in cases) {
    fit <- quietly(do.call(bnmf, c(case, list(prior = prior, seed = 1, device = device))))
    expect_identical(colnames(fit$w), c("third", "first", "C1", "C2"))
    expect_gt(min(diag(stats::cor(t(fit$h[1:2, ]), t(truth$h[c(3, 1), ])))), 0.9)
    expect_valid_fit(fit, case[[1]])
  }
})

test_backends("a keyword adds its own total to its component", {
  counts <- rbind(a = c(4, 6), b = c(10, 20), c = c(0, 60))
  one <- bnmf_prior(0.5, keywords = list(k = c("a", "b")))
  fit <- pinned(counts, 1, prior = one, seed = 1, device = device)
  expect_close(fit$w, proportions(c(20, 60, 60) + 0.5), 1e-6)
  expect_close(fit$tokens, 100, 1e-4)
})

test_that("known components come before them, and a continued fit keeps them", {
  known <- structure(truth$w[, 2, drop = FALSE], dimnames = list(rownames(x), "K"))
  fit <- pinned(x, 4, prior = prior, known = known, seed = 1)
  expect_identical(colnames(fit$w), c("K", "third", "first", "C1"))
  expect_close(pinned(x, start = fit, seed = 1)$h, fit$h, 0.02)
  expect_identical(min(select_rank(x, prior = prior, seed = 1)$scores$rank), 2L)
})

test_that("keywords that cannot be used are named", {
  with_words <- function(...) bnmf_prior(keywords = list(...))
  expect_named(with_words(c("f1", "f2"), b = factor("f3"))$keywords, c("f1", "b"))
  expect_warning(
    pinned(x, prior = with_words(a = c(marker(1), "typo")), seed = 1), "typo",
    class = "bnmf_warning_keywords"
  )
  expect_refusal(pinned(x, prior = with_words(a = marker(1), none = "typo")), "prior", "none")
  expect_refusal(pinned(unname(x), prior = prior), "prior", "by name")
  expect_refusal(pinned(x, 1, prior = prior), "argument", "2 with keywords")
  expect_refusal(pinned(x, 4, "vb", prior), "argument", "collapsed")
  expect_refusal(bld(x, 4, prior = prior), "prior", "keywords")
  for (bad in list("f1", list(), list(a = 1), list(a = NA_character_), list(a = character()))) {
    expect_refusal(bnmf_prior(keywords = bad), "prior", "must be a list")
  }
})

test_that("a keyword with wildcards stands for the features that fit it", {
  x <- planted(7, 20)$x + 1
  rownames(x) <- c("tax", "taxes", "syntax", "c++", "ccc", "why?", "whys")
  features <- function(keywords) {
    model <- list(prior = bnmf_prior(keywords = keywords))
    rownames(x)[with_keywords(model, prepare_counts(x, "columns", 1))$keywords$feature + 1]
  }
  expect_identical(features(list(c("tax*", "tax??"))), c("tax", "taxes"))
  expect_identical(features(list(a = "*tax", b = list("c+*", "why?"))), rownames(x)[c(1, 3, 4, 6)])
  expect_warning(features(list(c("tax", "duty*"))), "duty", class = "bnmf_warning_keywords")
  skip_if_not_installed("quanteda")
  expect_identical(features(quanteda::dictionary(list(money = "tax*"))), c("tax", "taxes"))
})
