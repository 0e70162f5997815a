#' What each component is about
#'
#' `top_features()` gives the features that describe each component, and `top_samples()` the samples
#' that have the most of it: the texts to read before naming a topic. Features of weight zero (below
#' 1e-9), and samples that are empty or lack the component, are left out, so a list can be short.
#'
#' @param fit A `bnmf_fit`.
#' @param n How many to give for each component.
#' @param by
#'   * `"distinctive"` favours features that are common here and rarer elsewhere. It orders by
#'     `w * log(w / overall)`, the feature's part in the Kullback-Leibler divergence of the
#'     component from all the counts together.
#'   * `"weight"` orders by `w`, which favours features that are common everywhere.
#'   * `"frex"` orders by the harmonic mean of two quantiles among the component's features: that of
#'     `w`, and that of its exclusivity, `w / rowSums(w)`. This is the FREX of the package stm,
#'     without its optional shrinkage. It favours rarer features than the others do.
#' @return A data frame with the `component` (a factor) and the `position` within it, and
#'   * from `top_features()`: `feature` (the name, or the row number as text), `weight` (from `w`),
#'     and the `score` that gave the order. A fit of a phyloseq object adds the `taxon`: the lowest
#'     one that is known for the feature.
#'   * from `top_samples()`: `sample` (likewise), `proportion` (from `h`), and the sample's total of
#'     `tokens`.
#' @seealso [component_markers()] tests which features set a component apart.
#' @examples
#' fit <- bnmf(austen$counts, rank = 6, seed = 1)
#' top_features(fit, n = 3)
#' top_samples(fit, n = 2)
#' @export
top_features <- function(fit, n = 10, by = c("distinctive", "weight", "frex")) {
  check_fit(fit)
  n <- check_whole(n, 1, Inf)
  by <- check_choice(by)
  top <- top_cells(fit, n, by)
  features <- data.frame(
    top$places,
    feature = feature_labels(fit)[top$at[, 1]], weight = fit$w[top$at], score = top$score
  )
  features$taxon <- unname(fit[["taxa"]][top$at[, 1]])
  features
}

#' @rdname top_features
#' @export
top_samples <- function(fit, n = 5) {
  check_fit(fit)
  n <- check_whole(n, 1, Inf)
  shares <- t(fit$h) * (fit$totals > 0)
  top <- list_rows(fit, top_rows(shares, shares, n))
  data.frame(
    top$places,
    sample = sample_labels(fit)[top$at[, 1]], proportion = shares[top$at],
    tokens = unname(fit$totals[top$at[, 1]])
  )
}

top_cells <- function(fit, n, by) {
  w <- fit$w
  overall <- drop(w %*% (fit$tokens / sum(fit$tokens)))
  score <- switch(by,
    distinctive = ifelse(w > 0 & overall > 0, w * log(w / overall), 0),
    weight = w,
    frex = frex_scores(w, 0.5)
  )
  top <- list_rows(fit, top_rows(score, w, n))
  c(top, list(score = score[top$at]))
}

# For each column, the `n` rows with the highest score among those with any weight. Maximum
# likelihood only approaches zero.
top_rows <- function(score, weight, n) {
  lapply(seq_len(ncol(score)), function(k) {
    rows <- order(-score[, k], -weight[, k])
    utils::head(rows[weight[rows, k] > 1e-9], n)
  })
}

# The `places` of those rows in a table, and an index of their cells, `at`.
list_rows <- function(fit, rows) {
  component <- rep(seq_along(rows), lengths(rows))
  list(
    places = list(component = component_labels(fit)[component], position = sequence(lengths(rows))),
    at = cbind(unlist(rows), component)
  )
}

# `emphasis` is the weight of exclusivity in the harmonic mean.
frex_scores <- function(w, emphasis) {
  quantiles <- function(values) {
    values[] <- apply(values, 2, data.table::frankv)
    values / nrow(values)
  }
  exclusivity <- w / pmax(rowSums(w), .Machine$double.xmin)
  1 / (emphasis / quantiles(exclusivity) + (1 - emphasis) / quantiles(w))
}
