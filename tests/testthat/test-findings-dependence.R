skip_if_not_installed("estimatr")

test_that("the coarsest grouping that is nested and followed becomes the replicate", {
  trial <- with_treatment(0, 0.15, seed = 2)
  fit <- bnmf(trial$x, known = trial$w, seed = 1)
  data <- transform(trial$data, well = paste(donor, sex), donor = as.integer(donor), arm = treated)
  effects <- function(...) component_effects(fit, trial$x, ..., data = data)
  expect_message(found <- effects(~treated), "8 values of donor", class = "bnmf_message")
  expect_equal(found, effects(~treated, replicate = "donor"))
  expect_lt(expect_silent(effects(~treated, replicate = NA))$se[1], found$se[1] / 1.5)
  data$well <- NULL
  expect_silent(effects(~sex))
  alike <- with_treatment()
  expect_silent(component_effects(bnmf(alike$x, 3, seed = 1), alike$x, ~treated, alike$data))
})

test_that("donors that had both treatments are found if they answer differently", {
  trial <- with_treatment(0, 0.15, seed = 2)
  fit <- bnmf(trial$x, known = trial$w, seed = 1)
  data <- transform(trial$data, donor = factor(as.integer(donor) %% 4))
  effects <- function(...) component_effects(fit, trial$x, ..., data = data)
  for (formula in c(~treated, ~ treated + donor)) {
    expect_message(found <- effects(formula), "4 values of donor")
    expect_equal(found, effects(formula, replicate = "donor"))
  }
  expect_silent(effects(~ sex + donor))
  names(data)[1] <- "cell_type"
  expect_silent(effects(~treated))
})

test_that("a series' likelihood and variance are those of its dense covariance", {
  withr::local_seed(1)
  design <- list(time = round(stats::runif(30, 0, 20)), replicate = rep(c(5, 2), 15))
  q <- qr.Q(qr(cbind(1, stats::rnorm(30))))
  y <- stats::lm.fit(q, stats::rnorm(30))$residuals
  points <- series_points(design$time, design$replicate, q, cbind(y))
  # The last point has the longest range, and a signal of 100.
  range <- max(tapply(design$time, design$replicate, \(time) diff(range(time))))
  within <- 100 * exp(-abs(outer(design$time, design$time, "-")) / range)
  v <- diag(30) + within * outer(design$replicate, design$replicate, "==")
  white <- backsolve(chol(v), cbind(y, q), transpose = TRUE)
  left <- sum(stats::lm.fit(white[, -1], white[, 1])$residuals^2)
  last <- points[[length(points)]]
  expect_equal(c(last$likelihood), -log(det(v) * det(crossprod(white[, -1])) * left^28) / 2,
               ignore_attr = TRUE)
  expect_equal(unname(last$shape), t(q) %*% v %*% q / sum(diag(v - tcrossprod(q) %*% v)))
  left <- v - tcrossprod(q) %*% v
  expect_equal(last$freedom, sum(diag(left))^2 / sum(left * t(left)))
})

test_that("shares that wander have no trend, and a real step is found", {
  withr::local_seed(1)
  day <- sort(sample(120, 80))
  y <- replicate(200, stats::arima.sim(list(ar = 0.8), 120)[day])
  rejected <- function(design, term, y) {
    regression <- regress(design, qr.Q(qr(cbind(1, term))), y)
    mean(test_contrasts(regression, cbind(0:1), 0.9)$p < 0.05)
  }
  expect_lte(rejected(list(time = day), day, y), 0.08)
  expect_gt(mean(apply(y, 2, \(one) stats::cor.test(one, day)$p.value) < 0.05), 0.3)
  expect_gt(rejected(list(time = day), day %% 40 < 20, y + 3 * (day %% 40 < 20)), 0.8)
})

test_that("a series and its subjects are found where the call names neither", {
  withr::local_seed(1)
  data <- expand.grid(visit = as.Date("2020-01-01") + 1:40, subject = c("a", "b", "c"))
  data$dose <- c(replicate(3, stats::arima.sim(list(ar = 0.8), 40)))
  share <- stats::plogis(0.3 * c(replicate(3, stats::arima.sim(list(ar = 0.9), 40))) + 0:119 %/% 40)
  w <- dirichlet_columns(30, 2, 0.3)
  rownames(w) <- paste0("f", 1:30)
  x <- w %*% rbind(share, 1 - share) * 2000
  x[] <- stats::rpois(3600, x)
  fit <- bnmf(x, known = w, seed = 1)
  effects <- function(...) component_effects(fit, x, ..., data = data)
  given <- expect_silent(effects(~dose, replicate = "subject", time = "visit"))
  expect_message(expect_message(found <- effects(~dose), "along visit"), "3 values of subject")
  expect_equal(found, given)
  independent <- expect_silent(effects(~ dose + subject, replicate = NA))
  expect_equal(given$estimate, independent$estimate[1:2])
  expect_gt(given$se[1], 1.3 * independent$se[1])
  expect_refusal(effects(~dose, replicate = NA, time = "visit"), "argument", "not independent")
  expect_refusal(effects(~dose, time = "subject"), "argument", "number or a date")
  data$arm <- as.integer(data$subject)
  expect_message(between <- effects(~arm, replicate = "subject", time = "visit"), "3 replicates")
  expect_equal(between, effects(~arm, replicate = "subject"))
})
