# Short runs at ragged sizes, against the CPU. They launch every kernel that uses shared memory, in
# every shape, and few enough times for racecheck.
gpu <- devices[-1]
x <- planted(45, 300, size = 25)$x
x[1, ] <- 1
x[2, 1:3] <- c(90, 4000, 0)

on_both <- function(run) lapply(c(cpu = "cpu", gpu = "cuda"), run)
one_sweep <- function(counts, rank, device, ..., control = exactly(1)) {
  despite_large_cells(quietly(
    pinned(counts, rank, ..., start = "random", seed = 1, device = device, control = control)
  ))
}

test_backends("every shape of kernel fits as the CPU does", backends = gpu, {
  for (rank in c(3, 13, 20, 32, 40, 64, 70, 128, 130, 256, 257)) {
    fits <- on_both(\(device) one_sweep(x[, 1:9], rank, device))
    expect_close(fitted(fits$gpu) / fitted(fits$cpu), matrix(1, 45, 9), 1e-4)
    # A token's logarithm has single precision.
    expect_close(fits$gpu$log_lik, fits$cpu$log_lik, 2e-5 * sum(x[, 1:9]))
  }
})

test_backends("every shape has the families, batches and keywords of the CPU", backends = gpu, {
  prior <- bnmf_prior(keywords = list(a = "f3"))
  control <- exactly(2, chains = 1, warmup = 0, draws = 1, thin = 1)
  for (rank in c(3, 13, 20, 40, 70, 130, 257)) {
    for (family in c("poisson", "negbin")) {
      fit <- function(device, ...) {
        one_sweep(
          x[, 1:9], rank, device, ...,
          prior = prior, family = family, batch = rep_len(1:2, 9), control = control
        )
      }
      fits <- on_both(fit)
      expect_close(fitted(fits$gpu) / fitted(fits$cpu), matrix(1, 45, 9), 1e-3)
      expect_valid_fit(fit(device, "gibbs"), x[, 1:9])
    }
  }
})

test_backends("tokens are drawn as on the CPU, at every width of segment", backends = gpu, {
  # Counts that take one block of words, many, and binomials.
  few <- replace(x[, 4:8], c(2, 50, 100, 101), c(5, 23, 61, 200))
  control <- exactly(1, start_sweeps = 1, chains = 1, warmup = 0, draws = 1, thin = 1)
  for (rank in c(3, 13, 20, 32, 33, 70, 130)) {
    fits <- on_both(\(device) one_sweep(few, rank, device, "gibbs", control = control))
    # Components with as many tokens may come in either order.
    expect_close(fitted(fits$gpu) / fitted(fits$cpu), matrix(1, 45, 5), 1e-3)
  }
})

test_backends("samples that share a warp fit as on the CPU", backends = gpu, {
  many <- replace(x[3:8, 1:37] + 1, 9, NA)
  for (rank in c(3, 20, 130)) {
    for (method in point_methods) {
      fits <- on_both(\(device) one_sweep(many, rank, device, method, control = exactly(2)))
      expect_same_fit(fits$gpu, fits$cpu)
    }
  }
})

test_backends("samples are placed as on the CPU", backends = gpu, {
  new <- cbind(replace(x[, 4:9], 7, NA), 0)
  cases <- list(list(), list(method = "vb"), list(method = "em"), list(family = "negbin"))
  for (case in cases) {
    fit <- quietly(do.call(bnmf, c(list(x[, -(1:3)], 3, seed = 1, device = "cpu"), case)))
    placed <- on_both(\(device) suppressMessages(predict(fit, new, device = device)))
    expect_close(placed$gpu, placed$cpu, 1e-3)
  }
})

