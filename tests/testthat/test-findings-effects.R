skip_if_not_installed("estimatr")
trial <- with_treatment(spread = 0.05)
x <- trial$x
data <- trial$data
fit <- bnmf(x, known = trial$w, seed = 1)
effects <- function(formula, replicate = NA, ...) {
  component_effects(fit, x, formula, data, replicate, ...)
}

# Weighted least squares of each sample's frequencies on w.
shares <- stats::lm.wfit(fit$w, proportions(x, 2), 1 / rowMeans(fit$w))$coefficients

test_that("results are those of clubSandwich on all the samples", {
  skip_if_not_installed("clubSandwich")
  cases <- list(
    list(~treated, NA), list(~treated, "donor"), list(~ sex + donor, "donor"),
    list(~ treated * splines::ns(day, 2) + sex, "donor"), list(~ 0 + sex, c("donor", "sex"))
  )
  for (case in cases) {
    found <- effects(case[[1]], case[[2]], level = 0.8)
    found <- found[found$component == "down", ]
    model <- stats::lm(stats::update(case[[1]], share ~ .), cbind(data, share = shares["down", ]))
    cluster <- if (anyNA(case[[2]])) rownames(data) else do.call(paste, data[case[[2]]])
    peer <- clubSandwich::conf_int(model, "CR2", 0.8, cluster = cluster, p_values = TRUE)
    peer <- as.data.frame(peer)[found$term, c("beta", "SE", "CI_L", "CI_U", "p_val")]
    expect_equal(as.matrix(found[3:7]), as.matrix(peer), tolerance = 1e-6, ignore_attr = TRUE)
  }
})

test_that("equal replicates give the t test of their means", {
  kept <- which(sequence(tabulate(data$donor)) <= 20)
  found <- component_effects(
    bnmf(x[, kept], known = trial$w, seed = 1), x[, kept], ~treated, data, "donor"
  )
  means <- tapply(shares["up", kept], data$donor[kept], mean)
  test <- stats::t.test(means[5:8], means[1:4], var.equal = TRUE, conf.level = 0.9)
  expect_equal(c(found$lower[1], found$upper[1], found$p[1]), c(test$conf.int, test$p.value))
})

test_that("the table has a row for each component and term", {
  found <- effects(~ treated + sex)
  expect_named(found, c("component", "term", "estimate", "se", "lower", "upper", "p", "q"))
  expect_identical(found$term, rep(c("treatedTRUE", "sexm"), each = 3))
  expect_equal(found$q[4:6], stats::p.adjust(found$p[4:6], "BH"))
  expect_close(tapply(found$estimate, found$term, sum), c(0, 0), 1e-12)
  expect_equal(effects(~1)$estimate, unname(rowMeans(shares)))
  expect_identical(unique(effects(~ sex + donor, "donor")$term), "sexm")
})

test_that("few tokens do not shrink an effect, and donors that differ do not fake one", {
  results <- vapply(1:30, function(seed) {
    run <- function(trial, ...) {
      fit <- bnmf(trial$x, known = trial$w, seed = 1, control = exactly(1))
      suppressMessages(component_effects(fit, trial$x, ~treated, trial$data, ...))[1, ]
    }
    null <- with_treatment(0, 0.12, seed = seed)
    c(run(with_treatment(tokens = 6, seed = seed))$estimate, run(null, "donor")$p, run(null, NA)$p)
  }, double(3))
  expect_close(mean(results[1, ]), 0.2, 0.02)
  expect_lte(sum(results[2, ] < 0.05), 4)
  expect_gte(sum(results[3, ] < 0.05), 10)
})

