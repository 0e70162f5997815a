#' The components of samples
#'
#' Gives how much of each component new samples have. They are fitted with the components held
#' fixed, each on its own, so a sample's result does not depend on the others. For the fitted
#' samples this comes close to `h`, but not exactly.
#'
#' @param object A `bnmf_fit`.
#' @param newdata Counts as for [bnmf()], a vector for one sample, or `NULL` for the fitted samples.
#'   Features are matched by name if both sides have names. One that the fit lacks is left out.
#'   Unless both have the same features, a message says how much of `newdata` was used. A
#'   sample with no counts in the fit's features gets the proportions of the prior, with a message.
#' @param type `"proportions"`, or the `"counts"` that fall to each component, with those expected
#'   for missing values.
#' @param absent How to treat the fit's features that `newdata` lacks: as `"zero"`, like a word that
#'   a text does not use, or as `"unobserved"`, like a gene outside a panel. If it is not given they
#'   are zeros, but it is an error if the samples are too large to lack them by chance.
#' @param batch The batch of each new sample, as for [bnmf()]. A batch that the fit has seen is
#'   corrected by the same factors. A new one with 50 samples or more learns its own. These absorb
#'   whatever all its samples share, so it should hold a similar mix of samples. `NULL` reads the
#'   same columns of the metadata as the fit did, if `newdata` has metadata too, and otherwise
#'   corrects nothing.
#' @param device As for [bnmf()]. `NULL` means the CPU for a fit that was made there, and otherwise
#'   `"auto"`.
#' @inheritParams common-arguments
#' @return A matrix of components by samples.
#' @examples
#' fit <- bnmf(austen$counts[, -(1:2)], rank = 6, seed = 1)
#' round(predict(fit, austen$counts[, 1:2]), 2)
#' @export
predict.bnmf_fit <- function(object, newdata = NULL, type = c("proportions", "counts"),
                             absent = c("zero", "unobserved"), ...,
                             batch = NULL, samples_in = c("columns", "rows"), device = NULL,
                             threads = NULL) {
  check_dots_empty(...)
  object <- check_fit(object, "object")
  type <- check_choice(type)
  absent <- check_absent(absent)
  way <- new_way(device %||% device_after(object), threads)
  check_batch_is_new(batch, newdata)
  if (is.null(newdata)) return(if (type == "counts") token_margins(object) else object$h)

  what <- if (type == "counts") "tokens" else "h"
  if (is_shards(newdata) || is_delayed(newdata)) {
    data <- prepare_large(newdata, samples_in, way$threads, arg = "newdata")
    batches <- new_batches(object, data, fitted_batch(object, batch, newdata, data), absent, way)
    return(place_blocks(object, data, absent, way, batches, what))
  }
  new <- new_samples(object, newdata, samples_in, way$threads, absent)
  batch <- fitted_batch(object, batch, newdata, new$given)
  place_samples(object, new, way, new_batches(object, new$given, batch, absent, way), what)
}

check_batch_is_new <- function(batch, newdata) {
  if (!is.null(batch) && is.null(newdata)) {
    abort("argument", "{.arg batch} is for {.arg newdata}. The fitted samples keep their own.")
  }
}

place_blocks <- function(fit, data, absent, way, batches, what) {
  report_overlap(fit, data, match_features(fit, data$x, "newdata"), absent)
  reserve_memory(32 * ncol(fit$w) * ncol(data$x))
  do.call(cbind, map_blocks(data$x, function(block, samples) {
    new <- suppressMessages(
      suppressWarnings(new_samples(fit, block, "columns", way$threads, unname(absent)))
    )
    if (!is.null(batches)) batches$of_sample <- batches$of_sample[samples]
    place_samples(fit, new, way, batches, what)
  }))
}

# Checked counts of the features that the fit knows, as `data`. `align` takes a matrix with the
# fit's features to one with theirs, and `known` is the fit's `w` so aligned. `rows` are those
# features among the fit's, and `given` has all the features of `newdata`. `absent` is NULL where
# the user has no such choice.
new_samples <- function(fit, newdata, samples_in, threads, absent = NULL, fractions = "warn",
                        arg = "newdata") {
  if (is.numeric(newdata) && length(dim(newdata)) < 2) {
    newdata <- matrix(newdata, dimnames = list(names(newdata), NULL))
    samples_in <- "columns"
  }
  data <- prepare_counts(newdata, samples_in, threads, fractions, arg, unobserved = "allow")
  rows <- match_features(fit, data$x, arg)
  report_overlap(fit, data, rows, absent)
  shared <- !is.na(rows)
  rows <- rows[shared]
  given <- data

  # Features that were not measured act as one more, which is missing in every sample.
  pooled <- identical(absent, "unobserved") && length(rows) < nrow(fit$w)
  if (pooled || !all(shared)) {
    reshape <- function(m, last) rbind(m[shared, , drop = FALSE], if (pooled) last)
    x <- reshape(data$x, 0)
    rownames(x) <- NULL
    gaps <- if (pooled || !is.null(data$missing)) {
      reshape(data$missing %||% with_values(data$x, 0 * data$x@x), 1)
    }
    data <- c(suppressWarnings(prepare_counts(x, "columns", threads)), missing_cells(gaps))
  }
  align <- function(w) {
    rbind(w[rows, , drop = FALSE], if (pooled) colSums(w[-rows, , drop = FALSE]))
  }
  list(data = data, align = align, known = align(fit$w), rows = rows, given = given)
}
