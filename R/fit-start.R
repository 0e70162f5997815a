check_start <- function(start) {
  if (is.null(start) || identical(start, "random") || identical(start, "spectral")) return(start)
  if (!inherits(start, "bnmf_fit")) {
    abort(
      "argument", '{.arg start} must be NULL, "random", "spectral" or a fit, not {describe(start)}.'
    )
  }
  check_fit(start, "start")
}

# The fields of a plan that say how it starts.
plan_start <- function(start, data, model, plan, way, staged) {
  warm <- plan$method %in% c("vb", "em") && !identical(start, "random")
  own <- list(warm_up = if (warm) plan$control$start_sweeps else 0, staged = staged)
  if (is.list(start)) own <- c(own, continued_plan(start, data, model, plan, way))
  if (identical(start, "spectral") && model$rank > count_known(model$known)) {
    own$start <- spectral_margins(data, model, plan$seed, way)
    own$rough_start <- TRUE
  }
  own
}

# Whether random starts should compete with the default one: see point_runs(). Keywords, batches and
# neighbours ask for more than the likelihood that would judge them.
has_rivals <- function(data, model, plan) {
  plain <- is.null(model[["keywords"]]) && model$batches < 2 && is.null(data[["neighbours"]])
  plain && is_small(data) && plan$control$tol > 0 && model$rank > max(count_known(model$known), 1)
}

# The heavier-signed parts of each pair of singular vectors, plus their mean, scaled to the totals.
spectral_margins <- function(data, model, seed, way) {
  known <- count_known(model$known)
  spectrum <- spectrum_of(data, model$rank - known, way$device, way$threads, seed, tol = 1e-2)
  weight <- function(sign) {
    colSums(pmax(sign * spectrum$u, 0)^2) * colSums(pmax(sign * spectrum$v, 0)^2)
  }
  signs <- ifelse(weight(1) >= weight(-1), 1, -1)
  generator <- rng(seed = abs(seed))

  margins <- function(vectors, totals) {
    parts <- pmax(vectors * by_column(signs, nrow(vectors)), 0)
    level <- mean(parts)
    # Components beyond the matrix's own rank must differ, or they would never part.
    spare <- model$rank - known - ncol(parts)
    random <- matrix(2 * level * rng_uniform(generator, nrow(parts) * spare), nrow(parts))
    parts <- cbind(matrix(level, nrow(parts), known), parts, random) + level
    parts * (totals / rowSums(parts))
  }
  list(
    features = margins(spectrum$u, data$feature_totals),
    samples = t(margins(spectrum$v, data$sample_totals))
  )
}
