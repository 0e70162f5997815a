component_names <- function(rank) sprintf("C%d", seq_len(rank))

# The first few components in their own order, and then the others by weight.
component_order <- function(tokens, apart) {
  order(pmin(seq_along(tokens), apart + 1), -tokens)
}

# Those that a `start` has `kept` keep their names too.
model_components <- function(model) {
  names <- c(colnames(model$known), model[["keywords"]]$names)
  names <- c(names, model[["kept"]][seq_along(model[["kept"]]) > length(names)])
  free <- component_names(2 * model$rank)
  if (!is.null(model[["kept"]])) free <- setdiff(free, names)
  make.unique(c(names, free)[seq_len(model$rank)])
}

# Builds a fit from a solver's margins, `features` (N) and `samples` (M), or from its
# `estimates` if those have been worked out.
new_fit <- function(result, data, model, plan, way) {
  x <- data$x
  found <- result$estimates %||% estimates_of(result, data, model, plan$method, way$threads)
  prior <- model$prior
  if (length(prior$h) > 1) prior$h <- prior$h[found$ordered]
  trace <- list2DF(c(list(sweep = seq_along(result$trace$moved)), result$trace))
  if (!plan$method %in% c("vb", "em")) trace$objective <- rep(NA_real_, nrow(trace))

  fit <- list(
    w = found$w, h = found$h, size = found$size, tokens = found$tokens, totals = found$totals,
    known = count_known(model$known),
    trace = trace, converged = result$converged, log_lik = result$log_lik, scores = result$scores,
    cells = prod(dim(x)) - sum(data$missing), method = plan$method,
    family = model$family %||% "poisson", prior = prior, default_rate = model$default_rate,
    device = result$device, threads = way$threads, seed = plan$seed,
    format_version = fit_format_version
  )
  fit$repeated <- repeated_names(x)
  fit$phi <- found$phi
  fit$own_phi <- found$own_phi
  if (!is.null(data[["weights"]])) fit$weights <- stats::setNames(data$weights, colnames(x))
  if (!solver_gives_likelihood(model)) fit["log_lik"] <- list(NULL)
  if (!is.null(data[["neighbours"]])) {
    fit$neighbours <- data$neighbours
    fit$neighbourhood <- neighbourhood_of(fit$h, data$neighbours)
  }
  if (!is.null(model$labels)) {
    fit$batch <- model$labels
    fit$batch_effects <- structure(result$factors, dimnames = list(rownames(x), levels(fit$batch)))
  }
  fit$log_lik <- fit_log_lik(fit, data, fit$log_lik)
  if (isFALSE(plan[["scored"]])) fit$scores <- fit$log_lik
  structure(fit, class = "bnmf_fit")
}

# For each row of `x`, the row of the fit's `w`, or NA. Names decide if both have them.
match_features <- function(fit, x, arg) {
  if (!is.null(rownames(x)) && !is.null(rownames(fit$w))) {
    return(match_rows(x, fit, arg, rownames(fit$w)))
  }
  if (nrow(x) != nrow(fit$w)) {
    abort(
      "counts", "{.arg {arg}} has {nrow(x)} feature{?s}, but the fit has {nrow(fit$w)}.",
      if (ncol(x) == nrow(fit$w)) 'Its samples may be in rows: say {.code samples_in = "rows"}.',
      "To match features by name, both need names."
    )
  }
  seq_len(nrow(x))
}

# The same, where `x` must have the fit's samples, and no other features.
match_fitted <- function(fit, x, arg = "x") {
  require_same_columns(fit, x, arg)
  rows <- match_features(fit, x, arg)
  if (anyNA(rows)) {
    abort(
      "counts", "{.arg {arg}} has the feature {describe(rownames(x)[is.na(rows)][1])},",
      "which the fit lacks. Keep only the fit's features."
    )
  }
  require_same_samples(fit, x, rows, arg)
  rows
}
