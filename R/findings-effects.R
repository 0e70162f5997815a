#' What changes the components' shares
#'
#' Regresses each component's share of a sample on a treatment, a date, or whatever else is known
#' about the samples. An estimate of 0.05 means five more of every hundred counts in a sample.
#' Shares sum to one, so a term's estimates sum to zero: when one component rises, others must fall.
#' This needs the package estimatr.
#'
#' @section Replicates:
#' Cells of one donor, chapters of one novel and quadrats of one site are not independent evidence.
#' Give the donor, novel or site as `replicate`. If you do not, the columns of `data` are searched
#' for one: a grouping whose groups differ by more than chance, and within which some variable of
#' the formula is constant. The coarsest is taken, with a message.
#'
#' If each replicate has had both treatments, put it in the formula too, as in
#' `~ treatment + donor`; its own coefficients are not reported. The counts cannot tell such a
#' replicate from a cell type, so it is found only if it is called `donor`, `subject`, `patient` or
#' the like, and the effect differs between its values.
#'
#' A comparison needs two replicates or more on each side. A coefficient that has fewer is `NA`.
#'
#' @section Series:
#' Samples that are close in time are alike, too. Give their `time`, and the errors allow for that,
#' within each replicate. Times may be uneven or tied. With neither
#' `time` nor replicates, the samples are taken as a series if their residuals follow a number or a
#' date in the formula, or a column of `data` that holds dates or is called `time`, `day`, `year` or
#' the like. A message says so.
#'
#' With eight replicates or more, or a variable that is constant within them, the errors come from
#' the differences between the replicates, which allow for any series. Otherwise each is compared
#' with itself, and the errors come from the series, so the result is about those replicates and not
#' about others like them.
#'
#' @section Method:
#' `h` is shrunk towards the prior, so a regression on it understates effects in samples with few
#' tokens. The shares used here come from least squares of each sample's counts on `w`, with its
#' batch's factors applied. They are unbiased given `w`. Every sample has the same weight, and those
#' that are empty or have an `NA` in a variable are left out. A variable that is constant within the
#' batches gives a warning, since their factors may have absorbed its effect.
#'
#' Errors are robust (HC2), or clustered on the replicate (CR2), with Bell and McCaffrey's degrees
#' of freedom. In a series they are those of noise plus a first-order autoregression, whose size and
#' decay are estimated. They leave out the error of `w`, so with about 20 tokens a sample, intervals
#' are a little too narrow.
#'
#' @param fit A `bnmf_fit` of rank two or more.
#' @param x The counts that were fitted, in any form that [bnmf()] takes; or those of other samples,
#'   if they have other names. Features that the fit lacks play no part.
#' @param formula A formula without a left side, as for [lm()], with up to 500 coefficients:
#'   `~ treatment`, or `~ party * splines::ns(day, 4)`.
#' @param data A data frame with a row for each sample. If it has the samples' names, as row names
#'   or in a column, they are matched. `NULL` takes the metadata of `x`. Variables that it lacks are
#'   looked up where the formula was written.
#' @param replicate The name of a column of `data`, several names for their combinations, or a label
#'   for each sample. `NULL` looks for replicates, and `NA` says that the samples are independent.
#' @param level The confidence of the intervals.
#' @param time The name of a column of `data`, or a number or a date for each sample.
#' @param absent,batch For samples that were not fitted, as in [predict()][predict.bnmf_fit].
#' @inheritParams common-arguments
#' @return A data frame with a [plot()][plot.bnmf_effects] and an [anova()][anova.bnmf_effects], and
#'   a row for each `component` and `term`: the `estimate`, its `se`, the interval from `lower` to
#'   `upper`, a two-sided `p`, and `q`, Benjamini and Hochberg's false discovery rate over that
#'   term's components. The intercept is reported only for `~ 1`; `~ 0 + group` gives each group's
#'   mean.
#'
#'   Its attribute `curves` has a data frame for each continuous variable: the expected share along
#'   it with pointwise intervals, for each `group` that it interacts with, and averaged over the
#'   other variables. Curves fit the same formula on a logistic scale, so that they and their bands
#'   stay within 0 and 1.
#' @references Bell and McCaffrey (2002). Bias reduction in standard errors for linear regression
#'   with multi-stage samples. Survey Methodology 28, 169-181.
#' @seealso [component_counts()], for what changes within a component.
#' @examplesIf requireNamespace("estimatr", quietly = TRUE)
#' fit <- bnmf(austen$counts, rank = 10, seed = 1)
#' chapters <- data.frame(novel = austen$label)
#' chapters$progress <- ave(1:269, chapters$novel, FUN = function(at) seq_along(at) / length(at))
#' component_effects(fit, austen$counts, ~ progress + novel, chapters, replicate = "novel")
#' @export
component_effects <- function(fit, x, formula, data = NULL, replicate = NULL, level = 0.9, ...,
                              time = NULL, absent = c("zero", "unobserved"), batch = NULL,
                              samples_in = c("columns", "rows"), threads = NULL) {
  check_dots_empty(...)
  fit <- observation_model(fit)
  check_formula(formula)
  level <- check_fraction(level)
  require_package("estimatr", "Estimating effects")
  if (ncol(fit$w) < 2) abort("fit", "At rank one every share is one. Fit a higher rank.")
  if (identical(replicate, NA) && !is.null(time)) {
    abort("argument", "Samples in a series are not independent. Leave out {.code replicate = NA}.")
  }
  threads <- resolve_threads(threads)
  counts <- given_counts(x, samples_in, threads)
  if (are_new_samples(fit, counts$x)) {
    counts <- with_new_samples(fit, counts, x, check_absent(absent), batch, threads)
  } else if (is.null(batch) && missing(absent)) {
    counts <- with_fitted_samples(fit, counts)
  } else {
    abort("argument", "{.arg batch} and {.arg absent} are for new samples, but these were fitted.")
  }
  samples <- list(
    names = colnames(counts$x) %||% colnames(fit$h), count = ncol(counts$x),
    occupied = counts$totals > 0
  )
  design <- effect_design(samples, formula, data %||% sample_metadata(x), replicate, time)
  shares <- unbiased_shares(fit, counts, threads)
  if (length(design$samples) < nrow(shares)) shares <- shares[design$samples, , drop = FALSE]
  basis <- orthonormal(design$matrix)
  design <- with_dependence(design, basis$q, shares, search = is.null(replicate))
  known <- estimable_terms(design, basis)
  # An attribution's factors are not learnt at the cost of its shares.
  batches <- if (fit$method != "attribution") counts$batches$of_sample
  report_batch_terms(batches[design$samples], design)

  regression <- regress(design, basis$q, shares)
  components <- component_labels(fit)
  terms <- rep(colnames(design$matrix)[design$reported], each = length(components))
  contrasts <- diag(ncol(design$matrix))[which(design$reported)[known], , drop = FALSE]
  found <- test_contrasts(regression, turn_contrasts(basis, contrasts), level)
  rows <- match(seq_along(terms), which(rep(known, each = length(components))))
  structure(
    with_q(data.frame(component = components, term = terms, found[rows, ], row.names = NULL)),
    class = c("bnmf_effects", "data.frame"), level = level,
    curves = effect_curves(design, basis, regression, shares, components, level),
    tests = joint_tests(design, basis, regression, components),
    first = design$first, basis = design$basis
  )
}

