#' How readable each component is
#'
#' Do a component's top features belong together, and are they its own? These three measures from
#' topic modelling judge its `n` heaviest features: those with the highest `w`. Higher is better in
#' each. Common features are coherent without saying much, and rare ones are exclusive, so read them
#' together. They compare components, or fits of the same counts.
#'
#' * `coherence` is the sum, over pairs of those features, of `log((both + 1) / heavier)`. `both` is
#'   the number of samples that have both features, and `heavier` the number that have the heavier
#'   one. Features that no sample has are left out.
#' * `npmi` is the mean over those pairs of their normalised pointwise mutual information,
#'   `log(p_both / (p_first * p_second)) / -log(p_both)`, where each `p` is a share of the samples.
#'   It runs from -1, for features that never meet, through 0, for chance, to 1. A pair that every
#'   sample has counts as 0.
#' * `exclusivity` is the sum of their FREX scores (see [top_features()]), with a weight of 0.7 on
#'   exclusivity, as in the package stm. It is at most `n`.
#'
#' @param fit A `bnmf_fit`.
#' @param n How many features of each component to judge, up to 100.
#' @param x The counts that were fitted, in any form that [bnmf()] takes.
#' @inheritParams common-arguments
#' @return A data frame: `component`, its `share` of all tokens, `coherence`, `exclusivity` and
#'   `npmi`.
#' @references Mimno, Wallach, Talley, Leenders and McCallum (2011). Optimizing semantic coherence
#'   in topic models. Proceedings of EMNLP, 262-272.
#' @examples
#' component_quality(bnmf(austen$counts, rank = 6, seed = 1), austen$counts)
#' @export
component_quality <- function(fit, x, n = 10, ..., samples_in = c("columns", "rows"),
                              threads = NULL) {
  check_dots_empty(...)
  fit <- check_fit(fit)
  n <- check_whole(n, 2, 100)
  threads <- resolve_threads(threads)
  data <- fitted_counts(fit, x, samples_in, threads)
  top <- top_rows(fit$w, fit$w * (seq_len(nrow(fit$w)) %in% data$rows), n)
  both <- samples_with_both(data, top, threads)
  frex <- frex_scores(fit$w, 0.7)
  data.frame(
    component = component_labels(fit), share = unname(fit$tokens / sum(fit$tokens)),
    coherence = vapply(both, coherence, 0),
    exclusivity = vapply(seq_along(top), function(k) sum(frex[top[[k]], k]), 0),
    npmi = vapply(both, npmi, 0, ncol(data$x))
  )
}

# For each set of the fit's features, how many samples have each pair of them.
samples_with_both <- function(data, sets, threads) {
  rows <- lapply(sets, \(set) match(set, data$rows) - 1L)
  pairs <- list(
    first = unlist(lapply(rows, \(own) rep(own, length(own)))),
    second = unlist(lapply(rows, \(own) by_column(own, length(own)))), threads = threads
  )
  both <- sum_blocks(data$x, \(block, samples) native("pairs", c(pairs, x = block))$both)
  set <- factor(rep(seq_along(sets), lengths(sets)^2), seq_along(sets))
  unname(Map(matrix, split(both, set), lengths(sets), lengths(sets)))
}

coherence <- function(both) {
  each <- diag(both)
  sum(log((both + 1) / each)[upper.tri(both) & outer(each > 0, each > 0)])
}

npmi <- function(both, samples) {
  shares <- both / samples
  each <- diag(shares)
  values <- log(shares / outer(each, each)) / -log(shares)
  values[shares == 0] <- -1
  values[shares == 1] <- 0
  pairs <- upper.tri(both) & outer(each > 0, each > 0)
  sum(values[pairs]) / max(sum(pairs), 1)
}
