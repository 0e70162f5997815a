truth <- planted(120, 200, 4, size = 200)
x <- truth$x
old <- bnmf(x[1:100, 1:150], 4, seed = 1)
colnames(old$w) <- rownames(old$h) <- c("d", "b", "a", "c")

test_backends("a fit grows by samples and features, and keeps its components", backends = devices, {
  grown <- bnmf(x[120:1, 200:11], start = old, seed = 1, device = device)
  expect_identical(dimnames(grown$h), list(rownames(old$h), colnames(x)[200:11]))
  expect_gt(min(diag(stats::cor(t(old$h[, 11:150]), t(grown$h[, colnames(x)[11:150]])))), 0.98)
  fresh <- bnmf(x[120:1, 200:11], 4, prior = grown$prior, seed = 1, device = device)
  expect_equal(grown$log_lik, fresh$log_lik, tolerance = 1e-3)
  expect_identical(colnames(bnmf(x[1:100, 1:150], start = old)$w), colnames(old$w))
})

test_that("a higher rank adds a component for what is new", {
  h <- truth$h
  h[4, 1:150] <- 0
  x[] <- withr::with_seed(1, stats::rpois(length(x), truth$w %*% proportions(h, 2) * 200))
  first <- bnmf(x[, 1:150], 3, seed = 1)
  grown <- bnmf(x, 4, start = first, seed = 1)
  expect_identical(colnames(grown$w), paste0("C", 1:4))
  expect_gt(min(diag(stats::cor(grown$w, cbind(first$w, truth$w[, 4])))), 0.98)
  expect_refusal(bnmf(x, 2, start = first), "argument", "rank 3")
})

test_that("a grown fit keeps its family and known components, and needs its batches", {
  made <- planted_real(60, 160, size = 400, phi = 3, batches = 2)
  known <- cbind(given = stats::setNames(made$w[, 1], rownames(made$x)))
  first <- bnmf(
    made$x[, 1:100], 3,
    known = known, family = "negbin", batch = made$batch[1:100], seed = 1
  )
  expect_refusal(bnmf(made$x, start = first), "argument", "Give `batch`")
  shards <- write_shards(made$x, withr::local_tempdir(), block_size = 2000)
  grown <- bnmf(shards, start = first, batch = made$batch, seed = 1)
  expect_identical(list(grown$family, grown$w[, 1]), list("negbin", first$w[, 1]))
  expect_gt(recovered(made, grown), 0.95)
  expect_identical(bnmf(made$x[, 50:1], start = first)$batch, first$batch[50:1])
})

test_that("samples without names must be the same", {
  expect_refusal(bnmf(unname(x[1:100, ]), start = old), "counts", "150 samples.*names")
  expect_refusal(bnmf(x[101:120, ], start = old), "counts", "none of the features")
})

test_that("names never move to other components", {
  known <- cbind(given = stats::setNames(truth$w[1:100, 1], rownames(old$w)))
  expect_message(fit <- bnmf(x[1:100, 1:150], start = old, known = known), "renamed")
  expect_identical(colnames(fit$w), c("given", "C1", "C2", "C3"))
  poor <- pinned(x, 4, start = "random", seed = 1, control = exactly(1))
  poor$w[] <- rowMeans(poor$w)
  poor$h[] <- 0.25
  poor$tokens[] <- mean(poor$tokens)
  colnames(poor$w) <- letters[1:4]
  expect_message(
    fit <- bnmf(x, start = poor, restarts = 9, seed = 2, control = exactly(3)), "names are new"
  )
  expect_identical(colnames(fit$w), paste0("C", 1:4))
})
