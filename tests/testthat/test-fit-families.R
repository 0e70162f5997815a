truth <- planted_real(phi = 2, batches = 3)
x <- truth$x
batch <- truth$batch
both <- pinned(x, 3, family = "negbin", batch = batch, seed = 1)

own_phi <- bnmf_prior(trend = FALSE)

compare <- function(x, rank, sweeps, negbin, batch, device, threads = 1) {
  fit <- pinned(
    x, rank,
    prior = own_phi, family = if (negbin) "negbin" else "poisson", batch = batch, start = "random",
    seed = 7, device = device, threads = threads, control = exactly(sweeps)
  )
  twin <- twin_real_fit(x, twin_prior(x, rank), 7, sweeps, negbin, batch)
  same <- apply(fit$w, 2, function(w) which.min(colSums(abs(twin$w - w))))
  expect_close(fit$w, twin$w[, same], 3e-4)
  expect_close(fit$h, twin$h[same, ], 5e-4)
  expect_equal(unname(fit$size), unname(twin$size), tolerance = 3e-4)
  expect_equal(unname(fit$phi), unname(twin$phi), tolerance = 1e-3)
  if (!is.null(batch)) expect_close(fit$batch_effects, twin$g, 1e-3)
}

# The cap on the first sweeps is exact up to 32.
small <- pmin(x, 32)

test_backends("the family and batches follow their twin, alone and together", {
  gaps <- withr::with_seed(1, replace(small, sample(length(x), 300), NA))
  for (counts in list(small, gaps)) {
    for (sweeps in c(1, 2, 9)) {
      compare(counts, 3, sweeps, TRUE, NULL, device)
      compare(counts, 3, sweeps, FALSE, batch, device)
      compare(counts, 3, sweeps, TRUE, batch, device)
    }
  }
  suppressWarnings(compare(small / 2, 3, 4, TRUE, batch, device), "bnmf_warning_fractional")
})

test_backends("every shape of kernel, long lines and threads follow that twin", {
  for (rank in c(1, 11, 17, 32, 40, 70, 130, 257)) {
    compare(small[, 1:12], rank, 3, TRUE, batch[1:12], device)
    compare(small[, 1:12], rank, 2, FALSE, batch[1:12], device)
  }
  wide <- planted_real(300, 700, size = 300, phi = 1, batches = 2)
  compare(pmin(wide$x, 32), 4, 3, TRUE, wide$batch, device, threads = 3)
  # Threads share one array of tables where there are many batches.
  compare(pmin(wide$x, 32), 4, 3, TRUE, factor(rep(1:50, 14)), device, threads = 3)
})

test_that("the expected tables are close to the sum that defines them", {
  for (s in c(1e-3, 0.3, 5, 1e4)) {
    counts <- c(1:6, 30, 1e4)
    expect_equal(twin_tables(counts, s), s * (digamma(s + counts) - digamma(s)), tolerance = 2e-3)
  }
})

test_backends("logLik() is that of dnbinom() or dpois() at the fitted means", backends = devices, {
  gaps <- replace(x, 1:70, NA)
  for (method in c("collapsed", "gibbs")) {
    fit <- function(...) {
      quietly(pinned(gaps, 3, method, ..., seed = 1, device = device, control = short_chains(5)))
    }
    for (found in list(fit(family = "negbin"), fit(family = "negbin", batch = batch))) {
      mean <- fitted(found)
      mass <- stats::dnbinom(gaps, mean / found$phi, mu = mean, log = TRUE)
      expect_equal(found$log_lik, sum(mass, na.rm = TRUE), tolerance = 1e-7)
    }
    found <- fit(batch = batch)
    expect_equal(found$log_lik, twin_log_lik(gaps, fitted(found)), tolerance = 1e-7)
  }
  expect_identical(attr(logLik(both), "df"), 3 * 39 + 3 * 60 + 40 + 2 * 39)
})

test_that("the planted dispersion, batches and proportions come back", {
  big <- planted_real(100, 400, size = 1000, phi = rep(c(0.5, 6), 50), batches = 2)
  fit <- pinned(big$x, 3, prior = own_phi, family = "negbin", batch = big$batch, seed = 1)
  expect_valid_fit(fit, big$x)
  common <- rowSums(big$x) > 2000
  expect_close(tapply(fit$phi[common], rep(1:2, 50)[common], median) / c(0.5, 6), c(1, 1), 0.25)
  ratio <- function(factors) log(factors[common, 1] / factors[common, 2])
  expect_gt(stats::cor(ratio(fit$batch_effects), ratio(big$factors)), 0.98)
  expect_gt(recovered(big, fit), 0.99)
  expect_equal(fit$size, colSums(big$mean), tolerance = 0.05, ignore_attr = TRUE)
  expect_close(fit$dispersion$ratio, 1, 0.2)
})

