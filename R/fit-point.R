# The margins of the best run, with the scores of all.
point_margins <- function(data, model, plan, way, journal = no_journal()) {
  control <- plan$control
  sweeps <- plan$restarts * min(control$max_sweeps, if (control$tol > 0) 150)
  seconds <- sweep_seconds(data$x, model$rank, sweeps, way$threads, plan$restarts)
  total <- if (control$tol == 0) sweeps else NA
  with_workers(data, way, plan$restarts, seconds, function(workers) {
    point_runs(workers, model, plan, journal, total)
  })
}

# The default start merges the cheapest pair each time, so all its runs end much alike. Where the
# counts hold more components than the rank, the best optimum may split one among several others,
# which only chance finds. So half of the runs can be `rivals` that start at random; a lone run has
# one beside it.
point_runs <- function(workers, model, plan, journal, total = NA) {
  runs <- plan$restarts
  make <- function(count, ...) make_runs(workers, "point_fit", model, plan, count, journal, ...)
  if (!isTRUE(plan[["rivals"]])) return(make(runs, total))
  staged <- make(ceiling(runs / 2))
  plan[c("staged", "kept_runs")] <- list(FALSE, if (runs > 1) plan$kept_runs - length(staged$runs))
  random <- make(max(runs %/% 2, 1), name = "rivals")
  merged <- merge_runs("point_fit", staged, random)
  if (runs == 1) merged$scores <- max(merged$scores)
  merged
}

fit_point <- function(data, model, plan, way, journal) {
  plan$kept_runs <- comparable_runs(data, model, plan)
  plan$scored <- plan$restarts > 1 || isTRUE(plan[["rivals"]]) || solver_gives_likelihood(model)
  result <- point_margins(data, model, plan, way, journal)
  model <- after_runs(model, result$scores)
  if (!result$converged && plan$control$tol > 0) {
    warn(
      "convergence", "The fit had not converged after {plan$control$max_sweeps} sweep{?s}.",
      "Continue it with {.code start = fit}, or raise {.arg max_sweeps} in {.fn bnmf_control}.",
      if (journal$kept) "Either needs a new path for the checkpoint."
    )
  }
  result$estimates <- estimates_of(result, data, model, plan$method, way$threads)
  fit <- new_fit(result, data, model, plan, way)
  fit$stability <- stability(fit, result, result$estimates$ordered)
  fit$dispersion <- measure_dispersion(fit, data)
  warn_of_large_counts(fit, data)
  fit
}
