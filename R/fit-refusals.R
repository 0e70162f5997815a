# What bnmf() refuses, it refuses before the long work: converting a DelayedMatrix, choosing a rank,
# a spectral start. Nor does a refused call leave a checkpoint, which would refuse the mended one.

# Where the rank is yet to be chosen the lowest stands in.
check_call <- function(data, model, plan, start) {
  if (identical(start, "spectral") && is_shards(data$x)) {
    abort("argument", "The spectral {.arg start} needs a matrix in memory.")
  }
  if (is.null(data[["neighbours"]]) && isTRUE(model$prior[["strength"]] > 0)) {
    abort("prior", "The prior has a {.arg strength}, but there are no {.arg neighbours}.")
  }
  if (is.null(model[["rank"]])) check_rank_may_vary(model$prior)
  model <- with_rank(model, model[["rank"]] %||% 1L, data)
  if (plan$method == "gibbs") check_gibbs(data, model, plan$control)
}

check_rank_may_vary <- function(prior) {
  if (length(check_prior(prior)$h) > 1) {
    abort("prior", "The prior's {.arg h} must be one value, since the rank varies.")
  }
}

check_gibbs <- function(data, model, control) {
  if (sum(rep_len(model$prior$w, nrow(data$x))) < 0.05 && count_known(model$known) < model$rank) {
    abort(
      "prior",
      "Gibbs sampling needs a prior {.arg w} that sums to at least 0.05 over the features,",
      "or an empty component underflows. Raise it."
    )
  }
  plan_draws(data, model, control)
}
