# The chains of an attribution: how long they run, where they start, and running them.

# The settings to try until the chains agree. A few samples mix the most slowly, since a component
# that none has is then seldom offered; they are also the cheapest to run for longer.
chain_lengths <- function(control, counts, w) {
  times <- c(1, 4, 16)
  free <- is.null(control[["warmup"]]) && is.null(control[["thin"]])
  times <- times[times == 1 | (free & times * sweep_cost(counts, w) < 0.03)]
  lapply(times, function(n) {
    sampling <- list(chains = 2, warmup = 100 * n, draws = 100, thin = 2 * n)
    resolve_control(control, sampling = sampling)
  })
}

# About how many seconds a core takes for one sweep of one chain.
sweep_cost <- function(counts, w) 3e-9 * ncol(counts) * (ncol(w) + 12) * (nrow(w) + 100)

# Few components, each with about a seventh of a usual sample.
starting_parameters <- function(counts, w, group) {
  totals <- Matrix::colSums(counts)
  logs <- log(totals / mean(colSums(w)))
  of_group <- tapply(logs[totals > 0], (group %||% gl(1, length(totals)))[totals > 0], mean)
  of_group[is.na(of_group)] <- mean(logs[totals > 0])
  cells <- ncol(w) * length(of_group)
  list(
    prevalence = rep(stats::plogis(min(-1, log(5 / ncol(w)))), cells),
    mean = by_column(c(of_group) - 2, ncol(w)), spread = rep(1.5, cells),
    adjustment = rep(1, nrow(w)), size = 30
  )
}

# Runs the chains of src/attribution/. Gives the fields of its Posterior, and the `device`.
sample_activities <- function(counts, w, group, start, running, learn, adjust) {
  control <- running$control
  size <- as.double(c(ncol(w), ncol(counts)))
  if (max(size[1], control$chains) * size[2] > 2e9) {
    abort(
      "size", "The samples times the components, or times the chains, may be 2e9 at most.",
      "Divide the samples among several calls."
    )
  }
  arguments <- list(
    x = counts, catalogue = w, rank = ncol(w), groups = max(nlevels(group), 1L),
    group = as.integer(group %||% gl(1, ncol(counts))) - 1L, start = start, learn = learn,
    adjust = adjust, control = control, seed = running$seed, threads = running$threads
  )
  sweeps <- control$warmup + control$draws * control$thin
  lines <- control$chains * size[2]
  seconds <- sweep_cost(counts, w) * sweeps * control$chains / min(running$threads, lines)
  # A GPU gives a warp to each line, and few of them leave it slower than a core.
  result <- on_device(running$device, if (lines > 20 * running$threads) seconds else 0, \(gpu) {
    native("attribute", c(arguments, gpu = gpu), "Sweeps", sweeps)
  })
  stored <- result$draws
  result$draws <- list(
    h = as_simulated(stored, as.integer(c(prod(size), ncol(stored$size))), list(NULL, NULL)),
    size = stored$size, chains = control$chains
  )
  result
}
