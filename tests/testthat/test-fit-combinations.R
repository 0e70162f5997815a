# Random combinations of a model with a way of computing it give the plain fit in memory, or one of
# the refusals in the help of bnmf(). BNMF_COMBINATIONS and BNMF_FUZZ_SEED give more, or others.
skip_on_cran()
trials <- as.integer(Sys.getenv("BNMF_COMBINATIONS", "24"))
seed <- as.integer(Sys.getenv("BNMF_FUZZ_SEED", "1"))
cluster <- local_cluster(2, environment())

draw_case <- function(trial) {
  withr::local_seed(1000 * seed + trial)
  flip <- function(chance = 0.5) stats::runif(1) < chance
  method <- sample(c(point_methods, "gibbs"), 1, prob = c(3, 1, 1, 3))
  # What is refused comes up seldom.
  rich <- if (method %in% c("vb", "em")) 0.1 else 0.5
  shards <- flip()
  case <- list(
    trial = trial, method = method, family = if (flip(rich)) "negbin" else "poisson",
    batch = flip(rich), missing = flip(if (shards) 0.1 else 0.6), known = sample(c(0, 0, 1, 4), 1),
    restarts = sample(3, 1), shards = shards, streamed = flip(), cluster = flip(),
    checkpoint = sample(c("none", "kept", "resumed"), 1), stop_after = sample(2:12, 1)
  )
  c(case, keywords = case$known < 4 && flip(rich), random_start = flip())
}

is_refused <- function(case) {
  (case$shards && case$missing) ||
    (case$method %in% c("vb", "em") && (case$batch || case$keywords || case$family == "negbin"))
}

# The counts `x`, and fit(x, ...) with the settings of the way.
pose_case <- function(case, sweeps = 20, draws = 10) {
  truth <- planted_real(rank = 4, phi = case$family == "negbin", batches = 3, seed = case$trial)
  withr::local_seed(case$trial)
  x <- truth$x
  x[, sample(ncol(x), 1)] <- 0
  if (case$missing) x[sample(length(x), 100)] <- NA
  # In order, some workers and blocks lack a batch.
  batch <- if (case$batch) (if (case$trial %% 2 == 0) sort else identity)(truth$batch)
  known <- if (case$known > 0) truth$w[, seq_len(case$known), drop = FALSE]
  if (!is.null(known)) rownames(known) <- rownames(x)
  common <- function(k) rownames(x)[order(-truth$w[, k])[1:2]]
  prior <- bnmf_prior(keywords = if (case$keywords) list(one = common(3), other = common(4)))
  start <- if (case$random_start) "random"
  fit <- function(x, ..., device = "cpu", cluster = NULL) {
    control <- exactly(sweeps, chains = 2, warmup = 5, draws = draws, thin = 1, ...)
    suppressMessages(quietly(bnmf(
      x, 4, case$method, prior, known, start, case$restarts,
      family = case$family, batch = batch, seed = case$trial, device = device, threads = 1,
      cluster = cluster, control = control
    )))
  }
  list(x = x, known = known, fit = fit)
}

stored_counts <- function(case, x, frame = parent.frame()) {
  if (!case$shards) return(x)
  write_shards(x, withr::local_tempdir(.local_envir = frame), block_size = 200)
}

fit_its_way <- function(case, posed, device) {
  x <- stored_counts(case, posed$x)
  path <- if (case$checkpoint != "none") withr::local_tempfile()
  fit <- function(...) {
    posed$fit(x, checkpoint = path, block_memory = if (case$streamed) 0, device = device, ...)
  }
  workers <- if (case$cluster) cluster
  if (case$checkpoint == "resumed") {
    # What a cluster began goes on with or without it.
    first <- if (case$trial %% 2 == 0) workers else if (!case$cluster) cluster
    stop_after_checkpoints(case$stop_after, fit(checkpoint_seconds = 0, cluster = first))
  }
  fit(cluster = workers)
}

