#' Expected counts
#'
#' The counts that a fit expects of each feature in each sample. The result is dense, so choose
#' features or samples of a large fit. One that would not fit in memory is refused. Counts that were
#' `NA` are predicted like any other. The factors of each sample's batch are included.
#'
#' @param object A `bnmf_fit`.
#' @param features,samples Names, positions or logical vectors. `NULL` means all.
#' @param ... Must be empty.
#' @return A matrix of features by samples.
#' @examples
#' fit <- bnmf(austen$counts, rank = 6, seed = 1)
#' round(fitted(fit, c("elinor", "darcy"), c(1, 60)), 1)
#' @export
fitted.bnmf_fit <- function(object, features = NULL, samples = NULL, ...) {
  check_dots_empty(...)
  object <- observation_model(object, "object")
  features <- resolve_index(features, rownames(object$w), nrow(object$w), "features")
  samples <- resolve_index(samples, colnames(object$h), ncol(object$h), "samples")
  expected_cells(object, features, samples)
}

#' The log-likelihood of a fit
#'
#' The log-likelihood of the observed counts under the fit's family, at the means that
#' [fitted()][fitted.bnmf_fit] gives. To compare ranks or methods use [log_score()] on held-out
#' counts, since this one rises with the rank. A feature that is zero in every component, as a
#' catalogue can make it, is given a probability of 1e-18 so that the value stays finite.
#'
#' It agrees with [dpois()] or [dnbinom()] at those means to about five digits, however large the
#' counts. A point fit's `scores` and `trace` come from the sweeps, in single precision, and can be
#' off by 1e-7 of the sum of the counts, or by 2e-6 on a GPU.
#'
#' @inheritParams fitted.bnmf_fit
#' @return A `logLik`. Its degrees of freedom are the free numbers in `w`, `h`, `size`, `phi` and
#'   `batch_effects`.
#' @examples
#' logLik(bnmf(austen$counts, rank = 6, seed = 1))
#' @export
logLik.bnmf_fit <- function(object, ...) {
  check_dots_empty(...)
  object <- check_fit(object, "object")
  size <- as.double(c(nrow(object$w), ncol(object$h)))
  df <- ncol(object$w) * (sum(size) - 1) - object$known * (size[1] - 1) + noise_parameters(object)
  structure(object$log_lik, df = df, nobs = object$cells, class = "logLik")
}
