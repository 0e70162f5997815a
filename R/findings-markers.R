#' The features that mark each component
#'
#' Tests, for every feature and component, whether the feature weighs more there than in each of the
#' other components. A feature that is common everywhere, as a housekeeping gene or a function word
#' is, marks none. Nor does one that two components share equally. If one cell type is spread over
#' several, join them with [merge_components()], or say `against = "rest"`.
#'
#' @section Method:
#' A feature's counts are regressed on the samples' tokens of each component. The errors come from a
#' sandwich variance, so they hold when counts vary more than Poisson. To test a feature on
#' proportions that it helped to choose would find markers in noise. So the features are split into
#' five parts, and each part is tested on proportions that the other four give.
#'
#' The components themselves were still fitted to these counts, and samples are taken as
#' independent. So `q` assumes that the components are real, and describes these samples, not a
#' population of donors. Components with less than one token are left out.
#'
#' Samples count for as much as they did in the fit. With batches, the evidence is what differs
#' within a batch. A component that has a batch to itself has few markers, since they cannot be told
#' from that batch's factors.
#'
#' Time grows with the non-zeros times the square of the rank. Shards are read ten times or more.
#'
#' @param fit A `bnmf_fit` of rank two or more.
#' @param x The counts that were fitted, in any form that [bnmf()] takes. It may have more features,
#'   as when only the variable genes were fitted. All are tested.
#' @param against `"each"` asks that a feature weigh more than in each other component. `"rest"`
#'   asks only that it weigh more than in the others together, so it can mark several.
#' @inheritParams common-arguments
#' @return A data frame with a [plot()][plot.bnmf_markers]. It has a row for each component and
#'   feature, by falling `z` within a component, and prints the first few of each.
#'   * `component` (a factor), `feature`, and its `weight` in `w`. One that was not fitted has its
#'     weight from the regression. A phyloseq object's features also have their `taxon`.
#'   * `log2_ratio`: of its weight here to its highest weight elsewhere, or to that in the rest.
#'   * `z`: the weakest of its comparisons, in standard errors.
#'   * `p`, one-sided, and `q`, Benjamini and Hochberg's false discovery rate over all the rows.
#' @seealso [top_features()] needs no counts, and makes no test.
#' @examples
#' fit <- bnmf(austen$counts, rank = 6, seed = 1)
#' markers <- component_markers(fit, austen$counts)
#' markers
#' table(markers$component[markers$q < 0.05])
#' @export
component_markers <- function(fit, x, ..., against = c("each", "rest"),
                              samples_in = c("columns", "rows"), threads = NULL) {
  check_dots_empty(...)
  fit <- observation_model(fit)
  against <- check_choice(against)
  threads <- resolve_threads(threads)
  used <- fit$tokens >= 1
  if (sum(used) < 2 || nrow(fit$w) < 2) {
    abort(
      "fit", "Markers need two features and two components with tokens, but {.arg fit} has",
      "{nrow(fit$w)} and {sum(used)}. Fit more of them."
    )
  }
  data <- fitted_counts(fit, x, samples_in, threads)
  reserve_memory(120 * nrow(data$x) * ncol(fit$w) + 48 * length(fit$h))
  if (!all(used)) {
    inform("Leaving out {.val {as.character(component_labels(fit)[!used])}}, with no tokens.")
  }
  pooled <- if (against == "rest") unname(fit$tokens[used])
  tests <- test_markers(fit, data, used, pooled, threads)
  at <- order(data$rows)
  tests <- lapply(tests, \(values) values[at, , drop = FALSE])
  weights <- fit$w[data$rows[at], used, drop = FALSE]
  weights[is.na(weights)] <- tests$w[is.na(weights)]
  features <- if (anyNA(data$rows)) rownames(data$x) else feature_labels(fit)[data$rows]
  markers <- marker_table(component_labels(fit)[used], features[at], weights, tests, pooled)
  taxa <- feature_taxa(x) %||% fit[["taxa"]]
  markers$taxon <- unname(taxa[markers$feature])
  markers
}

marker_parts <- 5

