#' Score a fit on held-out counts
#'
#' Compares fits by how well they predict counts that they have not seen. `split_counts()` puts each
#' token (one unit of a count) at random into a training or a test matrix, both of the shape of `x`.
#' `log_score()` gives the mean log probability that a fit assigns to the feature of a token, given
#' its sample. Higher is better. Under `"em"` it is `-Inf` if a feature occurs in `x` but did not in
#' the fitted counts, and likewise if no known component has it. Missing values stay `NA` in both
#' parts, and are left out of the score.
#'
#' With `criterion = "completion"`, `x` holds samples that the fit has not seen. Four fifths of each
#' one's features predict the rest, as in [select_rank()], and all samples weigh the same. Use it to
#' compare `"poisson"` with `"negbin"`: held-out tokens cannot, since a burst of one feature falls
#' on both sides of the split. Its values are on another scale than those of `"tokens"`.
#'
#' @inheritParams common-arguments
#' @param test The probability that a token is held out.
#' @param fit A `bnmf_fit` of the same samples as `x`, or under completion, of others.
#' @param criterion What `x` holds out: `"tokens"`, or whole samples, for `"completion"`.
#' @param batch Under completion, the batch of each sample of `x`, as for [predict.bnmf_fit()].
#' @return `split_counts()`: `list(train, test)`, two `dgCMatrix` that add up to `x`.
#'   `log_score()`: one number, in nats (natural logarithms) per token.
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
  data <- prepare_counts(x, samples_in, threads, "Round them first.", unobserved = "allow")
  x <- data$x
  reserve_memory(40 * length(x@x))
  args <- list(x = x, probability = test, seed = resolve_seed(seed), threads = threads)
  held_out <- native("thin_counts", args, "Samples", ncol(x))$kept
  lapply(list(train = x@x - held_out, test = held_out), function(values) {
    part <- with_values(x, values)
    if (is.null(data$missing)) return(part)
    part + with_values(data$missing, rep(NA_real_, length(data$missing@x)))
  })
}

#' @rdname split_counts
#' @export
log_score <- function(fit, x, ..., criterion = c("tokens", "completion"), batch = NULL,
                      samples_in = c("columns", "rows"), threads = NULL) {
  check_dots_empty(...)
  fit <- observation_model(fit)
  if (check_choice(criterion) == "completion") {
    return(completion_score(fit, x, batch, samples_in, threads))
  }
  if (!is.null(batch)) {
    abort("argument", "{.arg batch} is for completion. The fitted samples keep their own.")
  }
  threads <- resolve_threads(threads)
  data <- prepare_counts(x, samples_in, threads, unobserved = "allow")
  require_tokens(data)
  score_tokens(fit, data$x, data$missing, threads, match_fitted(fit, data$x)) / data$tokens
}

# The summed log probabilities of the tokens of `x`, whose features are the `rows` of the fit.
score_tokens <- function(fit, x, missing, threads, rows = seq_len(nrow(x))) {
  terms <- mean_terms(fit, size = 1, threads = threads)
  terms$factors <- terms$factors[rows, , drop = FALSE]
  w <- fit$w[rows, , drop = FALSE]
  sum_products("log_product", x, w, terms$tokens, threads, terms, missing = missing)
}

# A sum over the non-zeros of `x` that involves `w %*% h`, and any `factors` and `batch` among the
# `terms`: see src/fit/score.h.
sum_products <- function(routine, x, w, h, threads, terms = NULL, ...) {
  if (is.null(x)) return(0)
  args <- list(w_by_feature = t(w), rank = ncol(w), threads = threads, ...)
  if (!is.null(terms$factors)) args$factors_by_feature <- t(terms$factors)
  sum_blocks(x, function(block, samples) {
    own <- list(x = block, h = h, batch = terms$batch[samples] - 1L)
    if (length(samples) < ncol(h)) own$h <- h[, samples, drop = FALSE]
    native(routine, c(args, own))$sum
  })
}
