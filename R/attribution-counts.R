#' Which components of a catalogue each sample has
#'
#' Finds which known components, such as mutational signatures or cell types, are in each sample,
#' how many of its counts each one made, and how sure that is. Unlike `bnmf(known = )` it can say
#' that a component is absent, and it allows for counts that vary more than Poisson counts do.
#'
#' @section The model:
#' Component `k` is in sample `j` with the probability `prevalence[k]`. Its activity `a[k, j]`, the
#' counts that it makes there, is then log-normal, with `meanlog[k]` and `sdlog[k]`, and otherwise
#' zero. The count of feature `i` is negative binomial:
#'
#' ```
#' mean     = adjustment[i] * sum(w[i, ] * a[, j])
#' variance = mean + mean^2 / shape
#' ```
#'
#' `w` is the catalogue, and `adjustment` corrects its errors. All but `w` are learnt from the
#' samples together, so give a whole cohort at once, with a `group` for each kind of tumour or
#' tissue. Each group gets the answer that it would get alone.
#'
#' The posterior is sampled by Markov chains. Their time grows with features times components times
#' samples, zero counts included: for genes, keep the markers with [label_profiles()]. Results do
#' not depend on the number of threads.
#'
#' @section A catalogue that is a little wrong:
#' Real signatures differ a little from the catalogue's, in the same way in every tumour. Taken at
#' face value, that looks like a dozen small signatures that everyone has. So a short first run
#' measures how much of the catalogue's weight the `adjustment` must move. If that is over 1%, and
#' more than noise explains, a message says so and the group is treated with caution:
#' * A sample adds to a component's prevalence only if the component clearly changes its spectrum:
#'   it must make 3.5% of the counts if it has peaks of its own, and up to 15% if it has none. A
#'   sample can still have less on its own evidence, down to 1%.
#' * `shape` is at most 12, which widens the intervals.
#' * The prevalences and the other shared numbers are estimated first, and then held fixed while the
#'   samples are drawn. `rhat` judges that second step.
#'
#' @section A component that the catalogue lacks:
#' In a group of five samples or more, up to three further components are learnt if the counts call
#' for them, so that similar entries do not stand in for them. There is then a warning, and
#' `unexplained` is their share of each sample. It errs high: a new component also takes in whatever
#' always comes with it. `h` and `exposures` have rows for the catalogue alone, and still account
#' for all the counts, so they are too high by that share. To count the new components apart,
#' attribute again with `cbind(fit$w, fit$unknown$w)` as the catalogue.
#'
#' Where the catalogue is also a little wrong, as on real tumours, a component that is like a
#' mixture of its entries may not be found.
#'
#' @section Cell types:
#' The two sections above do not apply to profiles from [label_profiles()]. Similar types are hard
#' to tell apart in a spot, so `h` keeps each type that makes 0.1% of it, however uncertain: read
#' `probability` to know which are surely there. Such a catalogue is *partial*, as it may cover only
#' the marker genes, and the result has `partial = TRUE`.
#'
#' @section Catalogues:
#' Features are matched by name, or by position if either side has no names. A data frame or a file
#' may have several columns of labels beside its columns of numbers. These spellings match each
#' other:
#' * Substitutions: `A[C>A]G`, `C>A` with `ACG` in another column, `ACGA`, `ACG>AAG`, `CA A.G` and
#'   `A.C.A.G`. The context may be wider, and a strand may be given as in `T:A[C>A]G` or
#'   `A[C>A]G-transcribed`.
#' * Doublets: `AC>CA`, `AC_CA` and `ACCA`.
#' * Indels: `1:Del:C:0`, `DEL:C:1:0`, `DEL_C_1_0` and `C_deletion_1`.
#'
#' The features that match must hold three quarters of the counts and of the catalogue's weight,
#' unless the catalogue is partial. Counts in a feature that no component has are left out of the
#' model, and `exposures` divides them as it does the sample's other counts. The package ships no
#' catalogue.
#'
#' @section Warnings:
#' * The chains disagree about more than one sample in twenty (`rhat` above 1.1).
#' * The catalogue lacks a component, or a sample's `similarity` is below 0.9 by more than its noise
#'   explains.
#' * The `adjustment` moves more than an eighth of the catalogue's weight, as it does for exomes
#'   without `opportunities`.
#'
#' @section Limits:
#' * On real tumours, flat signatures such as SBS5, SBS8 and SBS40 stand in for each other across a
#'   whole cohort, more than `probability` admits. Report their sum, or offer only one.
#' * With a few dozen mutations a tumour, calls with a `probability` above 0.95 are reliable, but
#'   many signatures go unfound and intervals are too narrow.
#' * One sample, or a few small ones, cannot show that the catalogue is wrong, so its errors may
#'   appear as small signatures. Offer plausible `candidates`, or
#'   [predict()][predict.bnmf_attribution] from a cohort.
#'
#' @inheritParams common-arguments
#' @param x Counts, with features in rows and samples in columns: a matrix, anything that
#'   [as_counts()] takes, or a vector for one sample. `NA` is not allowed.
#' @param catalogue Up to 1,024 components in columns: a matrix, a data frame, the path of a text
#'   table with a header, a fit, or a result of [label_profiles()].
#' @param group A label for each sample, or the name of a column of the metadata of `x`. If both
#'   it and the samples have names, they are matched.
#' @param candidates The names of the components to consider, or a list with those of each `group`.
#'   The others get zeros. `NULL` means all.
#' @param opportunities For an exome or a panel: how often each feature can occur in it, relative to
#'   the sequences that the catalogue was made from. Only the ratios matter. A vector, or a matrix
#'   with a column for each sample, named by the features or by their contexts, such as `ACG`.
#' @param adjust Allow a factor for each feature, shared by a group, for a catalogue that is a
#'   little wrong or comes from another platform? The factors stay near one unless the counts ask
#'   for more. One sample alone gets none.
#' @param seed A whole number, or `NULL` to take one from R's generator. The same seed gives
#'   identical results on the same device.
#' @param control From [bnmf_control()], of which `chains`, `warmup`, `draws`, `thin` and
#'   `draw_memory` apply. The defaults here are 2 chains, a warm-up of 100, and 100 draws 2 sweeps
#'   apart. Unless you set `warmup` or `thin`, a small problem whose chains disagree is run again
#'   for 4 and then 16 times as long.
#' @return A `bnmf_fit` of class `bnmf_attribution`, on which [presence()], [credible_intervals()],
#'   [predict()][predict.bnmf_attribution], [fitted()][fitted.bnmf_fit], [tidy()][tidy.bnmf_fit] and
#'   [plot()][plot.bnmf_fit] work.
#'
#'   * `probability`: components by samples, the probability of any activity at all.
#'   * `exposures`: each sample's counts, shared among the components whose probability is above one
#'     half. If those make less than 70% of the sample, the next largest join them until they do.
#'     The others are exactly zero.
#'   * `h`: the same as shares of the sample. One without counts has the mean of its group.
#'   * `similarity`: each sample's cosine with its [fitted()][fitted.bnmf_fit] counts.
#'   * `unexplained`: the share of each sample that is from components which the catalogue lacks.
#'     `unknown` is `NULL`, or has their `w`, `prevalence`, `meanlog` and `sdlog`.
#'   * `w`: the catalogue on the features of `x`, times the mean `opportunities`, with columns that
#'     sum to one. What a partial catalogue leaves over is spread on the other features, or stands
#'     in a last row `(others)`. `used` numbers the rows that were modelled.
#'   * `adjustment`: the factor of each feature; with a `group`, a column for each. Expected counts
#'     are `proportions(adjustment * w, 2) %*% h`, times each sample's `size`.
#'   * For each `group`: `misfit`, the share of the catalogue's weight that the adjustment moves;
#'     whether it was `cautious`; its `shape`; and a column of `prevalence`, `meanlog` and `sdlog`.
#'   * `rhat` for each sample, `diagnostics` for each component, `converged`, and the `trace` of the
#'     log-likelihood.
#'   * `draws`: `h` as a sparse matrix with a row for each element and a column for each draw, and
#'     `size`.
#'   * `group`, `opportunities` and `control`, as they were used.
#' @seealso [bnmf_consensus()] finds components that no catalogue has.
#' @examples
#' catalogue <- simulate_counts(60, 1, rank = 6, prior = bnmf_prior(w = 0.3), seed = 1)$w
#' truth <- cbind(a = c(700, 0, 300, 0, 0, 0), b = c(400, 0, 0, 60, 0, 0))
#' set.seed(1)
#' counts <- matrix(rpois(120, catalogue %*% truth), 60)
#'
#' fit <- attribute_counts(counts, catalogue, seed = 1)
#' round(fit$exposures)
#' fit$probability
#' credible_intervals(fit)
#' @export
attribute_counts <- function(x, catalogue, group = NULL, ..., candidates = NULL,
                             opportunities = NULL, adjust = TRUE,
                             samples_in = c("columns", "rows"), seed = NULL, device = "auto",
                             threads = NULL, control = NULL) {
  check_dots_empty(...)
  adjust <- check_flag(adjust)
  running <- list(
    control = resolve_control(control %||% bnmf_control(), sampling = NULL),
    device = check_device(device), threads = resolve_threads(threads)
  )
  data <- prepare_cohort(x, samples_in, running$threads, "x")
  require_tokens(data)
  catalogue <- as_catalogue(catalogue, "catalogue", data$x)
  aligned <- align_catalogue(
    catalogue, rownames(data$x), nrow(data$x), "catalogue", "x", data$feature_totals
  )
  group <- if (!is.null(group)) attribution_groups(group, x, data$x)
  offered <- resolve_candidates(candidates, colnames(aligned$w), group)
  opportunities <- resolve_opportunities(opportunities, data$x)
  running$seed <- resolve_seed(seed)

  w <- whole_catalogue(aligned, data)
  usual <- if (!is.null(opportunities)) rowMeans(opportunities) else rep(1, nrow(data$x))
  if (!is.null(opportunities)) w <- offer_components(w, usual)
  used <- which(rowSums(aligned$w[, unique(unlist(offered)), drop = FALSE]) * usual > 0)
  used <- unname(used)
  relative <- relative_opportunities(opportunities, usual, ncol(data$x))
  cohort <- new_cohort(
    explained_counts(data, used, aligned$partial), w[used, , drop = FALSE],
    relative[used, , drop = FALSE]
  )
  runs <- by_group(cohort, group, offered, running, function(cohort, running, ...) {
    attribute_cohort(cohort, running, adjust, aligned$partial)
  })
  if (is.null(relative) && !is.null(opportunities)) opportunities <- usual
  given <- list(w = w, used = used, group = group, opportunities = opportunities)
  new_attribution(runs, given, data, running, aligned$partial)
}

# prepare_counts(), where a vector is one sample.
prepare_cohort <- function(x, samples_in, threads, arg) {
  if (!missing(x) && is.numeric(x) && length(dim(x)) < 2) {
    x <- matrix(x, dimnames = list(names(x), NULL))
    samples_in <- "columns"
  }
  prepare_counts(x, samples_in, threads, arg = arg)
}

# The rows of the counts that the catalogue can explain.
explained_counts <- function(data, used, partial) {
  if (length(used) == nrow(data$x)) return(data$x)
  if (sum(data$feature_totals[used]) == 0) {
    abort("counts", "{.arg x} has no counts in the features that {.arg catalogue} covers.")
  }
  left <- sum(data$feature_totals[-used])
  if (left > 0 && !partial) {
    inform(
      "No entry of {.arg catalogue} can explain {big_number(left)} of the counts.",
      "They follow each sample's other counts."
    )
  }
  data$x[used, , drop = FALSE]
}
