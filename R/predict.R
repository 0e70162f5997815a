#' The components of samples
#'
#' New samples are fitted on the CPU with the components held fixed, each on its own, so a sample's
#' result does not depend on the others. For the fitted samples this comes close to `h`, but not
#' exactly.
#'
#' @param object A `bnmf_fit`.
#' @param newdata Counts as for [bnmf()], a vector for one sample, or `NULL` for the fitted samples.
#'   Features are matched by name if both sides have names. One that `newdata` lacks counts as zero,
#'   and one that the fit lacks is left out, with a message.
#' @param type `"proportions"`, or the `"counts"` that fall to each component.
#' @inheritParams common-arguments
#' @return A matrix of components by samples.
#' @examples
#' fit <- bnmf(austen$counts[, -(1:2)], rank = 6, seed = 1)
#' round(predict(fit, austen$counts[, 1:2]), 2)
#' @export
predict.bnmf_fit <- function(object, newdata = NULL, type = c("proportions", "counts"), ...,
                             samples_in = c("columns", "rows"), threads = NULL) {
  check_dots_empty(...)
  check_fit(object, "object")
  type <- check_choice(type)
  if (is.null(newdata)) return(if (type == "counts") sample_margins(object) else object$h)

  threads <- resolve_threads(threads)
  margins <- fold_in(object, new_samples(object, newdata, samples_in, threads), threads)
  if (type == "counts") return(margins)
  normalise_columns(margins + smoothing(object$method, object$prior)$h)
}

# Checked counts of the features that the fit knows, with the matching rows of its `w`.
new_samples <- function(fit, newdata, samples_in, threads) {
  if (is.numeric(newdata) && length(dim(newdata)) < 2) {
    newdata <- matrix(newdata, dimnames = list(names(newdata), NULL))
    samples_in <- "columns"
  }
  data <- prepare_counts(newdata, samples_in, threads, arg = "newdata")
  rows <- match_features(fit, data$x, "newdata")
  known <- !is.na(rows)
  if (!any(known)) {
    abort(
      "counts", "{.arg newdata} has none of the fit's features, such as",
      "{describe(rownames(fit$w)[1])}. Check its names, and {.arg samples_in}."
    )
  }
  if (!all(known)) {
    inform(
      "The fit lacks {sum(!known)} of the {length(known)} features of {.arg newdata}, with",
      "{signif(100 * sum(data$feature_totals[!known]) / max(data$tokens, 1e-300), 2)}%",
      "of its counts. They were left out."
    )
    data <- suppressWarnings(prepare_counts(data$x[known, , drop = FALSE], "columns", threads))
  }
  list(data = data, known = fit$w[rows[known], , drop = FALSE])
}

# The tokens of each component in each new sample.
fold_in <- function(fit, new, threads) {
  prior <- check_prior(fit$prior)
  job <- c(new, list(
    rank = ncol(fit$w), method = fit$method, threads = threads,
    prior = bnmf_prior(w = 1, prior$h, prior$shape, prior$rate),
    control = bnmf_control(max_sweeps = 2000, tol = 1e-5)
  ))
  result <- native("fold_in", job, "Samples", ncol(new$data$x))
  if (result$unconverged > 0) {
    warn(
      "convergence", "{result$unconverged} sample{?s} had not settled after 2,000 sweeps.",
      "Some components may be too alike to tell apart: try a lower rank."
    )
  }
  structure(result$samples, dimnames = list(colnames(fit$w), colnames(new$data$x)))
}
