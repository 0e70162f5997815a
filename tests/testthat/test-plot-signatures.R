skip_if_not_installed("ggplot2")
truth <- planted_cohort(96, 12, 4)
order <- withr::with_seed(1, sample(96))
rownames(truth$x) <- rownames(truth$w) <- spell_as("%1$s%2$s%4$s%3$s")
group <- rep(c("p", "q"), 6)
fit <- attribute_counts(truth$x[order, ], truth$w, group, seed = 1)

test_that("a spectrum of substitutions has the order and colours of its field", {
  bars <- ggplot2::layer_data(plot(fit, "spectrum", components = "b"))
  expect_equal(bars$y[order(bars$x)], unname(truth$w[, "b"]))
  expect_identical(bars$fill[order(bars$x)], rep(unname(substitution_colours), each = 16))
})

test_that("other features are plain bars, with intervals where there are any", {
  sampled <- quietly(bnmf(planted()$x, 2, "gibbs", seed = 1, control = short_chains()))
  picture <- plot(sampled, "spectrum", level = 0.5)
  expect_equal(ggplot2::layer_data(picture)$y, c(sampled$w))
  expect_equal(ggplot2::layer_data(picture, 2)$ymax, c(credible_intervals(sampled, "w", 0.5)$upper))
  words <- bnmf(austen$counts, 2, seed = 1)
  expect_identical(max(ggplot2::layer_data(plot(words, "spectrum"))$y), max(words$w))
})

test_that("exposures stack up to each sample's tokens, by group", {
  tops <- function(picture) {
    cells <- ggplot2::layer_data(picture)
    unname(c(tapply(cells$ymax, cells$x, max)))
  }
  totals <- unname(colSums(truth$x))
  by_group <- totals[order(group, -totals)]
  expect_equal(tops(plot(fit, "exposures")), by_group)
  expect_equal(tops(plot(fit, "exposures", components = 1)), by_group)
  many <- planted(10, 1300, 2)$x
  picture <- plot(bnmf(many, 2, seed = 1), "exposures")
  expect_equal(tops(picture), sort(unname(colSums(many)), TRUE), tolerance = 1e-4)
  expect_identical(picture$labels$y, "Counts")
  expect_identical(plot(fit, "exposures")$labels$y, "Mutations")
})

test_that("a component that fills one huge sample is not pooled with the small ones", {
  w <- withr::with_seed(1, dirichlet_columns(96, 32, 0.1))
  activity <- cbind(diag(100, 32)[, rep(1:31, 2)], c(numeric(31), 1e5))
  brief <- bnmf_control(chains = 1, warmup = 5, draws = 2)
  huge <- suppressMessages(attribute_counts(round(w %*% activity), w, seed = 1, control = brief))
  expect_true("K32" %in% plot(huge, "exposures")$data$component)
})

test_that("residuals are the observed counts less the rebuilt ones", {
  bars <- ggplot2::layer_data(plot(fit, "residuals", data = truth$x, samples = "s2"))
  heights <- matrix((bars$ymax + bars$ymin)[order(bars$PANEL, bars$x)], 96)
  rebuilt <- fitted(fit)[rownames(truth$x), "s2"]
  expect_equal(heights, unname(cbind(truth$x[, 2], rebuilt, truth$x[, 2] - rebuilt)))
  expect_match(ggplot2::autoplot(fit, "residuals", x = truth$x)$labels$caption, "8 more")
  expect_refusal(plot(fit, "residuals"), "argument", "`data`")
})

test_that("every type of plot draws an attribution", {
  withr::local_pdf(nullfile())
  for (type in c("proportions", "features", "trace", "intervals", "spectrum", "exposures")) {
    expect_silent(print(plot(fit, type)))
  }
})