test_that("curves solve their equations, and are averaged over the other variables", {
  formula <- ~ treated * splines::bs(day, 4) + sex
  curve <- attr(effects(formula), "curves")$day
  curve <- curve[curve$component == "up" & curve$group == "treated: TRUE", ]
  expect_equal(range(curve$value), range(data$day[data$treated]))
  frame <- stats::model.frame(formula, data)
  z <- stats::model.matrix(formula, frame)
  m <- function(eta) drop(stats::plogis(eta) + 0.005 * eta)
  slope <- function(eta) drop(stats::dlogis(eta) + 0.005)
  b <- double(ncol(z))
  for (step in 1:20) {
    bread <- solve(crossprod(z, z * slope(z %*% b)))
    b <- b + bread %*% crossprod(z, shares["up", ] - m(z %*% b))
  }
  leverage <- rowSums(z %*% bread * z) * slope(z %*% b)
  variance <- crossprod(z %*% bread * (shares["up", ] - m(z %*% b)) / sqrt(1 - leverage))
  new <- expand.grid(day = curve$value, sex = c("f", "m"), treated = c(TRUE, FALSE))
  rows <- stats::model.matrix(stats::terms(frame), new)[1:100, ]
  average <- \(values) rowsum(values * rep(proportions(table(data$sex)), each = 50), c(1:50, 1:50))
  expect_equal(curve$estimate, c(average(m(rows %*% b))), tolerance = 1e-5)
  slopes <- average(rows * slope(rows %*% b))
  expect_equal(curve$se, unname(sqrt(rowSums(slopes %*% variance * slopes))), tolerance = 1e-5)

  data$date <- as.Date("2020-01-01") + round(30 * data$day)
  dated <- attr(component_effects(fit, x, ~ poly(date, 2), data), "curves")$date
  expect_equal(range(dated$value), range(data$date))
  for (formula in c(~ I(day - mean(day)), ~ factor(round(day / 5)), ~ data$day, ~treated)) {
    expect_length(attr(effects(formula), "curves"), 0)
  }
})

test_that("variables come from data, metadata or the caller, by name", {
  expected <- effects(~treated, "donor")
  expect_equal(component_effects(fit, x, ~treated, data[240:1, ], "donor"), expected)
  treated <- rev(stats::setNames(data$treated, rownames(data)))
  expect_equal(component_effects(fit, x, ~treated, replicate = data$donor), expected)
  expect_refusal(component_effects(fit, x, ~treated, data[-1, ]), "argument", "lacks 1")
  shards <- write_shards(x[60:1, ], withr::local_tempdir(), block_size = 2000)
  expect_equal(component_effects(fit, shards, ~treated, data, "donor"), expected)
  skip_if_not_installed("SummarizedExperiment")
  cells <- SummarizedExperiment::SummarizedExperiment(list(counts = x), colData = data[c(1, 2)])
  expect_equal(component_effects(fit, cells, ~treated, replicate = "donor"), expected)
})

test_that("empty samples and NA are left out, and missing cells are not zeros", {
  holed <- replace(x, col(x) == 1, 0)
  data$treated[2] <- data$donor[3] <- NA
  expect_message(found <- component_effects(fit, holed, ~treated, data, "donor"), "out 3 samples")
  rest <- bnmf(x[, -(1:3)], known = trial$w, seed = 1)
  expect_equal(found, component_effects(rest, x[, -(1:3)], ~treated, data, "donor"))

  x[order(-trial$w[, "up"])[1:3], trial$data$treated] <- NA
  holed_fit <- bnmf(x, known = trial$w, seed = 1)
  gapped <- component_effects(holed_fit, x, ~treated, trial$data, NA)
  expect_close(gapped$estimate, effects(~treated)$estimate, 0.015)
})

test_that("a comparison needs two replicates on each side", {
  expect_refusal(effects(~ I(donor == 1), "donor"), "replicates", "fewer than two replicates")
  expect_refusal(effects(~treated, "treated"), "replicates", "fewer than two replicates")
  expect_refusal(effects(~donor, "donor"), "replicates", "fewer than two replicates")
  expect_refusal(effects(~ I(day == max(day))), "replicates", "fewer than two samples")
  expect_refusal(effects(~ I(day > 99)), "replicates", "one value only")
  expect_identical(nrow(effects(~ I(donor %in% 1:2), "donor")), 3L)
})

test_that("formulas that cannot be fitted are refused", {
  expect_refusal(effects(day ~ treated), "argument", "left side")
  expect_refusal(effects(~ treated + (1 | donor)), "argument", "`replicate`")
  expect_refusal(effects(~dose), "argument", "'dose' not found")
  expect_refusal(effects(~ treated + donor), "argument", "follows from the others")
  expect_refusal(effects(~ factor(day) * donor), "argument", "limit is 500")
  expect_refusal(effects(~ I(day / 0)), "argument", "finite")
  expect_refusal(effects(~treated, "mouse"), "argument", "not in `data`")
  twice <- bnmf(x, known = trial$w[, c(1, 1, 2)], seed = 1)
  expect_refusal(component_effects(twice, x, ~treated, data, NA), "fit", "told apart")
})