test_backends("every shape of kernel decomposes as the CPU does", backends = gpu, {
  control <- exactly(1, start_sweeps = 1, polish = FALSE)
  for (rank in c(3, 13, 20, 40, 70, 130, 257)) {
    for (method in c("ascent", "mult", "add", "appr")) {
      fits <- on_both(function(device) {
        bld(
          x[, 1:9], rank, method,
          restarts = 1, control = control, whole = FALSE, seed = 1, device = device
        )
      })
      expect_equal(fits$gpu$log_joint, fits$cpu$log_joint, tolerance = 1e-3)
    }
    # These sweeps go on until nothing moves, so the counts are small.
    few <- pmin(x[1:12, 1:3], 3)
    whole <- bld(few, rank, restarts = 1, control = control, seed = 1, device = device)
    expect_equal(as.matrix(Reduce(`+`, whole$allocation)), few)
  }
})

test_backends("restarts, missing cells, shards and workers fit as on the CPU", backends = gpu, {
  shards <- write_shards(x, withr::local_tempdir(), block_size = 1500)
  cluster <- local_cluster(2)
  holes <- replace(x, c(5, 50, 2000), NA)
  for (method in c(point_methods, "gibbs")) {
    fit <- function(counts, device, ...) {
      control <- exactly(
        2, start_sweeps = 1, chains = 2, warmup = 1, draws = 1, thin = 1, block_memory = 3e4
      )
      one_sweep(counts, 5, device, method, ..., control = control)
    }
    expect_same_fit(fit(holes, device, restarts = 3), fit(holes, "cpu", restarts = 3))
    expect_same_fit(fit(shards, device), fit(x, "cpu"))
    expect_same_fit(fit(shards, device, cluster = cluster), fit(x, "cpu"))
  }
})

test_backends("the spectrum is that of the CPU", backends = gpu, {
  spectra <- on_both(function(device) count_spectrum(x, 3, seed = 1, device = device))
  expect_close(spectra$gpu$values, spectra$cpu$values, 1e-6)
})

test_backends("supervised components are those of the CPU", backends = gpu, {
  for (layer in c("em", "mirror")) {
    for (rank in c(3, 35)) {
      fits <- on_both(function(device) {
        bnmf_supervised(
          x[, 4:8], factor(c(1, 2, 3, 1, 2)), rank, layer,
          layers = 2, epochs = 1, batch_size = 3, seed = 1, device = device
        )
      })
      expect_close(fits$gpu$h, fits$cpu$h, 1e-3)
    }
  }
})

test_backends("kernel machines are those of the CPU", backends = gpu, {
  few <- x[-2, 1:70]
  label <- factor(max.col(t(few[2:4, ]), "first"))
  for (kernel in c("rbf", "chi2")) {
    values <- on_both(function(device) kernel_matrix(few, x[-2, ], kernel, device = device))
    expect_close(values$gpu, values$cpu, 1e-10)
    decisions <- on_both(function(device) {
      predict(kernel_svm(few, label, kernel, device = device), few, "decision", device = device)
    })
    expect_close(decisions$gpu, decisions$cpu, 0.02)
  }
})

test_backends("attribution starts and moves as on the CPU", backends = gpu, {
  control <- bnmf_control(chains = 2, warmup = 0, draws = 1, thin = 1)
  for (rank in c(3, 33)) {
    cohort <- planted_cohort(45, 70, 3)
    catalogue <- cbind(cohort$w, withr::with_seed(1, dirichlet_columns(45, rank - 3, 0.3)))
    fits <- on_both(function(device) {
      suppressWarnings(attribute_counts(
        cohort$x, catalogue, gl(2, 35),
        seed = 1, device = device, control = control
      ))
    })
    # The draws are the same, so only a decision that rounding turns can set a sample apart.
    expect_gt(mean(colSums(abs(fits$gpu$h - fits$cpu$h)) < 1e-3), 0.9)
    expect_equal(fits$gpu$trace$objective, fits$cpu$trace$objective, tolerance = 1e-3)
    expect_close(fits$gpu$adjustment, fits$cpu$adjustment, 0.02)
  }
})

test_backends("the markers' sums are those of the CPU, in either precision", backends = gpu, {
  for (mean in c(5, 1000)) {
    found <- on_both(long_features(rank = 31, samples = 2700, mean = mean, features = 1))
    expect_equal(found$gpu, found$cpu, tolerance = 5e-3)
  }
})
