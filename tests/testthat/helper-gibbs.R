quietly <- function(code) {
  suppressWarnings(code, classes = c("bnmf_warning_convergence", "bnmf_warning_dispersion"))
}

short_chains <- function(draws = 50, chains = 2, ...) {
  bnmf_control(chains = chains, warmup = 100, draws = draws, thin = 2, ...)
}

# The sampler alone: the last of `sweeps` sweeps of each chain, from the margins list(n, m).
raw_chains <- function(x, prior, margins, chains, sweeps, device, seed = 1, known = NULL) {
  job <- list(
    data = prepare_counts(x, "columns", 1L, unobserved = "allow"), rank = nrow(margins$m),
    prior = prior, known = known, start = list(features = margins$n * 1, samples = margins$m * 1),
    control = list(chains = chains, warmup = sweeps - 1, draws = 1, thin = 1),
    stored_w = 0, stored_h = 0, seed = seed, threads = 2L, gpu = if (device == "cpu") -1L else 0L
  )
  native("gibbs", job)
}

expect_frequencies <- function(observed, probabilities) {
  rare <- probabilities * sum(observed) < 5
  pool <- function(values) c(values[!rare], if (any(rare)) sum(values[rare]))
  expected <- pool(probabilities) * sum(observed)
  statistic <- sum((pool(observed) - expected)^2 / expected)
  testthat::expect_gt(stats::pchisq(statistic, length(expected) - 1, lower.tail = FALSE), 1e-3)
}
