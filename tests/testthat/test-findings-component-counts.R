# Four donors. In the last two, the first five features are three times as common in component "a".
with_response <- function() {
  withr::local_seed(1)
  w <- dirichlet_columns(60, 3, 0.5)
  w[1:5, ] <- 1 / 200
  dimnames(w) <- list(paste0("f", 1:60), c("a", "b", "c"))
  h <- dirichlet_columns(3, 240, 0.5)
  x <- cbind(w %*% h[, 1:120], replace(w, 1:5, 3 / 200) %*% h[, 121:240]) * 2000
  x[] <- stats::rpois(length(x), x)
  list(x = x, w = w, donor = gl(4, 60))
}
trial <- with_response()
x <- trial$x
rise <- function(part) {
  sum(part[1:5, 3:4]) / sum(part[, 3:4]) / (sum(part[1:5, 1:2]) / sum(part[, 1:2]))
}

test_that("a change is put in the component that has it, also in features that were not fitted", {
  for (rows in list(1:60, 6:60)) {
    fit <- bnmf(x[rows, ], known = trial$w[rows, ], seed = 1)
    parts <- component_counts(fit, x, trial$donor)
    expect_close(vapply(parts, rise, 0), c(a = 3 / 1.05, b = 1, c = 1), 0.2)
    expect_equal(as.matrix(Reduce(`+`, parts)), t(rowsum(t(x), trial$donor)))
    expect_equal(as.matrix(Reduce(`+`, component_counts(fit, x))), x)
  }
})

test_that("groups' counts agree with their twin, with batches and missing cells, and on shards", {
  truth <- planted_real(phi = rep(c(0.1, 6), 20), batches = 3)
  group <- rep(c("u", "v"), each = 30)
  holed <- replace(truth$x, cbind(1:4, c(5, 5, 40, 41)), NA)
  fit <- bnmf(holed, 3, family = "negbin", batch = truth$batch, seed = 1)
  factors <- fit$batch_effects[, fit$batch] * !is.na(holed)
  theta <- fit$h / crossprod(fit$w, fit$batch_effects)[, fit$batch]
  theta <- t(t(theta) * colSums(holed, TRUE) / colSums(factors * fit$w %*% theta))[, 31:60]
  w <- fit$w
  for (step in 1:50) {
    shared <- w * (replace(holed, is.na(holed), 0)[, 31:60] / (w %*% theta)) %*% t(theta)
    w <- (shared + 40 * fit$w) / (factors[, 31:60] %*% t(theta) + 40)
  }
  parts <- component_counts(fit, holed, group, threads = 2)
  expect_equal(vapply(parts, \(part) part[, "v"], double(40)), shared)
  shards <- write_shards(truth$x, withr::local_tempdir(), block_size = 500)
  for (by in list(group, NULL)) {
    expect_equal(component_counts(fit, shards, by), component_counts(fit, truth$x, by))
  }
})

test_that("without groups each count is shared by the fit, and an attribution's by its exposures", {
  fit <- bnmf(x, known = trial$w, seed = 1)
  chances <- as.matrix(component_counts(fit, x)$b) / x
  expect_equal(chances[x > 0], (outer(fit$w[, "b"], fit$h["b", ]) / fit$w %*% fit$h)[x > 0])
  brief <- bnmf_control(chains = 1, warmup = 30, draws = 30)
  attributed <- quietly(attribute_counts(x[, 1:30], trial$w, seed = 1, control = brief))
  w <- proportions(attributed$w * attributed$adjustment, 2)
  expected <- outer(w[, "b"], attributed$exposures["b", ]) / w %*% attributed$exposures * x[, 1:30]
  expect_equal(as.matrix(component_counts(attributed, x[, 1:30])$b), expected)
  expect_refusal(component_counts(fit, x, replace(trial$donor, 1, NA)), "argument", "`by` is NA")
})
