#' Which components of a catalogue each sample has
#'
#' Finds which known components, such as mutational signatures or cell types, are in each sample,
#' how many of its tokens each one made, and how sure that is. Unlike `bnmf(known = )` it can say
#' that a component is absent, and it allows for counts that vary more than Poisson counts do.
#'
#' @section The model:
#' The activity of a component in a sample is zero, or else log-normal. Counts are negative binomial
#' about the catalogue times the activities, with variance `mean + mean^2 / shape`. The samples of a
#' call teach each other how common each component is, how active it usually is, and the `shape`. So
#' give a whole cohort at once, with a `group` for each kind of tumour or tissue.
#'
#' The posterior is sampled by Metropolis moves. A sweep offers every component of every sample
#' three chances to enter, leave or change. Zero counts cost as much as others, so time grows with
#' features times components times samples: for genes, keep the markers with [label_profiles()].
#' Results do not depend on the number of threads.
#'
#' @section Catalogues:
#' Features are matched by name, or by position if either side has no names. A data frame or a file
#' may have several columns of labels beside its columns of numbers. These spellings meet:
#' * Substitutions: `A[C>A]G`, `C>A` with `ACG` in another column, `ACGA`, `ACG>AAG`, `CA A.G` and
#'   `A.C.A.G`. The context may be wider, and a strand may be given as in `T:A[C>A]G` or
#'   `A[C>A]G-transcribed`.
#' * Doublets: `AC>CA`, `AC_CA` and `ACCA`.
#' * Indels: `1:Del:C:0`, `DEL:C:1:0`, `DEL_C_1_0` and `C_deletion_1`.
#'
#' The features that match must hold three quarters of the counts and of the catalogue's weight,
#' unless the catalogue is from [label_profiles()] and so says that it is partial.
#' Counts in a feature that no component has are left out of the model, and follow the sample's
#' other counts in `exposures`. The package ships no catalogue.
#'
#' @section Checks:
#' There is a warning
#' * if the chains disagree about more than one sample in twenty (`rhat` above 1.1);
#' * if a sample's `similarity` is below 0.9 by more than Poisson noise explains;
#' * if the `adjustment` moves more than a tenth of the catalogue's weight.
#'
#' @section Where the model is wrong:
#' * **A signature that the catalogue lacks is replaced by those most like it, with confidence, and
#'   mostly without a warning.** The more tumours have it, the more of the sure calls are wrong.
#'   Look for such signatures with [bnmf_consensus()].
#' * With a few dozen mutations a tumour, calls with a `probability` above 0.95 still hold, but many
#'   signatures go unfound and intervals are too narrow.
#' * Under Poisson noise, or with activities that are not log-normal, such calls hold too, and
#'   intervals are a little too narrow.
#' * Among a few samples and a whole catalogue, the smaller signatures change with the seed. Offer
#'   only what is plausible, and read `probability` before `h`.
#'
#' @inheritParams common-arguments
#' @param x Counts, with features in rows and samples in columns: a matrix, anything that
#'   [as_counts()] takes, or a vector for one sample. `NA` is not allowed.
#' @param catalogue Up to 1,024 components in columns: a matrix, a data frame, the path of a text
#'   table with a header, a fit, or a result of [label_profiles()].
#' @param group A label for each sample, or the name of a column of the metadata of `x`. Each group
#'   learns its own prevalences and activities. If both it and the samples have names, they are
#'   matched.
#' @param adjust Allow a factor for each feature, shared by all samples, for a catalogue that is a
#'   little wrong or comes from another platform? The factors stay near one unless the counts ask
#'   for more. One sample alone gets none.
#' @param seed A whole number, or `NULL` to take one from R's generator. The same seed gives
#'   identical results on the same device.
#' @param control From [bnmf_control()], of which `chains`, `warmup`, `draws`, `thin` and
#'   `draw_memory` apply. The defaults here are 2 chains, a warm-up of 100, and 100 draws 2 sweeps
#'   apart. Unless you set `warmup` or `thin`, a small problem whose chains disagree is run again
#'   for 4 and then 16 times as long.
#' @return A `bnmf_fit` of class `bnmf_attribution`, on which [presence()], [credible_intervals()],
#'   [predict()][predict.bnmf_attribution], [fitted()], [tidy()] and [plot()][plot.bnmf_fit] work.
#'
#'   * `probability`: components by samples, the probability of any activity at all.
#'   * `h`: the shares of the components whose probability is above one half. If they make less
#'     than 70% of the sample, the next largest join them until they do. The others are
#'     exactly zero. A sample without counts has the mean of the rest.
#'   * `exposures`: the sample's tokens, shared among those components.
#'   * `similarity`: each sample's cosine with its [fitted()] counts.
#'   * `w`: the catalogue on the features of `x`, with columns that sum to one. What a partial
#'     catalogue leaves over is spread on the other features, or stands in a last row `(others)`.
#'     `used` numbers the rows that were modelled.
#'   * `adjustment`: the factor of each feature. Expected counts are `adjustment * w %*% h`, times
#'     each sample's `size`.
#'   * `prevalence`, and `meanlog` and `sdlog` of the activities: components by groups. `group` and
#'     `shape` are as above.
#'   * `rhat` for each sample, `diagnostics` for each component, `converged`, and the `trace` of the
#'     log-likelihood.
#'   * `draws`: `h` as a sparse matrix with a row for each element and a column for each draw, and
#'     `size`.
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
attribute_counts <- function(x, catalogue, group = NULL, ..., adjust = TRUE,
                             samples_in = c("columns", "rows"), seed = NULL, device = "auto",
                             threads = NULL, control = NULL) {
  check_dots_empty(...)
  adjust <- check_flag(adjust)
  control <- resolve_control(control %||% bnmf_control(), sampling = NULL)
  running <- list(device = check_device(device), threads = resolve_threads(threads))
  data <- prepare_cohort(x, samples_in, running$threads, "x")
  require_tokens(data)
  catalogue <- as_catalogue(catalogue, "catalogue", data$x)
  aligned <- align_catalogue(
    catalogue, rownames(data$x), nrow(data$x), "catalogue", "x", data$feature_totals
  )
  group <- if (!is.null(group)) attribution_groups(group, x, data$x)
  running$seed <- resolve_seed(seed)

  used <- which(rowSums(aligned$w) > 0, useNames = FALSE)
  counts <- explained_counts(data, used, aligned$partial)
  w <- aligned$w[used, , drop = FALSE]
  # One sample cannot tell a fault of the catalogue from its own noise.
  adjust <- adjust && sum(Matrix::colSums(counts) > 0) > 1
  start <- starting_parameters(counts, w, group)
  for (settings in chain_lengths(control, counts, w)) {
    running$control <- settings
    sampled <- sample_activities(counts, w, group, start, running, learn = TRUE, adjust = adjust)
    mixing <- check_mixing(sampled, settings, data$sample_totals)
    if (isTRUE(mixing$converged)) break
  }
  with_mixing(new_attribution(sampled, data, counts, aligned, used, group, running), mixing)
}

# prepare_counts(), where a vector is one sample.
prepare_cohort <- function(x, samples_in, threads, arg) {
  if (!missing(x) && is.numeric(x) && length(dim(x)) < 2) {
    x <- matrix(x, dimnames = list(names(x), NULL))
    samples_in <- "columns"
  }
  prepare_counts(x, samples_in, threads, arg = arg)
}

attribution_groups <- function(group, x, counts) {
  group <- sample_factor(group, x, counts, "group", 1e4)
  if (anyNA(group)) {
    abort("argument", "{.arg group} is NA for sample {which(is.na(group))[1]}. Give it a label.")
  }
  group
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
