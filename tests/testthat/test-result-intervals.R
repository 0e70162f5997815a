test_that("batches of very different sizes store the same draws of new samples", {
  truth <- planted_real(phi = 0, batches = 2)
  control <- bnmf_control(chains = 1, warmup = 20, draws = 20, thin = 1)
  fit <- quietly(bnmf(
    truth$x, 3, "gibbs", bnmf_prior(w = 0.1, h = 0.25),
    family = "poisson", batch = truth$batch, seed = 1, control = control
  ))
  new <- c(which(truth$batch == truth$batch[1])[1:20], which(truth$batch != truth$batch[1])[1:2])
  # There is room for all 500 draws of the small batch, but not of the large one.
  about <- list(batch = truth$batch[new])
  sampled <- sample_new(fit, truth$x[, new], "zero", about, "columns", 1, 1, 1e5)
  expect_lt(dim(sampled$draws$h)[3], 500)
  expect_close(rowMeans(sampled$draws$h, dims = 2), fit$h[, new], 0.06)
})