test_that("a type that only one batch has stays apart", {
  type <- c(rep(1:2, 50), rep(1:3, 30))
  run <- rep(1:2, c(100, 90))
  made <- planted_real(200, batches = 2)
  counts <- withr::with_seed(1, stats::rpois(200 * 190, 500 * made$w[, type] * made$factors[, run]))
  fit <- pinned(matrix(counts, 200), 3, family = "negbin", batch = run, seed = 1)
  expect_identical(sort(c(table(type, max.col(t(fit$h)))))[1:6], integer(6))
  expect_gt(min(apply(fit$h, 2, max)), 0.9)
})

test_that("one huge count spoils a Poisson fit, which names it, and not a negbin one", {
  clean <- planted(60, 40, size = 500)
  counts <- replace(clean$x, 1, 1e6)
  expect_warning(
    spoilt <- pinned(counts, 3, seed = 1), '1,000,000 of feature "f1" in sample "s1"',
    class = "bnmf_warning_dominated"
  )
  expect_warning(
    fit <- pinned(counts, 3, family = "negbin", seed = 1), "f1",
    class = "bnmf_warning_dominated"
  )
  others <- function(fit) recovered(list(h = clean$h[, -1]), list(h = fit$h[, -1]))
  expect_gt(others(fit), 0.92)
  expect_lt(others(spoilt), 0.8)
})

test_that("a fit measures how far the counts vary beyond its family", {
  noisy <- planted_real(300, 500, size = 500, phi = 1)$x
  fit <- pinned(noisy, 3, seed = 1)
  expect_close(fit$dispersion$ratio, sum((noisy - fitted(fit))^2) / sum(fitted(fit)), 0.15)
  expect_output(print(fit), "dispersion +[12].*times Poisson")
  expect_close(pinned(planted(300, 500, size = 500)$x, 3, seed = 1)$dispersion$ratio, 1, 0.05)
})

test_that("what reads a fit knows its family and batches", {
  mean <- fitted(both)
  by_hand <- sapply(1:60, function(j) {
    both$size[j] * proportions(both$w * both$batch_effects[, batch[j]], 2) %*% both$h[, j]
  })
  expect_equal(unname(mean), by_hand)
  expect_equal(fitted(both, 3:2, c(5, 2)), mean[3:2, c(5, 2)])
  expect_equal(residuals(both, x, type = "pearson"), (x - mean) / sqrt(mean * (1 + both$phi)))
  mass <- function(mu) stats::dnbinom(x, mean / both$phi, mu = mu, log = TRUE)
  expect_equal(residuals(both, x, type = "deviance")^2, 2 * (mass(x) - mass(mean)))
  expect_equal(augment(both, x)$.fitted, mean[x > 0])
  expect_equal(log_score(both, x[40:1, ]), sum(x * log(proportions(mean, 2))) / sum(x))
  expect_equal(colSums(predict(both, type = "counts")), colSums(x))
  expect_identical(tidy(both, "phi")$phi, unname(both$phi))
  effects <- tidy(both, "batch_effects")
  expect_identical(effects$effect, both$batch_effects[cbind(effects$feature, paste(effects$batch))])
  shown <- as.list(glance(both)[c("family", "batches")])
  expect_identical(shown, list(family = "negbin", batches = 3L))
  expect_refusal(tidy(pinned(x, 1), "phi"), "argument", "has no")
})

test_backends("simulated counts have the means and the law of their family", backends = devices, {
  drawn <- simplify2array(lapply(simulate(both, 300, seed = 1, device = device), as.matrix))
  expect_identical(dimnames(drawn)[1:2], dimnames(x))
  scores <- (rowMeans(drawn, dims = 2) - fitted(both)) / sqrt(fitted(both) * (1 + both$phi) / 300)
  expect_close(c(mean(scores), stats::sd(scores)), c(0, 1), 0.1)
  for (mean in c(0.7, 30, 5000)) {
    prior <- bnmf_prior(shape = 1e12)
    counts <- simulate_counts(1, 2e4, 1, mean, prior, phi = 3, seed = 1, device = device)$counts
    edges <- unique(c(-1, stats::qnbinom(1:19 / 20, mean / 3, mu = mean), Inf))
    expect_frequencies(
      c(table(cut(as.vector(counts), edges))), diff(stats::pnbinom(edges, mean / 3, mu = mean))
    )
  }
  expect_refusal(simulate_counts(5, 5, 1, phi = c(1, 2)), "argument", "`phi`")
})