# `w` and `z`, as features by the `used` components.
test_markers <- function(fit, data, used, pooled, threads) {
  # Dealt in order of their totals, the parts have about the same tokens.
  part <- (order(order(is.na(data$rows), -data$feature_totals, data$rows)) - 1) %% marker_parts
  weights <- sample_weights(fit)
  w <- z <- matrix(0, nrow(data$x), sum(used))
  for (held in cli::cli_progress_along(unique(part), "Testing features")) {
    theta <- tokens_by_others(fit, data, part != held - 1 & !is.na(data$rows), threads)
    theta <- theta[used, , drop = FALSE] * by_column(weights, sum(used))
    for (rows in feature_groups(data, which(part == held - 1))) {
      counts <- by_feature(data$x, rows)
      if (any(weights < 1)) counts@x <- counts@x * weights[counts@i + 1L]
      batch <- data$batches$of_sample %||% rep(1L, ncol(theta))
      tests <- native("markers", list(
        by_feature = counts, missing = by_feature(data$missing, rows), theta = theta,
        rank = nrow(theta), batches = max(batch), batch = batch - 1L, pooled = pooled,
        threads = threads
      ))
      w[rows, ] <- t(tests$w)
      z[rows, ] <- t(tests$z)
    }
  }
  list(w = w, z = z)
}

# component_tokens(), as the `kept` features alone would share them.
tokens_by_others <- function(fit, data, kept, threads) {
  rows <- data$rows[kept]
  align <- function(w) w[rows, , drop = FALSE]
  h <- do.call(cbind, map_blocks(data$x, function(block, samples) {
    counts <- prepare_counts(take_rows(block, kept), "columns", threads)
    if (!is.null(data$missing)) counts <- c(counts, missing_cells(take_rows(data$missing, kept)))
    batches <- data[["batches"]]
    if (!is.null(batches)) batches$of_sample <- batches$of_sample[samples]
    new <- list(data = counts, rows = rows, align = align)
    by_new_batch(fit, new, batches, \(...) place_roughly(fit, ..., threads))$samples$h
  }))
  component_tokens(fit, data, h)
}

# The `h` of whole samples from some of their features, to the precision that a test needs.
place_roughly <- function(fit, counts, model, threads) {
  share <- pmax(colSums(model$known), 0.01)
  model$known <- normalise_columns(model$known)
  margins <- native("place", list(
    data = counts, model = model, threads = threads, method = fit$method,
    control = bnmf_control(max_sweeps = 200, tol = 5e-3)
  ))$samples
  h <- (margins + smoothing(fit$method, fit$prior)$h) * model$ratio / share
  list(samples = list(h = normalise_columns(h)))
}

marker_table <- function(components, features, weights, tests, pooled) {
  w <- tests$w
  if (is.null(pooled)) {
    highest <- function(values) cbind(seq_len(nrow(values)), max.col(values, "first"))
    first <- highest(w)
    others <- replace(w, first, 0)
    elsewhere <- replace(matrix(w[first], nrow(w), ncol(w)), first, others[highest(others)])
  } else {
    elsewhere <- w %*% normalise_columns(pooled * (1 - diag(length(pooled))))
  }
  z <- tests$z
  at <- order(col(z), -z)
  p <- stats::pnorm(z[at], lower.tail = FALSE)
  markers <- list2DF(list(
    component = components[col(z)], feature = features[row(z)[at]], weight = weights[at],
    log2_ratio = log2(w / elsewhere)[at], z = z[at], p = p, q = stats::p.adjust(p, "BH")
  ))
  structure(markers, class = c("bnmf_markers", "data.frame"))
}

#' @export
print.bnmf_markers <- function(x, ..., digits = 3) {
  shown <- as.data.frame(x)
  long <- nrow(x) > 200 && is.factor(x[["component"]])
  if (long) {
    groups <- Filter(length, split(seq_len(nrow(x)), x$component))
    shown <- shown[unlist(lapply(groups, utils::head, max(3, 20 %/% length(groups)))), ]
  }
  print(shown, ..., digits = digits)
  if (long) cat("The first of each component, out of", big_number(nrow(x)), "rows.\n")
  invisible(x)
}
