# The margins of the best run, with the scores of all.
point_margins <- function(data, model, plan, way, journal = no_journal()) {
  control <- plan$control
  sweeps <- plan$restarts * min(control$max_sweeps, if (control$tol > 0) 150)
  seconds <- sweep_seconds(data$x, model$rank, sweeps, way$threads, plan$restarts)
  total <- if (control$tol == 0) sweeps else NA
  with_workers(data, way, plan$restarts, seconds, function(workers) {
    make_runs(workers, "point_fit", model, plan, plan$restarts, journal, total)
  })
}

fit_point <- function(data, model, plan, way, journal) {
  plan$kept_runs <- comparable_runs(data, model, plan)
  result <- point_margins(data, model, plan, way, journal)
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
