# The chains of an attribution: how long they run, where they start, and running them.
#
# A cohort is what one set of chains sees: the counts `x`, the components `w` on those features,
# each component's weight in the `rest` of the features, and any `opportunities` of each sample.

new_cohort <- function(x, w, opportunities = NULL, rest = pmax(1 - colSums(w), 0)) {
  list(x = x, w = w, rest = rest, opportunities = opportunities)
}

cohort_samples <- function(cohort, samples) {
  if (length(samples) == ncol(cohort$x)) return(cohort)
  cohort$x <- cohort$x[, samples, drop = FALSE]
  cohort["opportunities"] <- list(cohort$opportunities[, samples, drop = FALSE])
  cohort
}

cohort_components <- function(cohort, components) {
  new_cohort(
    cohort$x, cohort$w[, components, drop = FALSE], cohort$opportunities, cohort$rest[components]
  )
}

# The settings to try until the chains agree. A few samples mix the most slowly, since a component
# that none has is then seldom offered; they are also the cheapest to run for longer.
chain_lengths <- function(control, cohort) {
  times <- c(1, 4, 16)
  free <- is.null(control[["warmup"]]) && is.null(control[["thin"]])
  times <- times[times == 1 | (free & times * sweep_cost(cohort) < 0.03)]
  lapply(times, function(n) {
    sampling <- list(chains = 2, warmup = 100 * n, draws = 100, thin = 2 * n)
    resolve_control(control, sampling = sampling)
  })
}

# About how many seconds a core takes for one sweep of one chain.
sweep_cost <- function(cohort) {
  3e-9 * ncol(cohort$x) * (ncol(cohort$w) + 12) * (nrow(cohort$w) + 100)
}

# Few components, each with about a seventh of a usual sample.
starting_parameters <- function(cohort, size = 30) {
  totals <- Matrix::colSums(cohort$x)
  usual <- if (any(totals > 0)) mean(log(totals[totals > 0] / mean(colSums(cohort$w)))) else 0
  rank <- ncol(cohort$w)
  list(
    prevalence = rep(stats::plogis(min(-1, log(5 / rank))), rank), mean = rep(usual - 2, rank),
    spread = rep(1.5, rank), adjustment = rep(1, nrow(cohort$w)), size = size
  )
}

# Runs the chains of src/attribution/, whose Plan explains the switches. Gives the fields of its
# Posterior, the `device` and the `control`.
sample_activities <- function(cohort, start, running, control, learn = TRUE, adjust = FALSE,
                              discover = FALSE, cautious = FALSE) {
  arguments <- list(
    x = cohort$x, catalogue = cohort$w, rank = ncol(cohort$w), rest = cohort$rest,
    opportunities = cohort$opportunities, start = start, learn = learn, adjust = adjust,
    discover = discover, cautious = cautious, control = control, seed = running$seed,
    threads = running$threads
  )
  sweeps <- control$warmup + control$draws * control$thin
  lines <- control$chains * as.double(ncol(cohort$x))
  if (max(lines, ncol(cohort$w) * as.double(ncol(cohort$x))) > 2e9) abort_too_many()
  seconds <- sweep_cost(cohort) * sweeps * control$chains / min(running$threads, lines)
  # A GPU gives a warp to each line, and few of them leave it slower than a core.
  result <- on_device(running$device, if (lines > 20 * running$threads) seconds else 0, \(gpu) {
    native("attribute", c(arguments, gpu = gpu), "Sweeps", sweeps)
  })
  c(result, list(control = control))
}

abort_too_many <- function() {
  abort(
    "size", "The samples times the components, or times the chains, may be 2e9 at most.",
    "Divide the samples among several calls."
  )
}

# The first run whose chains agree, or else the longest.
sample_until_mixed <- function(cohort, start, running, ...) {
  filled <- sum(Matrix::colSums(cohort$x) > 0)
  for (control in chain_lengths(running$control, cohort)) {
    sampled <- sample_activities(cohort, start, running, control, ...)
    if (!isFALSE(is_mixed(sample_rhat(sampled), filled))) break
  }
  sampled
}
