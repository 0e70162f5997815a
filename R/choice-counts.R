# The counts on which choices are made: some of the samples, in memory and in whole numbers.

# Fractions go up or down at random, with the same mean. No choice depends on the fit's seed for it.
whole_counts <- function(x) {
  if (native("census", list(x = x, threads = 1L))$first_fraction == 0) return(x)
  with_values(x, floor(x@x + rng_uniform(rng(seed = 1, device = "cpu"), length(x@x))))
}

# Checked counts of some ascending `samples`, with what else the data have for each.
choice_counts <- function(data, samples, threads, x = gather_samples(data, samples)) {
  own <- prepare_counts(x, "columns", threads, "allow", unobserved = "allow")
  if (own$first_fraction > 0) {
    rounded <- prepare_counts(whole_counts(own$x), "columns", threads)
    own[names(rounded)] <- rounded
  }
  own$batch <- data[["batch"]][samples]
  own$weights <- data[["weights"]][samples]
  if (!is.null(data[["neighbours"]])) own$neighbours <- graph_within(data$neighbours, samples)
  own
}

# Samples with about so many non-zeros, and at least `fewest`.
enough_samples <- function(data, cells, fewest) {
  count <- max(cells * ncol(data$x) / non_zeros(data$x), fewest)
  filled <- which(data$sample_totals > 0)
  if (is.null(data[["neighbours"]]) || count >= length(filled)) {
    return(filled[spaced(length(filled), count)])
  }
  patches(data$neighbours, filled[spaced(length(filled), 20)], count)
}

# The fits of a choice are short, and are not worth a cluster or a checkpoint.
in_process <- function(way, device = way$device) {
  way[c("cluster", "checkpoint", "device")] <- list(NULL, NULL, device)
  way
}

# A solver's state, from the `state` of an earlier one in so many `sweeps`, or else from the default
# start.
trial_state <- function(data, model, plan, way, state = NULL, sweeps = plan$control$max_sweeps) {
  plan[c("restarts", "staged", "start", "scored")] <- list(1, is.null(state), state, FALSE)
  plan$control$max_sweeps <- sweeps
  point_margins(data, model, plan, way)
}

# As much of a fit as its observation model needs.
trial_fit <- function(state, data, model, plan, way) {
  fit <- estimates_of(state, data, model, plan$method, way$threads)
  if (model$batches > 0) {
    fit$batch <- factor(data$batch, seq_len(model$batches) - 1)
    fit$batch_effects <- state$factors
  }
  fit
}
