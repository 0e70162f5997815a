#' The features that mark each component
#'
#' Tests, for every feature and component, whether the feature weighs more there than in each of the
#' other components. A feature that is common everywhere, as a housekeeping gene or a function word
#' is, marks none. Nor does one that two components share equally. If one cell type is spread over
#' several, join them with [merge_components()], or say `against = "rest"`.
#'
#' @section Method:
#' For each feature, a regression asks how its count in a sample rises with that sample's amount of
#' each component. The errors are robust ("sandwich") ones, so they hold when counts vary more than
#' Poisson. To test a feature on proportions that it helped to choose would find markers in noise.
#' So the features are split into five parts, and each part is tested on proportions that the other
#' four give.
#'
#' The components themselves were still fitted to these counts, and samples are taken as
#' independent. So `q` assumes that the components are real, and describes these samples, not a
#' population of donors. Components with less than one token are left out.
#'
#' Samples have the fit's `weights`, if it has any. With batches, the evidence is what differs
#' within a batch. A component that has a batch to itself has few markers, since they cannot be told
#' from that batch's factors.
#'
#' Time grows with the non-zeros times the square of the rank, which can be up to 1,023. A GPU helps
#' most with many samples, and more `threads` help it too. Shards are read fifteen times or more.
#'
#' @param fit A `bnmf_fit` of rank two or more.
#' @param x The counts that were fitted, in any form that [bnmf()] takes. It may have more features,
#'   as when only the variable genes were fitted. All are tested.
#' @param against `"each"` asks that a feature weigh more than in each other component. `"rest"`
#'   asks only that it weigh more than in the others together, so it can mark several.
#' @inheritParams predict.bnmf_fit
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
                              samples_in = c("columns", "rows"), device = NULL, threads = NULL) {
  check_dots_empty(...)
  fit <- observation_model(fit)
  against <- check_choice(against)
  way <- new_way(device %||% device_after(fit), threads)
  used <- fit$tokens >= 1 & colSums(fit$w) > 0
  if (sum(used) < 2 || nrow(fit$w) < 2) {
    abort(
      "fit", "Markers need two features and two components with tokens, but {.arg fit} has",
      "{nrow(fit$w)} and {sum(used)}. Fit more of them."
    )
  }
  if (sum(used) == 1024) abort("fit", "Markers can be found for up to 1,023 components.")
  data <- fitted_counts(fit, x, samples_in, way$threads)
  reserve_memory(nrow(data$x) * (120 * ncol(fit$w) + 24 * nlevels(fit[["batch"]])))
  if (!all(used)) {
    inform("Leaving out {.val {as.character(component_labels(fit)[!used])}}, with no tokens.")
  }
  pooled <- if (against == "rest") unname(fit$tokens[used])
  tests <- test_markers(fit, data, used, pooled, way)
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

marker_parts <- 5L

# `w` and `z`, as features by the `used` components. See src/markers/markers.h.
test_markers <- function(fit, data, used, pooled, way, most_cells = NULL) {
  fitted <- !is.na(data$rows)
  # Dealt in order of their totals, the parts have about the same tokens.
  part <- (order(order(!fitted, -data$feature_totals, data$rows)) - 1L) %% marker_parts
  w <- fit$w[, used, drop = FALSE]
  phi <- feature_phi(fit)
  all_tables <- w / table_sizes(phi)
  tables <- for_features(all_tables, data)
  all_factors <- data$batches$factors %||% matrix(1, nrow(w))
  factors <- for_features(all_factors, data, 1)
  norms <- lapply(split(seq_along(part), part), function(own) {
    crossprod(tables[own, , drop = FALSE], factors[own, , drop = FALSE])
  })
  whole <- Reduce(`+`, norms)
  prior <- fit$prior
  model <- list(
    known = tables, rank = ncol(w), family = fit[["family"]], batches = ncol(factors),
    hold_factors = TRUE, held_clumps = clumps_of(for_features(cbind(phi), data)),
    prior = bnmf_prior(1, rep_len(prior$h, length(used))[used], prior$shape, prior$rate %||% 1)
  )
  data$batch <- (data$batches$of_sample %||% rep(1L, ncol(data$x))) - 1L
  args <- list(
    data = with_source(data), model = model, factors = if (ncol(factors) > 1) t(factors),
    method = "collapsed", parts = length(norms), part = part,
    fitted = 1L * fitted, norms = crossprod(w, all_factors),
    whole_norms = crossprod(all_tables, all_factors),
    others_norms = unlist(lapply(norms, \(own) whole - own), use.names = FALSE),
    sizes = data$sizes, weights = sample_weights(fit) * (data$sizes > 0), pooled = pooled,
    control = bnmf_control(200, placing_tolerance(tables, fit$tokens[used], data)),
    most_cells = most_cells, threads = way$threads
  )
  on_device(way$device, sweep_seconds(data$x, ncol(w), 20, way$threads), function(gpu) {
    native("markers", c(args, gpu = gpu), "Testing features", nrow(data$x))
  })[c("w", "z")]
}

# Proportions need be no more exact than a sample's tokens can tell. A sweep goes only a part of the
# way that is left: the least eigenvalue of the information in a token, which is small where
# components are alike.
placing_tolerance <- function(w, tokens, data) {
  shares <- proportions(tokens)
  w <- normalise_columns(w)
  scaled <- w * by_column(sqrt(shares), nrow(w)) / sqrt(drop(w %*% shares) + 1e-300)
  pace <- min(eigen(crossprod(scaled), TRUE, TRUE)$values)
  noise <- sqrt(ncol(w) / max(typical_total(data$totals), 100, na.rm = TRUE))
  max(0.12 * pace * noise, 2e-4)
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
