# Objects that version 0.2.0 stored. Those of 0.1.0 are opened in the tests of their subjects.
truth <- planted_real(phi = 1, batches = 2)
stored <- readRDS(test_path("fixtures", "results-format-2.rds"))

test_that("results of format 2 open, and give the answers that they gave", {
  for (result in stored[c("fit", "selection", "consensus", "attribution")]) {
    expect_identical(result$format_version, 2L)
    expect_output(print(result), "<bnmf_")
  }
  expect_close(predict(stored$fit, truth$x, batch = truth$batch), stored$predicted, 1e-3)
  for (name in names(stored$fitted)) expect_equal(fitted(stored[[name]]), stored$fitted[[name]])
  expect_close(bnmf(truth$x, start = stored$fit, seed = 1)$h, stored$fit$h, 0.02)
})

test_that("a checkpoint of format 2 resumes", {
  path <- withr::local_tempfile()
  file.copy(test_path("fixtures", "checkpoint-format-2.rds"), path)
  expect_named(readRDS(path)$progress$snapshot$batches, "inverse_norms")
  expect_message(
    resumed <- bnmf(
      truth$x,
      prior = bnmf_prior(keywords = list(a = "f1")), family = "negbin", batch = truth$batch,
      device = "cpu", control = exactly(20, checkpoint = path)
    ),
    "Resuming"
  )
  expect_close(resumed$h, stored$fit$h, 1e-4)
})

test_that("findings, profiles and the other results of that version open", {
  more <- readRDS(test_path("fixtures", "more-results-format-2.rds"))
  for (result in more) expect_output(print(result))
  expect_identical(more$summary$components$tokens, unname(stored$fit$tokens))
  expect_equal(log_joint(as.array(more$bld), more$bld$prior), more$bld$log_joint)
  expect_close(predict(more$supervised, truth$x, type = "proportions"), more$supervised$h, 1e-4)
  guided <- bnmf(truth$x, 3, prior = more$prior, family = "negbin", seed = 1)
  expect_identical(colnames(guided$w)[1], "a")
  expect_equal(more$profiles, label_profiles(truth$x, truth$batch, markers = 5))

  skip_if_not_installed("ggrepel")
  expect_setequal(drawn(plot(more$markers))$y, more$markers$z[more$markers$z > 0])
  expect_setequal(drawn(plot(more$effects))$ymax, attr(more$effects, "curves")$day$upper)
})

test_that("shards with a sealed index open", {
  shards <- count_shards(test_path("fixtures", "shards-sealed-format-1"))
  expect_equal(as.matrix(as_counts(shards)), truth$x[, 1:10])
})

test_that("calls that version 0.2.0 left unfinished end as they did there", {
  stopped <- readRDS(test_path("fixtures", "stopped-format-2.rds"))
  calls <- list(
    restarts = list(3, restarts = 3), gibbs = list(3, "gibbs", family = "negbin"), chosen = list()
  )
  for (name in names(calls)) {
    path <- withr::local_tempfile()
    writeBin(stopped[[name]]$bytes, path)
    control <- exactly(12, chains = 2, warmup = 2, draws = 4, thin = 1, checkpoint = path)
    call <- c(list(planted()$x, device = "cpu", threads = 1, control = control), calls[[name]])
    expect_message(resumed <- quietly(do.call(bnmf, call)), "Resuming")
    expect_same_fit(resumed, stopped[[name]]$fit)
  }
})

test_that("attributions of formats 2 and 3 open, and attribute new samples", {
  old <- stored$attribution
  expect_identical(predict(old), old$h)
  expect_identical(dim(credible_intervals(old, "exposures", 0.5)$upper), dim(old$h))
  new <- predict(old, round(fitted(old)), "counts")
  expect_lt(mean(abs(proportions(new, 2) - proportions(old$exposures, 2))), 0.03)

  kept <- readRDS(test_path("fixtures", "attribution-format-3.rds"))
  expect_equal(fitted(kept$fit), kept$fitted)
  expect_equal(credible_intervals(kept$fit, "exposures", 0.5), kept$bounds)
  new <- predict(kept$fit, kept$x, group = kept$fit$group, opportunities = kept$fit$opportunities)
  expect_lt(mean(abs(new - kept$fit$h)), 0.03)
})

test_that("a checkpoint of format 3 resumes, with its own order of the batches", {
  stopped <- readRDS(test_path("fixtures", "stopped-format-3.rds"))
  path <- withr::local_tempfile()
  writeBin(stopped$bytes, path)
  resumed <- suppressMessages(bnmf(
    planted()$x, 3,
    prior = bnmf_prior(w = 0.1, h = 0.25), family = "poisson",
    batch = factor(rep(c("a", "B", "c"), 10), c("B", "a", "c")), device = "cpu", threads = 1,
    control = exactly(12, checkpoint = path)
  ))
  expect_same_fit(resumed, stopped$fit)
  expect_equal(resumed$batch_effects, stopped$fit$batch_effects, tolerance = 1e-4)
})

test_that("results of format 3 open, and give the answers that they gave", {
  later <- readRDS(test_path("fixtures", "results-format-3.rds"))
  x <- later$x
  expect_output(print(later$fit), "chosen.*strength 30")
  expect_output(print(later$fit$selection), "spectrum")
  expect_equal(fitted(later$fit), later$fitted)
  expect_close(bnmf(x, start = later$fit, control = exactly(1))$h, later$fit$h, 0.02)
  again <- suppressMessages(bnmf(x, 2, prior = later$prior, neighbours = later$fit$neighbours))
  expect_identical(again$prior$strength, 30)
  expect_identical(utils::tail(again$choices$what, 2), c("w", "h"))
})
