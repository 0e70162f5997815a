#' Residuals
#'
#' How far each count is from what the fit expects. The result is dense, so choose features or
#' samples of a large fit.
#'
#' @inheritParams fitted.bnmf_fit
#' @param x The fitted counts, which a fit does not hold, or others of the same samples.
#' @param type `"response"` is the count less its expected value, and `"pearson"` divides that by
#'   its standard deviation under the fit's family. `"deviance"` is the signed square root of the
#'   count's deviance; under `"negbin"`, that of a negative binomial with the size `mean / phi`, and
#'   for a result of [attribute_counts()], with the size `shape`.
#' @inheritParams common-arguments
#' @return A matrix of features by samples, with `NA` where `x` has it.
#' @references McCullagh and Nelder (1989). Generalized linear models, second edition.
#' @examples
#' fit <- bnmf(austen$counts, rank = 6, seed = 1)
#' round(residuals(fit, austen$counts, c("elinor", "darcy"), c(1, 60)), 1)
#' @importFrom stats residuals
#' @export
residuals.bnmf_fit <- function(object, x, features = NULL, samples = NULL, ...,
                               type = c("response", "pearson", "deviance"),
                               samples_in = c("columns", "rows")) {
  check_dots_empty(...)
  object <- observation_model(object, "object")
  type <- check_choice(type)
  x <- observed_counts(x, samples_in, "x")
  features <- resolve_index(features, rownames(object$w), nrow(object$w), "features")
  samples <- resolve_index(samples, colnames(object$h), ncol(object$h), "samples")
  rows <- match(features, match_fitted(object, x))
  if (anyNA(rows)) {
    abort(
      "counts", "{.arg x} lacks the feature",
      "{describe(rownames(object$w)[features[is.na(rows)][1]])}.",
      "Give the {.arg features} that it has."
    )
  }
  reserve_memory((if (type == "response") 24 else 80) * length(features) * length(samples))
  expected <- expected_cells(object, features, samples)
  observed <- c(as.matrix(x[rows, samples, drop = FALSE]))
  difference <- observed - expected
  if (type == "response") return(difference)
  if (type == "pearson") {
    spread <- sqrt(cell_variances(object, expected, features, samples))
    return(replace(difference / spread, which(difference == 0), 0))
  }
  phi <- excess_variance(object, expected, features, samples)
  sign(difference) * sqrt(cell_deviances(observed, expected, phi))
}

# Checked counts, with their missing cells as NA.
observed_counts <- function(x, samples_in, arg) {
  with_gaps(prepare_counts(x, samples_in, resolve_threads(NULL), arg = arg, unobserved = "allow"))
}