test_that("shares are constrained least squares on the w of each batch, in either family", {
  truth <- planted_real(phi = rep(c(0.1, 6), 20), batches = 3)
  truth$x[1:4, 5] <- NA
  for (family in c("poisson", "negbin")) {
    fit <- bnmf(truth$x, 3, family = family, batch = truth$batch, seed = 1)
    twin <- vapply(1:60, function(j) {
      seen <- !is.na(truth$x[, j])
      y <- truth$x[seen, j]
      w <- batch_w(fit, truth$batch[j])[seen, ]
      variance <- fit$batch_effects[, truth$batch[j]] * rowMeans(fit$w) * (1 + fit$phi %||% 0)
      lagrange <- rbind(cbind(crossprod(w / variance[seen], w), colSums(w)), c(colSums(w), 0))
      tokens <- solve(lagrange, c(crossprod(w / variance[seen], y), sum(y)))
      tokens[1:3] / sum(y) * sum(w %*% fit$h[, j])
    }, double(3))
    found <- unbiased_shares(fit, fitted_counts(fit, truth$x[40:1, ], "columns", 1), 1)
    expect_equal(found, t(twin), ignore_attr = TRUE)
  }
})

test_that("an effect survives batches that mostly go with the treatment, and shards", {
  trial <- with_treatment(tokens = 400, cells = 100)
  withr::local_seed(1)
  batch <- 1 + xor(trial$data$treated, stats::runif(600) < 0.2)
  # The second batch loses most of what marks the component that rises.
  kept <- cbind(1, ifelse(max.col(trial$w) == 1, 0.3, 1))
  mean <- 400 * kept[, batch] * trial$w %*% (trial$h / crossprod(trial$w, kept)[, batch])
  truth <- diff(tapply(trial$h[1, ], trial$data$treated, mean))
  for (family in c("poisson", "negbin")) {
    trial$x[] <- stats::rnbinom(length(mean), mean / if (family == "negbin") 2 else 1e-9, mu = mean)
    estimate <- function(x, ...) {
      fit <- bnmf(x, known = trial$w, family = family, seed = 1, ...)
      component_effects(fit, x, ~treated, trial$data, "donor")$estimate[1]
    }
    expect_close(estimate(trial$x, batch = batch), truth, 0.02)
    shards <- write_shards(trial$x, withr::local_tempdir(), block_size = 5000)
    expect_close(estimate(shards, batch = batch), truth, 0.02)
  }
})

test_that("a term that is the fit's batch, or is made of its batches, gives a warning", {
  for (batch in data[c("treated", "donor")]) {
    fit <- bnmf(x, 3, batch = batch, seed = 1)
    expect_warning(
      component_effects(fit, x, ~ treated + sex, data, NA), "`treated` is constant",
      class = "bnmf_warning_batch"
    )
    expect_silent(component_effects(fit, x, ~sex, data))
  }
  expect_silent(component_effects(fit, x, ~ sex + donor, data, "donor"))
})

test_that("an attribution has effects and markers, also of a part of its catalogue's features", {
  brief <- bnmf_control(chains = 1, warmup = 30, draws = 30)
  expected <- effects(~treated)$estimate[order(colnames(trial$w))]
  profiles <- label_profiles(round(1e5 * trial$w), colnames(trial$w), markers = 10)
  for (rows in list(rownames(x), rownames(profiles))) {
    some <- x[rows, ]
    attributed <- quietly(attribute_counts(some, profiles, seed = 1, control = brief))
    expect_identical(others_row %in% rownames(attributed$w), length(rows) < 60)
    found <- component_effects(attributed, some, ~treated, data, NA)
    expect_close(found$estimate[order(as.character(found$component))], expected, 0.025)
    expect_setequal(component_markers(attributed, some)$feature, rownames(some))
    expect_true(all(is.finite(component_quality(attributed, some)$coherence)))
  }
})

test_that("curves and bands stay within 0 and 1 where a share falls to nothing", {
  withr::local_seed(1)
  share <- pmax(1 - data$day / 3, 0)
  x[] <- stats::rpois(length(x), 30 * trial$w %*% rbind(share, 1 - share, 0))
  found <- component_effects(bnmf(x, known = trial$w, seed = 1), x, ~ poly(day, 3), data, "donor")
  curves <- attr(found, "curves")$day
  expect_true(all(0 <= curves$lower & curves$lower <= curves$estimate))
  expect_true(all(curves$estimate <= curves$upper & curves$upper <= 1))
  up <- curves[curves$component == "up", ]
  expect_close(up$estimate, pmax(1 - up$value / 3, 0), 0.1)
  gone <- up$upper[up$value > 5 & up$value < 8]
  expect_true(all(gone > 0 & gone < 0.05))
})

