#' How sure a fit is
#'
#' `credible_intervals()` gives equal-tailed posterior intervals from a fit with `method = "gibbs"`,
#' or from [attribute_counts()]. A Gibbs interval never reaches zero, so to ask whether a component
#' is there at all use `presence()`: the posterior probability that its proportion exceeds `above`.
#'
#' With `newdata` they describe new samples, and leave the components as they are. For a Gibbs fit
#' those intervals include the uncertainty of the components, and are made on the CPU.
#'
#' @section What a Gibbs fit stores:
#' * `draws`: arrays `h` and `w` (without the known components) and a matrix `size`, whose last
#'   dimension is the draws of one chain after another; the number of `chains`; and `paired`, which
#'   draw of `h` goes with each of `w`. `draw_memory` in [bnmf_control()] limits how many there
#'   are. `posterior::as_draws(fit, what = "h")` converts them, as do `as_draws_df()` and its kin.
#' * `diagnostics`: `rhat` and `ess` for each component; see [summary.bnmf_fit()].
#' * `dispersion`: the `ratio` of the squared residuals to their expected sum under the fit's
#'   family, and its posterior predictive `p_value`. Intervals are too narrow by about the root of
#'   the ratio.
#'
#' The draws make a Gibbs fit large: see "The size of a Gibbs fit" in [bnmf_control()].
#'
#' @param fit A `bnmf_fit` with `method = "gibbs"`, or a result of [attribute_counts()].
#' @param what The field of the fit to give intervals for. `"exposures"` are `h` times each
#'   sample's total count: for tumours, numbers of mutations.
#' @param level The probability that an interval holds.
#' @param newdata Whole counts of new samples, as for [predict.bnmf_fit()].
#' @param group,opportunities For new samples, if `fit` is from [attribute_counts()]: see
#'   [predict.bnmf_attribution()].
#' @param above The smallest proportion that counts as present.
#' @inheritParams predict.bnmf_fit
#' @inheritParams common-arguments
#' @return `credible_intervals()`: `list(lower, upper)`, each in the shape of the estimate.
#'   `presence()`: a matrix of components by samples.
#' @references Vehtari, Gelman, Simpson, Carpenter and Buerkner (2021). Rank-normalization, folding,
#'   and localization: an improved R-hat for assessing convergence of MCMC. Bayesian Analysis 16.
#' @examples
#' truth <- simulate_counts(50, 20, rank = 3, mean_size = 200, seed = 1)
#' fit <- bnmf(truth$counts, 3, "gibbs", seed = 1)
#' lapply(credible_intervals(fit), function(end) round(end[, 1:4], 2))
#' presence(fit)[, 1:4]
#' @export
credible_intervals <- function(fit, what = c("h", "w", "size", "exposures"), level = 0.9,
                               newdata = NULL, ..., absent = c("zero", "unobserved"), batch = NULL,
                               group = NULL, opportunities = NULL,
                               samples_in = c("columns", "rows"), seed = NULL, threads = NULL) {
  check_dots_empty(...)
  fit <- check_draws(fit)
  what <- check_choice(what)
  level <- check_fraction(level)
  absent <- check_absent(absent)
  threads <- resolve_threads(threads)
  about <- list(batch = batch, group = group, opportunities = opportunities)
  if (!is.null(newdata)) {
    if (what == "w") abort("argument", 'New samples have no {.field w}. Ask for "h" or "size".')
    fit <- sample_new(fit, newdata, absent, about, samples_in, seed, threads)
  }
  check_is_new(about, newdata)
  if (what != "exposures") return(intervals_of(fit, what, level, threads))
  lapply(intervals_of(fit, "h", level, threads), `*`, by_column(unname(fit$totals), nrow(fit$h)))
}

intervals_of <- function(fit, what, level, threads) {
  draws <- fit$draws[[what]]
  if (is.null(draws)) return(list(lower = fit$w, upper = fit$w))
  count <- dim(draws)[length(dim(draws))]
  tail <- (1 - level) / 2
  if (count * tail < 2 && length(draws) > 0) {
    warn(
      "draws",
      "{count} stored draw{?s} of {.field {what}} cannot place the ends of a {100 * level}%",
      "interval. Raise {.arg draws} or {.arg draw_memory} in {.fn bnmf_control}."
    )
  }
  if (isS4(draws)) return(lapply(sparse_intervals(draws, tail), replace, x = fit$h, list = TRUE))
  args <- list(draws = draws, rows = length(draws) / count, count = count, tail = tail)
  lapply(native("intervals", c(args, threads = threads)), function(ends) {
    # Known components come first, and have no spread.
    estimate <- fit[[what]]
    replace(estimate, length(estimate) - length(ends) + seq_along(ends), ends)
  })
}

#' @rdname credible_intervals
#' @export
presence <- function(fit, above = 0.01, newdata = NULL, ..., absent = c("zero", "unobserved"),
                     batch = NULL, group = NULL, opportunities = NULL,
                     samples_in = c("columns", "rows"), seed = NULL, threads = NULL) {
  check_dots_empty(...)
  fit <- check_draws(fit)
  above <- check_fraction(above)
  absent <- check_absent(absent)
  about <- list(batch = batch, group = group, opportunities = opportunities)
  if (!is.null(newdata)) {
    fit <- sample_new(fit, newdata, absent, about, samples_in, seed, threads)
  }
  check_is_new(about, newdata)
  draws <- fit$draws$h
  found <- if (isS4(draws)) sparse_presence(draws, above) else rowMeans(draws > above, dims = 2)
  array(found, dim(fit$h), dimnames(fit$h))
}

check_is_new <- function(arguments, newdata) {
  given <- names(Filter(Negate(is.null), arguments))
  if (length(given) > 0 && is.null(newdata)) {
    abort("argument", "{.arg {given[1]}} is for {.arg newdata}. The fitted samples keep their own.")
  }
}

check_draws <- function(fit, arg = "fit") {
  if (is_attribution(fit)) return(check_attribution(fit, arg))
  fit <- check_fit(fit, arg)
  if (fit$method != "gibbs") {
    abort(
      "fit", "{.arg {arg}} is a point fit, by {.val {fit$method}}.",
      'Sample from it with {.code bnmf(x, method = "gibbs", start = fit)}.'
    )
  }
  draws <- if (is.list(fit[["draws"]])) fit$draws
  require_whole(c(draws = identical(dim(draws$h), c(dim(fit$h), ncol(draws$size)))), arg)
  invisible(fit)
}