# The largest difference in each field. Proportions are taken as they are, and the rest relatively.
differences <- function(fit, plain) {
  fields <- c("w", "h", "size", "tokens", "phi", "batch_effects", "scores", "log_lik", "stability")
  vapply(intersect(fields, names(plain)), function(field) {
    max(abs(fit[[field]] - plain[[field]]) / pmax(abs(plain[[field]]), 1))
  }, 0)
}

# How far apart the means of two sampled fits are, in standard deviations of the draws.
in_spreads <- function(fit, plain) {
  learned <- seq_len(ncol(plain$w)) > plain$known
  apart <- list(
    w = (fit$w - plain$w)[, learned, drop = FALSE], h = fit$h - plain$h,
    size = as.array(fit$size - plain$size)
  )
  vapply(names(Filter(length, apart)), function(field) {
    spread <- apply(plain$draws[[field]], seq_along(dim(apart[[field]])), stats::var)
    sqrt(sum(apart[[field]]^2) / sum(spread))
  }, 0)
}

test_backends("each combination gives its plain fit, or is refused", backends = devices, {
  # Shares are floats, good to 6e-8. In 70 cases the sweeps enlarged that to at most 2e-5.
  near <- 1e-4
  parted <- 0
  for (case in lapply(seq_len(trials), draw_case)) {
    posed <- pose_case(case)
    label <- toString(paste(names(case), case))
    if (is_refused(case)) {
      expect_error(
        fit_its_way(case, posed, device), "cannot be used with|Shards cannot hold",
        class = "bnmf_error", label = label
      )
      next
    }
    plain <- posed$fit(posed$x, device = device)
    fit <- fit_its_way(case, posed, device)
    expect_identical(lapply(fit, attributes), lapply(plain, attributes), label = label)
    apart <- differences(fit, plain)
    # Rounding can turn a draw, and the chains then part, but by no more than their own spread.
    if (case$method == "gibbs" && max(abs(fit$draws$h - plain$draws$h)) > near) {
      parted <- parted + 1
      expect_lt(max(in_spreads(fit, plain)), 1, label = label)
      apart <- apart["scores"]
    }
    expect_lt(max(apart), near, label = paste(names(which.max(apart)), "of", label))

    # Both could be wrong alike.
    size <- if (is.null(fit$phi)) Inf else fitted(fit) / fit$phi
    densities <- stats::dnbinom(posed$x, size, mu = pmax(fitted(fit), 1e-18), log = TRUE)
    expect_equal(c(logLik(fit)), sum(densities, na.rm = TRUE), tolerance = 1e-5, label = label)
    if (case$known > 0) expect_close(fit$w[, seq_len(case$known)], posed$known, 1e-12, label)
  }
  # Of 21 pairs of chains, none parted. Wrong draws would part them all.
  expect_lte(parted, trials / 12)
})

test_that("each combination survives being killed at random moments", {
  skip_without_fork()
  skip_if(has_gpu, "A forked child may not follow CUDA.")
  cases <- Filter(Negate(is_refused), lapply(seq_len(trials), draw_case))
  withr::local_seed(seed)
  for (case in cases[seq_len(trials / 6)]) {
    posed <- pose_case(case, sweeps = 30, draws = 25)
    x <- stored_counts(case, posed$x)
    path <- withr::local_tempfile()
    label <- toString(paste(names(case), case))
    # In runs, each of 30 sweeps.
    progress <- function() {
      saved <- if (file.exists(path)) readRDS(path)$progress
      sum(unlist(saved$runs)) + length(saved$snapshot$trace$moved) / 30
    }
    runs <- case$restarts + 2 * (case$method == "gibbs")
    for (moment in sort(stats::runif(3, 0, runs))) {
      kill_during(
        posed$fit(x, checkpoint = path, checkpoint_seconds = 0),
        \() progress() >= moment, stats::runif(1, 0, 0.005)
      )
      expect_gte(progress(), moment, label = label)
    }
    expect_identical(posed$fit(x, checkpoint = path), posed$fit(x), label = label)
  }
})