test_that("predict() applies a batch's factors, and learns those of a new one", {
  expect_close(predict(both, x, batch = batch), both$h, 0.06)
  expect_equal(colSums(predict(both, x, "counts", batch = batch)), colSums(x))
  shards <- write_shards(x, withr::local_tempdir(), block_size = 300)
  expect_equal(predict(both, shards, batch = batch), predict(both, x, batch = batch))

  big <- planted_real(100, 300, size = 1000, phi = 1, batches = 3)
  old <- big$batch != "c"
  fit <- pinned(big$x[, old], 3, family = "negbin", batch = big$batch[old], seed = 1)
  same <- max.col(stats::cor(t(big$h[, old]), t(fit$h)))
  error <- function(h) mean(abs(h[same, ] - big$h[, !old]))
  expect_message(learned <- predict(fit, big$x[, !old], batch = big$batch[!old]), "Learning")
  expect_lt(error(learned), 0.8 * error(suppressMessages(predict(fit, big$x[, !old]))))
  expect_message(few <- predict(fit, big$x[, 1:9], batch = rep("z", 9)), "fewer\\sthan\\s50")
  expect_equal(few, suppressMessages(predict(fit, big$x[, 1:9])))
  expect_refusal(predict(both, batch = batch), "argument", "`newdata`")
})

test_backends("known components stay on the scale of tokens", backends = devices, {
  phi <- rep(c(0.2, 20), 50)
  big <- planted_real(100, 200, size = 2000, phi = phi)
  known <- structure(big$w, dimnames = list(rownames(big$x), NULL))
  for (method in c("collapsed", "gibbs")) {
    for (columns in list(1:2, 1:3)) {
      fit <- quietly(pinned(
        big$x, 3, method,
        prior = own_phi, known = known[, columns], family = "negbin", seed = 1, device = device,
        control = short_chains(20, 1)
      ))
      expect_equal(fit$w[, columns], known[, columns], ignore_attr = TRUE)
      expect_close(rowMeans(fit$h), rowMeans(big$h), 0.01)
      expect_equal(stats::median(fit$phi[phi > 1 & rowSums(big$x) > 2000]), 20, tolerance = 0.15)
    }
  }
})

test_that("a continued fit inherits its family and batches, and stays where it was", {
  again <- pinned(x[40:1, ], start = both, control = exactly(2))
  expect_identical(again[c("family", "batch")], both[c("family", "batch")])
  expect_close(again$h, both$h, 0.01)
  expect_close(again$batch_effects[40:1, ], both$batch_effects, 0.03)
  plain <- pinned(x, start = both, family = "poisson", batch = NULL)
  expect_null(c(plain$phi, plain$batch))
  expect_refusal(pinned(x, method = "vb", start = both), "argument", '"collapsed"')
  expect_refusal(pinned(x, 2, "em", batch = batch), "argument", "`batch`")
})

test_that("batches are matched by name, combined, and checked", {
  fit <- function(batch) pinned(x, 3, batch = batch, seed = 1, control = exactly(3))
  named <- stats::setNames(paste(batch), colnames(x))
  expect_identical(fit(rev(named)), fit(batch))
  two <- data.frame(a = rep(c("a:b", "a"), 30), b = rep(c("c", "b:c"), each = 30))
  expect_identical(tabulate(fit(two)$batch), rep(15L, 4))
  expect_identical(fit(as.list(two))$h, fit(two)$h)
  expect_refusal(fit(batch[-1]), "argument", "59 values for 60")
  expect_refusal(fit(replace(batch, 4, NA)), "argument", 'NA for 1 sample, such as "s4"')
  expect_refusal(fit(stats::setNames(named, sub("s7$", "t7", names(named)))), "argument", '"t7"')
  expect_refusal(fit(stats::setNames(named, 1:60)), "argument", "No name")
  expect_warning(fit(replace(paste(batch), 1, "z")), '"z"', class = "bnmf_warning_batch")
  huge <- Matrix::sparseMatrix(rep(1, 6e4), 1:6e4, x = 1, dims = c(2e6, 6e4))
  expect_refusal(pinned(huge, 2, batch = 1:6e4), "memory", "60,000 labels")

  skip_if_not_installed("SummarizedExperiment")
  cells <- SummarizedExperiment::SummarizedExperiment(
    list(counts = x),
    colData = data.frame(run = batch)
  )
  expect_identical(pinned(cells, 3, batch = "run", seed = 1, control = exactly(3))$h, fit(batch)$h)
  expect_refusal(pinned(cells, 3, batch = "rum"), "argument", "run")
})
