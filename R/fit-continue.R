# Going on from an earlier fit, whose counts may have gained samples and features.

# The fit, with its `rows` for the features of `x`, which are NA for new ones, and whether it has
# the `same` samples. Those without names must be the same.
match_start <- function(fit, x) {
  fit$rows <- match_features(fit, x, "x")
  named <- !is.null(colnames(x)) && !is.null(colnames(fit$h))
  fit$same <- !named || identical(colnames(x), colnames(fit$h))
  if (all(is.na(fit$rows))) {
    abort(
      "counts", "{.arg x} has none of the features of {.arg start}, such as",
      "{describe(rownames(fit$w)[1])}. Check its names, and {.arg samples_in}."
    )
  }
  if (!named && ncol(x) != ncol(fit$h)) {
    abort(
      "counts", "{.arg x} must have the fit's {ncol(fit$h)} sample{?s}, in the same order.",
      "To go on with other samples, give the samples names in both."
    )
  }
  if (fit$same) require_same_samples(fit, x, fit$rows)
  fit
}

# What the call `asked`, with the fit's own settings for those that it left `open`.
continued_call <- function(asked, open, fit, x, data, resumed) {
  asked$rank <- asked[["rank"]] %||% ncol(fit$w)
  if (asked$rank < ncol(fit$w)) {
    abort(
      "argument", "{.arg start} has rank {ncol(fit$w)}. Give that {.arg rank} or a higher one, or",
      "join components with {.fn merge_components}."
    )
  }
  asked$kept <- as.character(component_labels(fit))
  asked$kept_apart <- fit$known + length(fit$prior[["keywords"]])
  asked["known"] <- list(asked$known %||% if (fit$known > 0) known_part(fit))
  # Another method may need another family than the one that was chosen.
  again <- "family" %in% fit[["choices"]]$what && asked$method != fit$method
  if (open[["family"]] && !again) asked$family <- fit[["family"]] %||% "poisson"
  if (open[["prior"]]) asked$prior <- resumed$defaults$prior %||% continued_prior(fit, asked$rank)
  if (open[["batch"]]) {
    asked[c("batch", "batch_source")] <- list(continued_batch(fit, x, data), fit[["batch_source"]])
  }
  if (open[["neighbours"]] && !is.null(fit[["neighbours"]])) {
    if (!fit$same) abort("argument", "{.arg start} had {.arg neighbours}. Give those of {.arg x}.")
    asked$neighbours <- fit$neighbours
  }
  if (open[["prior"]] && is.null(asked$neighbours)) asked$prior$strength <- NULL
  asked
}

# New features and components take the mean of the others' values.
continued_prior <- function(fit, rank) {
  prior <- check_prior(fit$prior)
  extended <- function(values, at) {
    if (length(values) == 1) values else ifelse(is.na(values[at]), mean(values), values[at])
  }
  prior[c("w", "h")] <- list(extended(prior$w, fit$rows), extended(prior$h, seq_len(rank)))
  if (isTRUE(fit[["default_rate"]])) prior["rate"] <- list(NULL)
  prior
}

continued_batch <- function(fit, x, data) {
  if (is.null(fit[["batch"]]) || fit$same) return(unname(fit[["batch"]]))
  source <- fit[["batch_source"]]
  if (isTRUE(source$in_metadata) && !is.null(sample_metadata(x))) return(source$variables)
  at <- match(colnames(data$x), colnames(fit$h))
  if (anyNA(at)) {
    abort("argument", "{.arg start} had batches. Give {.arg batch} for each sample of {.arg x}.")
  }
  unname(fit$batch[at])
}

# The fields of a plan that go on from the fit. Where something is new, the old components are first
# held, while the samples are placed and any new components find what the old ones cannot explain.
continued_plan <- function(fit, data, model, plan, way) {
  rank <- ncol(fit$w)
  if (fit$same && !anyNA(fit$rows) && model$rank == rank) {
    return(list(start = continued_state(fit, fit$rows, model)))
  }
  alpha <- rep_len(model$prior$w, nrow(data$x))
  w <- fit$w[fit$rows, , drop = FALSE]
  new <- is.na(fit$rows)
  w[new, ] <- outer(alpha[new], 1 / (sum(alpha) + fit$tokens))
  learned <- seq_len(rank) > count_known(model$known)
  model$known <- cbind(model$known, normalise_columns(w[, learned, drop = FALSE]))
  model[c("keywords", "kept")] <- NULL
  model$prior$strength <- 0
  plan$method <- "collapsed"
  way$checkpoint <- NULL
  state <- trial_state(data, model, plan, way, sweeps = if (model$rank > rank) 20 else 8)
  list(start = state, paced = TRUE)
}

# The later runs began at random, so their components are not those of the start.
after_runs <- function(model, scores) {
  if (is.null(model[["kept"]]) || which.max(scores) == 1) return(model)
  inform("A random start did better than {.arg start}, so the components and their names are new.")
  replace(model, "kept", NULL)
}
