truth <- planted_cohort()
x <- truth$x
w <- truth$w
fit <- attribute_counts(x, w, seed = 1)
brief <- bnmf_control(chains = 2, warmup = 20, draws = 5, thin = 1)
cosines <- function(a, b) colSums(a * b) / sqrt(colSums(a^2) * colSums(b^2))

test_backends("absent components are exactly zero, whatever the threads", {
  run <- function(threads) attribute_counts(x, w, seed = 2, device = device, threads = threads)
  expect_silent(one <- run(1))
  expect_identical(one$h > 0, truth$h > 0)
  expect_lt(mean(abs(one$h - truth$h)), 0.005)
  expect_identical(replace(run(3), "threads", 1L), one)
  expect_match(one$device, device)
})

test_that("the fields are those of their definitions", {
  expect_identical(class(fit), c("bnmf_attribution", "bnmf_fit"))
  expect_equal(fit$w, w)
  expected <- proportions(fit$adjustment * w, 2) %*% fit$h * rep(fit$size, each = 45)
  expect_equal(fitted(fit), expected)
  expect_equal(colSums(expected), colSums(x))
  expect_equal(fit$exposures, sweep(fit$h, 2, colSums(x), `*`))
  expect_close(fit$exposures, fit$h * crossprod(w, x / (w %*% fit$h)), 2)
  expect_equal(fit$similarity, cosines(x, expected))
  expect_equal(fit$log_lik, sum(stats::dnbinom(x, fit$shape, mu = expected, log = TRUE)))
  expect_equal(residuals(fit, x), x - expected)
  expect_equal(augment(fit, x)$.fitted, expected[x > 0])
  expect_equal(log_score(fit, x), sum(x * log(proportions(expected, 2))) / sum(x), tolerance = 1e-6)
  expect_identical(tidy(fit, "h")$proportion, c(fit$h))
  expect_identical(predict(fit, type = "counts"), fit$exposures)
  expect_output(print(summary(fit)), "attribution.*converged.*rhat")
  expect_identical(dim(simulate(fit, seed = 1)[[1]]), dim(x))
})

test_that("sparse draws give what dense ones would", {
  vague <- attribute_counts(planted_cohort(tokens = 8)$x, w, seed = 1)
  dense <- dense_draws(vague)
  expect_close(colSums(dense), matrix(1, 40, 200), 1e-6)
  expect_equal(unname(vague$probability), rowMeans(dense > 0, dims = 2))
  expect_equal(unname(presence(vague, 0.3)), rowMeans(dense > 0.3, dims = 2))
  bounds <- credible_intervals(vague, level = 0.83)
  expect_identical(dimnames(bounds$lower), dimnames(vague$h))
  expect_equal(unname(bounds$lower), apply(dense, 1:2, stats::quantile, 0.085))
  expect_equal(unname(bounds$upper), apply(dense, 1:2, stats::quantile, 0.915))
  halves <- array(dense, c(7, 40, 50, 4))
  between <- colSums(apply(apply(halves, c(1, 2, 4), mean), 1:2, stats::var))
  within <- colSums(rowMeans(apply(halves, c(1, 2, 4), stats::var), dims = 2)) * 49 / 50
  expect_close(vague$rhat, sqrt(1 + between / (within + 1e-4)), 1e-6)
  expect_true(all(vague$h[vague$probability > 0.5] > 0))
  expect_identical(credible_intervals(fit, "w")$upper, fit$w)
  sizes <- credible_intervals(fit, "size")
  expect_true(all(sizes$lower < fit$size & fit$size < sizes$upper))
  skip_if_not_installed("posterior")
  expect_equal(c(posterior::as_draws(vague)[, , "h[2,3]"]), dense[2, 3, ])
})

test_that("draws are thinned to fit their memory, and the estimates are not", {
  within <- function(bytes) {
    control <- bnmf_control(draw_memory = bytes)
    attribute_counts(x, w, seed = 1, control = control)
  }
  small <- within(9e4)
  expect_identical(small$h, fit$h)
  expect_identical(small$draws$h, fit$draws$h[, seq(1, 200, by = 4)])
  expect_refusal(within(100), "memory", "draw_memory")
})

test_that("a control changes only what it sets", {
  expect_identical(attribute_counts(x, w, seed = 1, control = bnmf_control()), fit)
  three <- attribute_counts(x[, 1:5], w, seed = 1, control = bnmf_control(chains = 3))
  settings <- c(chains = 3, warmup = 100, draws = 100, thin = 2)
  expect_equal(unlist(three$control[names(settings)]), settings)
})