test_that("values from outside a shuffled sheet are matched, or refused", {
  expected <- effects(~treated, "donor")
  sheet <- data[withr::with_seed(1, sample(240)), ]
  on_sheet <- function(...) component_effects(fit, x, ..., data = sheet)
  expect_equal(on_sheet(~treated, replicate = sheet$donor), expected)
  expect_equal(on_sheet(~treated, replicate = data$donor), expected)
  expect_equal(on_sheet(~treated, replicate = sheet["donor"]), expected)
  dosed <- sheet$treated
  expect_equal(on_sheet(~dosed, replicate = "donor")$p, expected$p)
  expect_refusal(on_sheet(~treated, replicate = paste(sheet$donor)), "argument", "which order")
  expect_refusal(on_sheet(~ sheet$treated), "argument", "values from `sheet`")
  expect_refusal(component_effects(fit, x, ~ sheet$treated), "argument", "values from `sheet`")
  expect_equal(effects(~ data$treated, "donor")$p, expected$p)
})

test_that("a term that cannot be estimated is NA, and leaves the others as they are", {
  data$party <- c("a", "a", "a", "b", "b", "b", "b", "c")[data$donor]
  expect_message(found <- component_effects(fit, x, ~party, data, "donor"), '"partyc" is NA')
  expect_identical(is.na(found$q), found$term == "partyc")
  rest <- data$party != "c"
  without <- bnmf(x[, rest], known = trial$w, seed = 1)
  expected <- component_effects(without, x[, rest], ~party, data, "donor")
  expect_equal(found[1:3, 3:8], expected[3:8], ignore_attr = TRUE)
  expect_equal(anova(found)$p, expected$p)
  data$sex[data$party == "c"] <- "f"
  expect_message(crossed <- component_effects(fit, x, ~ party * sex, data, NA), "cannot tell it")
  expect_identical(is.na(crossed$se), crossed$term == "partyc:sexm")
  skip_if_not_installed("ggplot2")
  expect_identical(nrow(drawn(plot(found), 3)), 3L)
})

test_that("joint tests are clubSandwich's, whatever the coding of the other terms", {
  skip_if_not_installed("clubSandwich")
  model <- stats::lm(share ~ poly(day, 3) + treated, cbind(data, share = shares["down", ]))
  for (replicate in list(NA, "donor")) {
    cluster <- if (is.na(replicate)) rownames(data) else data$donor
    none <- clubSandwich::constrain_zero(2:4)
    peer <- clubSandwich::Wald_test(model, none, "CR2", cluster = cluster)
    found <- effects(~ poly(day, 3) + treated, replicate)
    tests <- anova(found)
    expect_equal(unlist(tests[2, 3:6]), unlist(peer[c(2, 4:6)]), ignore_attr = TRUE)
    expect_equal(tests$p[4:6], found$p[10:12])
  }
  expect_equal(anova(effects(~ sex * day))$p, anova(effects(~ I(sex == "f") * I(day - 3)))$p)
  expect_equal(anova(effects(~ 0 + sex))$p, effects(~sex)$p)
  expect_identical(nrow(anova(found[found$component == "up", ])), 2L)
})

test_that("samples that were not fitted have the effects that they would have had", {
  old <- seq(1, 240, 2)
  first <- bnmf(x[, old], known = trial$w, family = "poisson", seed = 1)
  second <- bnmf(x[, -old], known = trial$w, family = "poisson", seed = 1)
  on <- function(fit, x, ...) component_effects(fit, x, ~treated, data, "donor", ...)
  expected <- on(second, x[, -old])
  expect_equal(on(first, x[, -old]), expected)
  expect_message(expect_equal(on(first, rbind(more = 3, x[60:1, -old])), expected), "60 of the 61")
  panel <- x[rank(-rowMeans(trial$w)) %% 2 == 0, -old]
  expect_refusal(on(first, panel), "counts", "`x` lacks 30")
  on_panel <- suppressMessages(on(first, panel, absent = "unobserved"))
  expect_close(on_panel$estimate, expected$estimate, 0.04)
  expect_refusal(on(first, x[, -old] * 0.37), "counts", "normalised")
  expect_refusal(on(first, x[, old], batch = data$sex[old]), "argument", "for new samples")

  batched <- bnmf(x, 3, batch = data$sex, seed = 1)
  renamed <- `colnames<-`(x, paste0("new", 1:240))
  sheet <- `rownames<-`(data, NULL)
  found <- component_effects(batched, renamed, ~treated, sheet, NA, batch = data$sex)
  expect_equal(found$estimate, on(batched, x)$estimate)
})
