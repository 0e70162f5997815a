#' Score a fit on held-out counts
#'
#' `split_counts()` deals each token at random to a training or a test matrix of the same size.
#' `log_score()` gives the mean log probability that a fit assigns to the feature of a token, given
#' its sample. Higher is better. Under `"em"` it is `-Inf` if a feature occurs in `x` but did not in
#' the fitted counts.
#'
#' @inheritParams common-arguments
#' @param test The probability that a token is held out.
#' @param fit A `bnmf_fit` of the same samples as `x`.
#' @return `split_counts()`: `list(train, test)`, two `dgCMatrix` that add up to `x`.
#'   `log_score()`: nats per token.
#' @examples
#' parts <- split_counts(austen$counts, seed = 1)
#' log_score(bnmf(parts$train, rank = 1, seed = 1), parts$test)
#' log_score(bnmf(parts$train, rank = 6, seed = 1), parts$test)
#' @export
split_counts <- function(x, test = 0.2, ..., samples_in = c("columns", "rows"), seed = NULL,
                         threads = NULL) {
  check_dots_empty(...)
  test <- check_fraction(test)
  threads <- resolve_threads(threads)
  x <- prepare_counts(x, samples_in, threads, fractions = "Round them first.")$x
  reserve_memory(40 * length(x@x))
  job <- list(x = x, probability = test, seed = resolve_seed(seed), threads = threads)
  held_out <- native("thin_counts", job, "Samples", ncol(x))$kept
  list(train = with_values(x, x@x - held_out), test = with_values(x, held_out))
}

# The pattern of `x` with other values, less their zeros.
with_values <- function(x, values) {
  x@x <- values
  x@factors <- list()
  Matrix::drop0(x)
}

#' @rdname split_counts
#' @export
log_score <- function(fit, x, ..., samples_in = c("columns", "rows"), threads = NULL) {
  check_dots_empty(...)
  check_fit(fit)
  threads <- resolve_threads(threads)
  data <- prepare_counts(x, samples_in, threads)
  require_tokens(data)
  w <- fit$w[match_fitted(fit, data$x), , drop = FALSE]
  job <- list(x = data$x, w_by_feature = t(w), h = fit$h, rank = ncol(w), threads = threads)
  native("log_product", job, "Samples", ncol(data$x))$sum / data$tokens
}
