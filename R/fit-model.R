# A fit is made from four small values:
#   data   the checked counts and their sums, from prepare_large()
#   model  the `prior`, the `known` components, `keywords`, `family`, batches and `rank`
#   plan   the `method`, its `control`, the `seed`, the `restarts`, and how they start
#   way    the device, threads, cluster and checkpoint, from new_way()

# `labels` is each sample's batch, or NULL.
new_model <- function(prior, known, family, labels, data) {
  check_batch_sizes(labels, data)
  list(
    prior = check_prior(prior), known = resolve_known(known, data), family = family,
    labels = labels, batches = nlevels(labels), hold_factors = nlevels(labels) < 2
  )
}

# The counts with each sample's batch, from zero.
with_batches <- function(data, model) {
  if (model$batches > 0) data$batch <- as.integer(model$labels) - 1L
  data
}

# The `method` is one of bnmf(), or a criterion of select_rank().
check_method_has <- function(asked) {
  method <- asked$method
  if (!is.null(asked$neighbours) && method != "collapsed") {
    abort("argument", 'Only {.code method = "collapsed"} can use {.arg neighbours}.')
  }
  lacks <- c(
    if (asked$family == "negbin") 'family = "negbin"', if (!is.null(asked[["batch"]])) "batch",
    if (!is.null(asked$prior[["keywords"]])) "keywords"
  )
  if (method %in% c("vb", "em", "tokens") && length(lacks) > 0) {
    abort(
      "argument", "{.val {method}} cannot be used with {.code {lacks}}.",
      if (method == "tokens") 'Use {.code criterion = "completion"}.',
      if (method != "tokens") 'Use {.code method = "collapsed"}, or {.val gibbs} for intervals.'
    )
  }
}

# The model at one rank, with the defaults of its prior filled in.
with_rank <- function(model, rank, data) {
  known <- count_known(model$known)
  seeded <- count_apart(model) - known
  if (rank < known + seeded) {
    counted <- c(sprintf("%d known components", known), sprintf("%d with keywords", seeded))
    counted <- paste(counted[c(known, seeded) > 0], collapse = " and the ")
    abort("argument", "A rank counts the", counted, "too, so it cannot be {rank}.")
  }
  model$rank <- rank
  prior <- check_prior(model$prior)
  model[c("trend", "default_rate")] <- list(isTRUE(prior[["trend"]]), is.null(prior$rate))
  model$prior <- resolve_prior(model$prior, dim(data$x), rank, data$tokens, known, seeded > 0)
  model
}

new_plan <- function(method, control, data, seed, restarts = 1) {
  list(
    method = method, control = replace(control, "tol", control$tol %||% default_tol(data)),
    default_tol = is.null(control$tol), seed = resolve_seed(seed), restarts = restarts
  )
}

# Large counts resolve faint components, which emerge while few tokens move.
default_tol <- function(data) 1e-3 / sqrt(max(1, data$tokens / non_zeros(data$x) / 4))
