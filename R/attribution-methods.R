#' Attribute new samples
#'
#' New samples are attributed under what a result of [attribute_counts()] has learnt: the prevalence
#' and usual activity of each component, the noise and the adjustment. They do not change it, and
#' do not inform each other. So a cohort can lend its strength to one more tumour, if that was
#' sequenced alike: activities are numbers of tokens, not shares.
#'
#' @param object A result of [attribute_counts()].
#' @param newdata Counts, a vector for one sample, or `NULL` for the fitted samples. Features are
#'   matched by name, in any of the usual spellings.
#' @param type `"proportions"` like `h`, or `"counts"` like `exposures`.
#' @param group For each new sample, one of the groups of the fit. `NULL` pools the groups.
#' @param seed `NULL` means the seed of the fit.
#' @param device As for [attribute_counts()].
#' @inheritParams predict.bnmf_fit
#' @return A matrix of components by samples. For their uncertainty, give `newdata` to [presence()]
#'   or [credible_intervals()].
#' @examples
#' truth <- simulate_counts(40, 30, rank = 4, seed = 1)
#' fit <- attribute_counts(truth$counts[, -1], truth$w, seed = 1)
#' predict(fit, truth$counts[, 1])
#' @export
predict.bnmf_attribution <- function(object, newdata = NULL, type = c("proportions", "counts"),
                                     absent = c("zero", "unobserved"), ..., group = NULL,
                                     samples_in = c("columns", "rows"), seed = NULL,
                                     device = "auto", threads = NULL) {
  check_dots_empty(...)
  check_attribution(object, "object")
  type <- check_choice(type)
  absent <- check_absent(absent)
  check_is_new(list(group = group), newdata)
  if (!is.null(newdata)) {
    object <- attribute_new(object, newdata, absent, samples_in, seed, threads, group, device)
  }
  if (type == "counts") object$exposures else object$h
}

# The `h`, `size`, `exposures` and `draws` of new samples.
attribute_new <- function(fit, newdata, absent, samples_in, seed, threads, group = NULL,
                          device = "auto") {
  running <- list(
    control = resolve_control(fit[["control"]]), device = check_device(device),
    threads = resolve_threads(threads), seed = resolve_seed(seed %||% fit[["seed"]])
  )
  data <- prepare_cohort(newdata, samples_in, running$threads, "newdata")
  named <- !is.null(rownames(data$x)) && !is.null(rownames(fit$w))
  rows <- if (named) match_channels(rownames(data$x), rownames(fit$w))
  rows <- rows %||% match_features(fit, data$x, "newdata")
  features <- list(w = fit$w[feature_labels(fit) != others_row, , drop = FALSE])
  report_overlap(features, data, rows, absent)
  partial <- nrow(features$w) < nrow(fit$w)
  if (!partial && sum(data$feature_totals[!is.na(rows)]) < least_overlap * data$tokens) {
    abort(
      "counts", "Too many counts of {.arg newdata} are in features that the fit lacks, such as",
      "{describe(rownames(data$x)[is.na(rows)][1])}. Correct the names, or drop those rows."
    )
  }
  used <- if (absent == "zero") fit$used else intersect(fit$used, rows)
  w <- fit$w[used, , drop = FALSE]
  if (min(colSums(w)) == 0) {
    abort("counts", "{.arg newdata} has no feature of {.val {colnames(w)[colSums(w) == 0]}}.")
  }
  at <- match(used, rows, nomatch = nrow(data$x) + 1)
  counts <- rbind(data$x, 0)[at, , drop = FALSE]

  if (!is.null(group)) group <- fitted_groups(fit, group, newdata, counts)
  start <- learnt_parameters(fit, pooled = is.null(group))
  start$adjustment <- unname(fit$adjustment[used])
  sampled <- sample_activities(counts, w, group, start, running, learn = FALSE, adjust = FALSE)
  usual <- normalise_columns(cbind(fit$tokens))
  new <- summarise_activities(sampled, list(colnames(w), colnames(counts)), usual)
  shared <- share_counts(counts, w, start$adjustment, new$h, data$sample_totals, running$threads)
  new$exposures <- shared$exposures
  new$size <- stats::setNames(rowMeans(new$draws$size), colnames(counts))
  new
}

fitted_groups <- function(fit, group, x, counts) {
  group <- attribution_groups(group, x, counts)
  strange <- setdiff(levels(group), colnames(fit$prevalence))
  if (length(strange) > 0) {
    abort("argument", "{.arg group} has {describe(strange[1])}, which is not a group of the fit.")
  }
  factor(group, colnames(fit$prevalence))
}

# Those of each group, or with the same moments as all the groups together.
learnt_parameters <- function(fit, pooled) {
  learnt <- list(prevalence = fit$prevalence, mean = fit$meanlog, spread = fit$sdlog)
  learnt$prevalence <- pmin(pmax(learnt$prevalence, 1e-12), 1 - 1e-12)
  if (pooled) {
    members <- tabulate(as.factor(fit$group), ncol(fit$prevalence)) + 1e-9
    weights <- learnt$prevalence * by_column(proportions(members), ncol(fit$w))
    average <- function(values) rowSums(weights * values) / rowSums(weights)
    mean <- average(learnt$mean)
    spread <- sqrt(average(learnt$spread^2 + (learnt$mean - mean)^2))
    learnt <- list(prevalence = rowSums(weights), mean = mean, spread = spread)
  }
  c(lapply(learnt, as.double), size = fit$shape)
}
