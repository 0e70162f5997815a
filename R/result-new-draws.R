# Sampling new samples under the draws of a fit.

# The `h`, `size` and `draws` of new samples. `about` has their `batch`, `group` and
# `opportunities`. The draws take `memory` bytes at most.
sample_new <- function(fit, newdata, absent, about, samples_in, seed, threads,
                       memory = 5e8) {
  batch <- about$batch
  if (is_attribution(fit)) {
    if (!is.null(batch)) abort("argument", "An attribution has no batches. Leave out {.arg batch}.")
    return(attribute_new(fit, newdata, absent, samples_in, seed, threads, about))
  }
  given <- setdiff(names(Filter(Negate(is.null), about)), "batch")
  if (length(given) > 0) abort("argument", "{.arg {given[1]}} is for an attribution. Leave it out.")
  way <- new_way("cpu", threads)
  seed <- resolve_seed(seed)
  new <- new_samples(fit, newdata, samples_in, way$threads, absent, fractions = "Round them first.")
  batch <- fitted_batch(fit, batch, newdata, new$given)
  batches <- new_batches(fit, new$given, batch, absent, way)
  # Ten sweeps let a sample forget the last draw of `w`.
  control <- bnmf_control(chains = 1, warmup = 100, draws = 500, thin = 10, draw_memory = memory)
  draws <- by_new_batch(fit, new, batches, function(data, model) {
    # Batches are joined draw by draw, so each stores those that all the samples have room for.
    plan <- c(new_plan("gibbs", control, data, seed), plan_draws(new$data, model, control))
    sample_batch(fit, data, model, plan, way)
  })
  h <- matrix(0, ncol(fit$w), ncol(new$data$x), FALSE, list(colnames(fit$w), colnames(new$data$x)))
  list(h = h, size = colSums(h), totals = new$data$sample_totals, draws = draws)
}

sample_batch <- function(fit, data, model, plan, way) {
  tables <- suppressWarnings(place_batch(fit, data, model, way), "bnmf_warning_convergence")
  control <- plan$control
  plan$start <- list(features = 0 * model$known, samples = tables)
  if (fit$known < model$rank) {
    available <- length(fit$draws$paired)
    used <- spaced(available, control$draws)
    reserve_memory(8 * length(model$known) * length(used))
    seen <- attr(model, "seen")
    plan$known_draws <- vapply(used, function(d) c(seen(w_draw(fit, d))), c(model$known))
  }
  draws <- with_workers(data, way, 1, 0, function(workers) {
    make_runs(workers, "gibbs", model, plan, 1, total = gibbs_sweeps(control))
  })
  h <- draws$h * model$drawn_ratio
  list(h = h / by_column(colSums(h), model$rank), size = draws$size * colSums(h))
}