# Which of the reported coefficients have an estimate and an error.
estimable_terms <- function(design, basis) {
  columns <- which(design$reported)
  terms <- colnames(design$matrix)[columns] # nolint: object_usage_linter.
  contrasts <- diag(ncol(design$matrix))[columns, , drop = FALSE]
  aliased <- is_aliased(basis, contrasts)
  assign <- attr(design$matrix, "assign")[columns]
  if (all(aliased[assign == assign[1]])) {
    abort(
      "argument", "The term {.val {terms[1]}} follows from the others, or has no samples.",
      "Simplify {.arg formula}. A donor or site with one treatment only belongs in",
      "{.arg replicate}, and not in the formula."
    )
  }
  replicate <- if (is.null(design$time)) design$replicate
  rows <- replicate_rows(basis$q, basis$q[, 0], replicate)
  alone <- rests_on_one(rows_alone(rows), turn_contrasts(basis, contrasts)) & !aliased
  lack <- c(
    "fewer than two", if (is.null(replicate)) "samples" else "replicates",
    "on one side of the comparison"
  )
  if (all(alone | aliased)) {
    abort(
      "replicates", "The term {.val {terms[alone][1]}} has", lack, "so its error is unknown.",
      "Merge rare levels, simplify the formula, or add replicates."
    )
  }
  if (any(alone)) inform("{.val {terms[alone]}} {?is/are} NA, with", lack, "to give an error.")
  if (any(aliased)) {
    inform("{.val {terms[aliased]}} {?is/are} NA: the data cannot tell {?it/them} from the rest.")
  }
  !alone & !aliased
}

report_batch_terms <- function(batch, design) {
  if (is.null(batch)) return(invisible())
  absorbed <- names(Filter(function(values) is_constant_within(values, batch), design$compared))
  if (length(absorbed) > 0) {
    warn(
      "batch", "{.var {absorbed}} {?is/are} constant within each batch, so the batch",
      "factors have absorbed some or all of the effect. To estimate it, fit without that batch."
    )
  }
}
