# The trend alone would make a noisy feature's intervals too narrow, so it only centres the prior of
# each feature's log(c), which has this standard deviation.
spread_about_trend <- 1

fit_gibbs <- function(data, model, plan, way, journal) {
  control <- plan$control
  stored <- plan_draws(data, model, control)
  sweeps <- gibbs_sweeps(control)
  seconds <- sweep_seconds(data$x, model$rank, 4 * sweeps, way$threads, control$chains)
  result <- with_workers(data, way, max(plan$restarts, control$chains), seconds, function(workers) {
    first <- replace(plan, "method", "collapsed")
    first$kept_runs <- comparable_runs(data, model, plan)
    start <- point_runs(workers, model, first, journal)
    plan$start <- replace(start, "runs", NULL)
    if (model$trend && length(start[["clumps"]]) > 0 && is.null(model$prior[["clumping"]])) {
      plan$start$centres <- log(start$clumps)
      model$prior$clumping <- c(0, spread_about_trend)
    }
    plan <- c(plan, stored)
    chains <- make_runs(workers, "gibbs", model, plan, control$chains, journal, sweeps)
    c(chains, list(start = start))
  })

  model <- after_runs(model, result$start$scores)
  pooled <- pool_chains(result, model)
  pooled <- c(pooled, result[c("trace", "device")], list(scores = result$start$scores))
  pooled$factors <- result$start[["factors"]]
  pooled$estimates <- estimates_of(pooled, data, model, "gibbs", way$threads)
  fit <- new_fit(pooled, data, model, plan, way)
  ordered <- pooled$estimates$ordered
  fit$stability <- stability(fit, result$start, ordered)
  fit$draws <- collect_draws(result, lapply(pooled$matches, `[`, ordered), stored, fit)
  fit$diagnostics <- diagnose(fit$draws)
  fit$converged <- check_agreement(fit$diagnostics)
  fit$dispersion <- measure_dispersion(fit, data)
  warn_of_dispersion(fit)
  warn_of_large_counts(fit, data)
  fit
}

gibbs_sweeps <- function(control) control$chains * (control$warmup + control$draws * control$thin)

# Which draws of each chain to store, from zero. `h` comes first, but leaves `w` up to half the
# budget. Each stored `w` has its `h`.
plan_draws <- function(data, model, control) {
  size <- as.double(dim(data$x))
  learned <- model$rank - count_known(model$known)
  bytes <- 8 * control$chains * c(w = size[1] * learned, h = size[2] * (model$rank + 1))
  budget <- control$draw_memory
  for_w <- min(control$draws * bytes[["w"]], max(budget / 2, bytes[["w"]]))
  h <- min(control$draws, (budget - for_w) %/% bytes[["h"]])
  if (h < 1) {
    abort(
      "memory", "One draw from each chain takes {big_number(sum(bytes))} bytes.",
      "Raise {.arg draw_memory} in {.fn bnmf_control}, or use fewer {.arg chains}."
    )
  }
  w <- if (learned > 0) min(h, (budget - h * bytes[["h"]]) %/% bytes[["w"]]) else h
  # Joining the chains of several workers takes a copy, and so do their means.
  reserve_memory(2 * sum(c(w, h) * bytes) + 2 * sum(bytes))
  spaced <- function(from, count) ceiling(seq_len(count) * from / count)
  stored_h <- spaced(control$draws, h) - 1
  list(stored_w = stored_h[spaced(h, w)], stored_h = stored_h)
}

# The mean margins and estimates of all chains, once each has been matched to the start.
pool_chains <- function(result, model) {
  totals <- rowSums(result$start$features)
  start <- departures(result$start$features, totals)
  matches <- lapply(result$means, function(chain) {
    pair_components(start, departures(chain$features, totals), component_kinds(model))
  })
  average <- function(field, take) {
    Reduce(`+`, Map(\(chain, match) take(chain[[field]], match), result$means, matches)) /
      length(matches)
  }
  columns <- function(values, match) values[, match, drop = FALSE]
  rows <- function(values, match) values[match, , drop = FALSE]
  same <- function(values, match) values
  list(
    features = average("features", columns), samples = average("samples", rows),
    mean_w = average("w", columns), mean_h = average("h", rows),
    phi = average("phi", same), size = average("size", same), matches = matches
  )
}

# The stored draws, with each chain's components in the fit's order. Those of `result` are reordered
# where they are.
collect_draws <- function(result, orders, stored, fit) {
  reorder <- function(draws, orders, run) {
    if (length(draws) > 0) native("reorder_draws", list(draws = draws, orders = orders, run = run))
  }
  places <- matrix(as.integer(unlist(orders) - 1), ncol = length(orders))
  learned <- places[seq_len(nrow(places)) > fit$known, , drop = FALSE] - as.integer(fit$known)
  reorder(result$w, learned, nrow(result$w))
  reorder(result$h, places, 1)
  of_chain <- function(chain, each) (chain - 1) * length(each) + seq_along(each)
  paired <- lapply(seq_along(orders), function(chain) {
    of_chain(chain, stored$stored_h)[match(stored$stored_w, stored$stored_h)]
  })
  c(result[c("w", "h")], list(size = result$size, chains = length(orders), paired = unlist(paired)))
}

# The d-th stored `w`, with the known components.
w_draw <- function(fit, d) {
  cbind(known_part(fit), matrix(fit$draws$w[, , d], nrow(fit$w)))
}

# The fit with its estimates replaced by that draw.
one_draw <- function(fit, d) {
  paired <- fit$draws$paired[d]
  h <- matrix(fit$draws$h[, , paired], ncol(fit$w))
  replace(fit, c("w", "h", "size"), list(w_draw(fit, d), h, fit$draws$size[, paired]))
}
