#' Attribute new samples
#'
#' Finds the components of a new tumour or other sample, with what [attribute_counts()] learnt from
#' a cohort: the prevalence and usual activity of each component, the noise and the adjustment. New
#' samples do not change that, and do not inform each other. They must be sequenced as the cohort
#' was, since activities are counts, not shares.
#'
#' @param object A result of [attribute_counts()].
#' @param newdata Counts, a vector for one sample, or `NULL` for the fitted samples. Features are
#'   matched by name, in any of the usual spellings.
#' @param type `"proportions"` like `h`, or `"counts"` like `exposures`.
#' @param group For each new sample, one of the groups of the fit. `NULL` pools what the
#'   groups have learnt.
#' @param opportunities Those of the new samples, as for [attribute_counts()]. `NULL` means the
#'   cohort's, or their mean.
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
                                     opportunities = NULL,
                                     samples_in = c("columns", "rows"), seed = NULL,
                                     device = "auto", threads = NULL) {
  check_dots_empty(...)
  object <- check_attribution(object, "object")
  type <- check_choice(type)
  absent <- check_absent(absent)
  about <- list(group = group, opportunities = opportunities)
  check_is_new(about, newdata)
  if (!is.null(newdata)) {
    object <- attribute_new(object, newdata, absent, samples_in, seed, threads, about, device)
  }
  if (type == "counts") object$exposures else object$h
}

# The `h`, `size`, `exposures` and `draws` of new samples. `about` has their `group` and
# `opportunities`.
attribute_new <- function(fit, newdata, absent, samples_in, seed, threads, about, device = "auto") {
  running <- list(
    control = resolve_control(fit[["control"]]), device = check_device(device),
    threads = resolve_threads(threads), seed = resolve_seed(seed %||% fit[["seed"]])
  )
  data <- prepare_cohort(newdata, samples_in, running$threads, "newdata")
  rows <- attributed_rows(fit, data, absent)
  used <- if (absent == "zero") fit$used else intersect(fit$used, rows)
  cohort <- new_samples_cohort(fit, data, match(used, rows), used, about$opportunities)
  group <- if (!is.null(about$group)) fitted_groups(fit, about$group, newdata, cohort$x)
  learnt <- learnt_parameters(fit, pooled = is.null(group))
  offered <- lapply(learnt, function(own) which(own$prevalence[seq_len(ncol(fit$w))] > 0))
  w <- cbind(fit$w, fit[["unknown"]]$w)
  partial <- is_partial(fit)
  runs <- by_group(cohort, group, offered, running, function(cohort, running, number, features) {
    own <- learnt[[number]]
    components <- which(own$prevalence > 0)
    modelled <- seq_len(nrow(w)) %in% used[features]
    cohort$w <- w[used[features], components, drop = FALSE]
    cohort$rest <- drop(crossprod(own$adjustment * !modelled, w[, components, drop = FALSE]))
    start <- replace(held_parameters(own, components), "adjustment", list(own$adjustment[modelled]))
    run <- sample_activities(
      cohort, start, running, running$control,
      learn = FALSE, cautious = own$cautious
    )
    with_estimate(c(run, list(components = seq_along(components))), cohort, partial)
  })
  names <- list(colnames(fit$w), colnames(data$x))
  new <- join_groups(runs, names, c(ncol(fit$w), ncol(data$x)), fit$tokens)
  new$totals <- data$sample_totals
  new$exposures <- new$h * by_column(new$totals, nrow(new$h))
  new$size <- stats::setNames(rowMeans(new$draws$size), colnames(data$x))
  new
}

is_partial <- function(fit) isTRUE(fit[["partial"]]) || others_row %in% rownames(fit$w)

# For each feature of new samples, its row of the fit or NA.
attributed_rows <- function(fit, data, absent) {
  named <- !is.null(rownames(data$x)) && !is.null(rownames(fit$w))
  rows <- if (named) match_channels(rownames(data$x), rownames(fit$w))
  features <- list(w = fit$w[feature_labels(fit) != others_row, , drop = FALSE])
  rows <- rows %||% match_features(features, data$x, "newdata")
  if (named && all(is.na(rows))) refuse_strands(rownames(data$x), rownames(fit$w), "newdata")
  report_overlap(features, data, rows, absent)
  if (!is_partial(fit) && sum(data$feature_totals[!is.na(rows)]) < least_overlap * data$tokens) {
    abort(
      "counts", "Too many counts of {.arg newdata} are in features that the fit lacks, such as",
      "{describe(rownames(data$x)[is.na(rows)][1])}. Correct the names, or drop those rows."
    )
  }
  rows
}

# The `used` features of the fit are `at` these rows of the new counts, or NA.
new_samples_cohort <- function(fit, data, at, used, opportunities) {
  w <- fit$w[used, , drop = FALSE]
  lost <- colnames(w)[colSums(w) == 0 & rowSums(fit$prevalence) > 0]
  if (length(lost) > 0) abort("counts", "{.arg newdata} has no feature of {.val {lost}}.")
  opportunities <- resolve_opportunities(opportunities, data$x)
  usual <- rowMeans(cbind(fit[["opportunities"]] %||% rep(1, nrow(fit$w))))[used]
  if (!is.null(opportunities)) {
    opportunities <- opportunities[at, , drop = FALSE]
    opportunities[is.na(at), ] <- usual[is.na(at)]
  }
  counts <- rbind(data$x, 0)[replace(at, is.na(at), nrow(data$x) + 1), , drop = FALSE]
  new_cohort(counts, w, relative_opportunities(opportunities, usual, ncol(counts)))
}

fitted_groups <- function(fit, group, x, counts) {
  group <- attribution_groups(group, x, counts)
  strange <- setdiff(levels(group), colnames(fit$prevalence))
  if (length(strange) > 0) {
    abort("argument", "{.arg group} has {describe(strange[1])}, which is not a group of the fit.")
  }
  factor(group, colnames(fit$prevalence))
}

# A list with those of each group, or with one set that has the same moments as all together.
learnt_parameters <- function(fit, pooled) {
  of <- function(field) unname(rbind(fit[[field]], fit[["unknown"]][[field]]))
  groups <- ncol(fit$prevalence)
  members <- tabulate(fit[["group"]] %||% 1, groups)
  lapply(if (pooled) list(seq_len(groups)) else seq_len(groups), function(chosen) {
    share <- proportions(members * seq_len(groups) %in% chosen)
    weights <- of("prevalence") * by_column(share, nrow(of("prevalence")))
    average <- function(values) rowSums(weights * values) / rowSums(weights)
    mean <- average(of("meanlog"))
    list(
      prevalence = rowSums(weights), mean = mean,
      spread = sqrt(average(of("sdlog")^2 + (of("meanlog") - mean)^2)),
      adjustment = as.vector(as.matrix(fit$adjustment) %*% share),
      size = 1 / sum(share / fit$shape), cautious = any(fit$cautious[chosen])
    )
  })
}