test_that("new samples are attributed under what the cohort taught", {
  group <- rep(c("p", "q"), 20)
  cohort <- attribute_counts(x[, 1:30], w, group[1:30], seed = 1)
  new <- predict(cohort, x[45:1, 31:40])
  expect_identical(new > 0, truth$h[, 31:40] > 0)
  expect_close(predict(cohort, x[, 31:40], group = group[31:40]), new, 0.02)
  expect_equal(colSums(predict(cohort, x[, 31:40], "counts")), colSums(x[, 31:40]))
  expect_identical(presence(cohort, newdata = x[, 31:40]) > 0.5, new > 0)
  expect_true(all(credible_intervals(cohort, newdata = x[, 31])$upper >= new[, 1]))
  grouped <- presence(cohort, newdata = x[, 31:40], group = group[31:40])
  expect_identical(grouped > 0.5, new > 0)
  expect_refusal(credible_intervals(cohort, group = "p"), "argument", "is for `newdata`")
  expect_message(part <- predict(cohort, x[1:30, 31:40], absent = "unobserved"), "unobserved")
  expect_lt(mean(abs(part - truth$h[, 31:40])), 0.01)
  expect_refusal(predict(cohort, x[, 1], group = "r"), "argument", "not a group")
})

test_that("a distorted catalogue is adjusted", {
  factors <- withr::with_seed(1, stats::rlnorm(45, 0, 0.5))
  wrong <- w / factors
  run <- function(...) suppressMessages(attribute_counts(x, wrong, ..., seed = 1))
  expect_warning(adjusted <- run(), "adjustment moves")
  expect_gt(stats::cor(log(adjusted$adjustment), log(factors)), 0.97)
  expect_gt(mean((adjusted$h > 0) == (truth$h > 0)), 0.98)
  plain <- suppressWarnings(run(adjust = FALSE))
  expect_true(all(plain$adjustment == 1))
  expect_gt(mean(adjusted$similarity), mean(plain$similarity) + 0.03)
})

test_that("samples that cannot be rebuilt, and chains that disagree, are reported", {
  x[, "s7"] <- replace(x[, "s7"], which.min(apply(w, 1, max)), 400)
  expect_warning(attribute_counts(x, w, seed = 1), 'cannot rebuild 1 sample.*"s7"')
  expect_silent(attribute_counts(planted_cohort(tokens = 10)$x, w, seed = 1))

  hasty <- bnmf_control(chains = 2, warmup = 0, draws = 6, thin = 1)
  twins <- cbind(w, twin = w[, 1] * c(1.05, 1, 0.95))
  expect_warning(
    attribute_counts(planted_cohort(tokens = 1e4)$x, twins, seed = 1, control = hasty),
    class = "bnmf_warning_convergence"
  )
})

test_backends("odd shapes and sizes give finite results", {
  run <- function(...) {
    result <- suppressMessages(suppressWarnings(
      attribute_counts(..., seed = 1, device = device, control = brief), "bnmf_warning"
    ))
    fields <- c("h", "size", "exposures", "adjustment", "log_lik")
    expect_true(all(is.finite(unlist(result[fields]))))
    expect_close(colSums(result$h), rep(1, ncol(result$h)), 1e-12)
    expect_equal(colSums(result$exposures), result$totals)
    result
  }
  expect_identical(run(x[, 1], w)$h[, 1] > 0, truth$h[, 1] > 0)
  expect_true(all(run(x, w[, 1])$h == 1))
  run(x[1, , drop = FALSE], w[1, , drop = FALSE])
  run(x * 1e-9 * withr::with_seed(1, stats::runif(x)), w)
  expect_lt(mean(abs(run(round(1e10 * w %*% truth$activity), w)$h - truth$h)), 0.02)
  run(x[, 1:3], withr::with_seed(1, dirichlet_columns(45, 70, 0.3)))
  x[, 2] <- 0
  gapped <- run(x, w, c("p", "alone", rep(c("p", "q"), 19)))
  expect_true(all(gapped$probability[, 2] == 0) && is.na(gapped$similarity[2]))
})

test_that("counts that no entry explains do not sway the shares", {
  catalogue <- cbind(a = c(p = 1, q = 0, r = 0), b = c(0, 1, 0))
  counts <- cbind(c(p = 90, q = 10, r = 1000))
  expect_message(
    expect_warning(found <- attribute_counts(counts, catalogue, seed = 1), "cannot rebuild"),
    "1,000 of the counts"
  )
  expect_equal(c(found$exposures), c(990, 110))
})

test_that("a few matching features are refused, whichever side lacks the others", {
  renamed <- `rownames<-`(x, c("f1", "f2", "f3", paste0("other", 4:45)))
  expect_refusal(attribute_counts(renamed, w), "argument", "Only 3 features match.*other4")
  expect_refusal(attribute_counts(x[1:3, ], w), "argument", "rows of zeros")
  expect_refusal(attribute_counts(x, w[1:3, ]), "argument", "Only 3 features match")
  expect_refusal(bnmf(renamed, known = w), "argument", "Only 3 features match")
  expect_error(suppressMessages(predict(fit, renamed)), class = "bnmf_error_counts")
})

test_that("wrong input is refused", {
  expect_refusal(attribute_counts(x), "argument", "`catalogue` is missing")
  expect_refusal(attribute_counts(replace(x, 3, NA), w), "counts", "Missing cells")
  expect_refusal(attribute_counts(0 * x, w), "counts", "is empty")
  expect_refusal(attribute_counts(x, w, 1:3), "argument", "3 values for 40")
  expect_refusal(attribute_counts(x, w, c(NA, 1:39)), "argument", "NA for sample 1")
})
