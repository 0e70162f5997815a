truth <- planted_real(rank = 4, phi = rep(c(0.1, 3), 20), batches = 2)
x <- truth$x
groups <- list(last = "C3", pair = c(4, 2))

test_that("shares and priors are added, and features keep their expected totals", {
  fit <- pinned(x, 4, family = "poisson", prior = bnmf_prior(w = 0.1, h = 0.25), seed = 1)
  merged <- merge_components(fit, groups)
  expect_identical(colnames(merged$w), c("C1", "pair", "last"))
  expect_identical(rownames(merged$h), names(merged$tokens))
  expect_equal(merged$h["pair", ], colSums(fit$h[c(2, 4), ]))
  expect_equal(merged$prior$h, c(0.25, 0.5, 0.25))
  expect_equal(rowSums(fitted(merged)), rowSums(fitted(fit)))
  expect_equal(token_margins(merged)[2, ], colSums(token_margins(fit)[c(2, 4), ]))
  expect_identical(c(logLik(merged)), NA_real_)

  renamed <- merge_components(fit, c(first = "C1"))
  expect_equal(fitted(renamed), fitted(fit))
  expect_identical(renamed[c("log_lik", "prior")], fit[c("log_lik", "prior")])
  expect_identical(colnames(merge_components(fit, list(1:4))$w), "C1+C2+C3+C4")
  expect_refusal(merge_components(fit, list(1:2, 2:3)), "argument", '"C2" twice')
  expect_refusal(merge_components(fit, list(C4 = 1:2)), "argument", 'called "C4"')
  expect_refusal(merge_components(fit, list("C9")), "argument", "not in the fit")
  expect_refusal(merge_components(fit, 1:2), "argument", "must be a list")
})

test_that("known components and those with keywords stay in front", {
  known <- structure(truth$w[, 1:2], dimnames = list(rownames(x), c("k1", "k2")))
  prior <- bnmf_prior(keywords = list(u = "f1", v = "f2"))
  fit <- pinned(x, 5, known = known, prior = prior, seed = 1)
  merged <- merge_components(fit, list(mixed = c("k1", "C1"), both = c("u", "v")))
  expect_identical(colnames(merged$w), c("k2", "both", "mixed"))
  expect_identical(merged$prior$keywords, list(both = c("f1", "f2")))
  expect_equal(pinned(x, start = merged, seed = 1)$w[, 1], known[, 2])
})

test_that("whatever reads a fit takes a merged one, with its draws", {
  brief <- bnmf_control(chains = 2, warmup = 20, draws = 30)
  catalogue <- structure(truth$w, dimnames = list(rownames(x), paste0("C", 1:4)))
  fits <- suppressWarnings(suppressMessages(list(
    pinned(
      x, 4, "gibbs",
      restarts = 2, family = "negbin", batch = truth$batch, seed = 1, control = brief
    ),
    attribute_counts(x, catalogue, group = truth$batch, seed = 1, control = brief)
  )))
  for (fit in fits) {
    merged <- merge_components(fit, groups)
    draws <- array(as.matrix(fit$draws$h), c(4, 60, 60))
    sums <- draws[2, , ] + draws[4, , ]
    bounds <- credible_intervals(merged, level = 0.8)
    expect_equal(unname(bounds$upper["pair", ]), apply(sums, 1, stats::quantile, 0.9))
    expect_equal(unname(presence(merged, 0.1)["pair", ]), rowMeans(sums > 0.1))
    lowest <- \(fit) credible_intervals(fit, "w")$lower[, 3]
    expect_equal(lowest(merged), lowest(fit))
    expect_output(print(summary(merged)), "pair")
    expect_identical(dim(suppressMessages(predict(merged, x[, 1:3]))), c(3L, 3L))
    expect_length(suppressMessages(presence(merged, newdata = x[, 1:3], seed = 1)), 9)
    expect_true(all(is.finite(residuals(merged, x, type = "pearson"))))
    expect_true(is.finite(log_score(merged, x)))
    expect_identical(levels(component_markers(merged, x)$component), colnames(merged$w))
    expect_named(component_counts(merged, x, truth$batch), colnames(merged$w))
    expect_identical(c(nrow(component_quality(merged, x)), glance(merged)$rank), c(3L, 3L))
    expect_identical(nrow(tidy(merged, "h")), 180L)
    expect_length(simulate(merged, seed = 1), 1)
  }
  absent <- 1 - fit$prevalence
  expect_equal(merged$prevalence["pair", ], 1 - absent[2, ] * absent[4, ])
  activity <- function(fit) colSums(fit$prevalence * exp(fit$meanlog + fit$sdlog^2 / 2))
  expect_equal(activity(merged), activity(fit))
  one <- suppressMessages(suppressWarnings(
    attribute_counts(x, catalogue, seed = 1, control = brief)
  ))
  expect_equal(rowSums(fitted(merge_components(one, groups))), rowSums(fitted(one)))
})
