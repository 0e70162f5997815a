nearest <- function(truth, w) {
  apply(crossprod(truth, w) / sqrt(outer(colSums(truth^2), colSums(w^2))), 1, max)
}

# Ten topics of unequal weight, in enough samples for a stage.
topics <- withr::with_seed(1, {
  w <- dirichlet_columns(150, 10, 0.05)
  h <- dirichlet_columns(10, 3300, seq(0.03, 0.2, length.out = 10))
  x <- matrix(stats::rpois(150 * 3300, w %*% h * 40), 150)
  list(w = w, x = `dimnames<-`(x, list(paste0("f", 1:150), paste0("s", 1:3300))))
})

test_backends("the default start finds components that a random one fuses", backends = devices, {
  found <- function(start) {
    sum(vapply(1:8, function(seed) {
      fit <- pinned(
        topics$x, 10, start = start, seed = seed, device = device, control = exactly(40)
      )
      all(nearest(topics$w, fit$w) > 0.95)
    }, NA))
  }
  staged <- found(NULL)
  expect_gte(staged, 5)
  expect_gt(staged, found("random") + 1)
})

test_backends("the start alone is close, for every model", backends = devices, {
  truth <- planted_real(40, 3300, 3, phi = 1, batches = 2)
  known <- structure(truth$w[, 1, drop = FALSE], dimnames = list(rownames(truth$x), "K"))
  cases <- list(
    list(), list(family = "negbin"), list(known = known), list(family = "negbin", known = known),
    list(x = replace(truth$x, seq(1, 132000, 23), NA), family = "negbin")
  )
  for (case in cases) {
    call <- list(
      x = truth$x, rank = 3, batch = truth$batch, seed = 1, device = device, control = exactly(1)
    )
    fit <- do.call(bnmf, utils::modifyList(call, case))
    expect_identical(nrow(fit$trace), 1L)
    expect_gt(recovered(truth, fit), 0.95)
  }
})

test_backends("bold steps settle, on a fixed point of plain ones", backends = devices, {
  truth <- planted_real(40, 300, 3, phi = 1, batches = 2)
  cases <- list(
    list(), list(prior = bnmf_prior(w = 1e-3, h = 1e-3)), list(x = truth$x * 1e4),
    list(x = replace(truth$x, seq(1, 12000, 3), NA)), list(family = "negbin", batch = truth$batch)
  )
  for (case in cases) {
    call <- utils::modifyList(list(x = truth$x, rank = 3, seed = 1, device = device), case)
    fit <- do.call(bnmf, c(call, list(control = bnmf_control(tol = 1e-5))))
    expect_true(fit$converged)
    expect_lt(fit$trace$moved[nrow(fit$trace)], 1e-5)
    more <- do.call(bnmf, c(call, list(start = fit, control = exactly(5, momentum = FALSE))))
    expect_close(more$h, fit$h, 2e-3)
  }
})

test_backends("spare components settle beside the factors of batches", backends = devices, {
  truth <- planted_real(60, 300, 3, phi = 1, batches = 2)
  control <- bnmf_control(max_sweeps = 400)
  for (seed in 1:3) {
    fit <- pinned(truth$x, 10, batch = truth$batch, seed = seed, device = device, control = control)
    expect_true(fit$converged)
  }
})

test_that("sorted samples and a rare type are found", {
  withr::local_seed(1)
  w <- dirichlet_columns(100, 4, 0.3)
  x <- matrix(stats::rpois(4e5, w[, rep(1:4, c(1320, 1320, 1320, 40))] * 100), 100)
  for (seed in 1:3) expect_gt(min(nearest(w, pinned(x, 4, seed = seed)$w)), 0.95)
})

test_that("shards and workers start as memory does, even where one has no sample of a stage", {
  truth <- planted_real(30, 3400, 2, phi = 1, batches = 2)
  gaps <- replace(truth$x, c(5, 40, 20990), NA)
  folder <- withr::local_tempdir()
  write_shards(truth$x[, -3400], folder)
  shards <- write_shards(truth$x[, 3400, drop = FALSE], folder, append = TRUE)
  cluster <- local_cluster(2)
  for (family in c("poisson", "negbin")) {
    fit <- function(x, ...) {
      pinned(x, 2, family = family, batch = truth$batch, seed = 3, control = exactly(5), ...)$h
    }
    plain <- fit(truth$x)
    expect_close(fit(shards), plain, 1e-4)
    expect_close(fit(shards, cluster = cluster), plain, 1e-4)
    expect_close(fit(gaps, cluster = cluster), fit(gaps), 1e-4)
  }
})

test_backends("members and streamed blocks start as on the CPU", backends = devices[-1], {
  x <- planted(30, 3400, 3, size = 150)$x
  shards <- write_shards(x, withr::local_tempdir(), block_size = 2e4)
  fit <- function(x, ...) pinned(x, 3, seed = 1, control = exactly(3, block_memory = 5e5), ...)
  expect_close(fit(shards, device = device)$h, fit(x, device = "cpu")$h, 1e-3)
  expect_equal(
    fit(x, restarts = 3, device = device)$scores, fit(x, restarts = 3, device = "cpu")$scores,
    tolerance = 1e-5
  )
})

test_that("threads that share the merging of many features start as one does", {
  truth <- planted(50001, 30, 3, size = 2e4)
  start <- \(n) pinned(truth$x, 3, seed = 1, device = "cpu", threads = n, control = exactly(1))
  fit <- start(2)
  expect_close(fit$h, start(1)$h, 1e-3)
  expect_gt(min(apply(cor(truth$w, fit$w), 1, max)), 0.9)
})

test_that("the heaviest components get the largest priors", {
  truth <- planted(40, 200, 3)
  x <- matrix(round(truth$w %*% (truth$h * c(900, 300, 100))), 40)
  fit <- pinned(x, 3, prior = bnmf_prior(h = c(0.1, 2, 0.5)), seed = 1)
  expect_identical(fit$prior$h, c(2, 0.5, 0.1))
})

test_that("a released checkpoint resumes with its stored rank, and with random starts", {
  y <- planted(60, 200, 4, size = 80)$x
  resume <- function(name, ...) {
    stored <- readRDS(test_path("fixtures", paste0(name, "-format-1.rds")))
    path <- withr::local_tempfile()
    saveRDS(stored$checkpoint, path)
    control <- exactly(20, checkpoint = path)
    expect_message(fit <- pinned(y, ..., device = "cpu", threads = 1, control = control), "Resum")
    expect_same_fit(fit, stored$fit)
  }
  resume("chosen-rank")
  resume("restarts", rank = 4, restarts = 3)
})

test_that("a component that other runs fuse with a second is still fairly stable", {
  parts <- 1000 * diag(4)[rep(1:4, each = 10), ] + 1
  fused <- cbind(parts[, 1] + parts[, 2], parts[, 3], parts[, 4] / 2, parts[, 4] / 2)
  result <- list(features = parts, runs = list(parts, parts, fused), scores = c(2, 1, 0))
  found <- stability(list(w = parts), result, 1:4)
  expect_true(all(found[1:2] > 0.7 & found[1:2] < 0.9))
  expect_close(found[3:4], c(1, 1), 1e-9)
})
