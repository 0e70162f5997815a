#' A catalogue of cell types
#'
#' Pools the samples of each label into one profile, and keeps the features that tell the labels
#' apart. With the result, [attribute_counts()] estimates the share of each label in bulk samples or
#' the spots of a slide. Those are shares of the counts: a type with larger cells counts for more.
#'
#' A profile is the sum of the label's samples, scaled to sum to one over all the features. So that
#' no feature is impossible, each first gets half a count, or less if that would add more than 1% to
#' the total; values that are not whole always get the 1%. A label's markers have the largest ratio
#' of their weight in it to their highest weight in any other, with 2e-5 added to both.
#'
#' @inheritParams common-arguments
#' @param x Counts of the reference samples, or mean profiles on any scale but a logarithmic one,
#'   with features in rows: a matrix, or anything that [as_counts()] takes.
#' @param label The type of each sample, or the name of a column of the metadata of `x`. If both it
#'   and the samples have names, they are matched. Samples with `NA` are left out. At most 1,024
#'   labels.
#' @param markers How many features to keep for each label. `Inf` keeps them all.
#' @return A matrix of features by labels, of class `bnmf_profiles`. A column sums to the share of
#'   the type's counts that the markers hold, and the class tells [attribute_counts()] and [bnmf()]
#'   not to scale it to one. `[` and [saveRDS()] keep the class, but a text file loses it.
#' @examples
#' reference <- seq(1, ncol(austen$counts), by = 2)
#' novels <- label_profiles(austen$counts[, reference], austen$label[reference])
#' mixed <- Matrix::rowSums(austen$counts[, c(2, 4, 60)])
#' round(attribute_counts(mixed, novels, seed = 1)$h, 2)
#' @export
label_profiles <- function(x, label, markers = 50, ..., samples_in = c("columns", "rows"),
                           threads = NULL) {
  check_dots_empty(...)
  if (!identical(markers, Inf)) markers <- check_whole(markers, 1)
  data <- prepare_counts(x, samples_in, resolve_threads(threads), "allow")
  if (data$first_fraction > 0 && identical(normalisation(data$x), "logarithms")) {
    abort("counts", "{.arg x} holds logarithms. Give the raw counts, or their means.")
  }
  if (missing(label)) abort("argument", "{.arg label} is missing. Give one for each sample.")
  label <- sample_factor(label, x, data$x, "label", 1024)
  labelled <- which(!is.na(label))
  if (length(labelled) == 0) abort("argument", "{.arg label} is NA for every sample.")
  reserve_memory(48 * nrow(data$x) * nlevels(label))
  member <- Matrix::sparseMatrix(
    labelled, as.integer(label)[labelled],
    x = 1, dims = c(length(label), nlevels(label)), dimnames = list(NULL, levels(label))
  )
  pooled <- as.matrix(data$x %*% member)
  empty <- levels(label)[colSums(pooled) == 0]
  if (length(empty) > 0) {
    abort("counts", "The samples labelled {.val {empty}} have no counts. Leave them out.")
  }
  added <- pmin(0.01 * colMeans(pooled), if (data$first_fraction > 0) Inf else 0.5)
  w <- normalise_columns(pooled + by_column(added, nrow(pooled)))
  kept <- marker_rows(w, markers)
  if (is.null(rownames(w)) && length(kept) < nrow(w)) {
    abort("counts", "Markers need feature names in {.arg x}. Name them, or say `markers = Inf`.")
  }
  as_profiles(w[kept, , drop = FALSE])
}

# One value for each sample, as a factor without unused levels.
sample_factor <- function(values, x, counts, arg, most) {
  values <- per_sample(from_metadata(values, x, arg), colnames(counts), ncol(counts), arg)
  if (length(dim(values)) == 2) values <- do.call(paste, unname(as.list(as.data.frame(values))))
  if (is.complex(values) || is.raw(values) || length(values) != ncol(counts)) {
    abort("argument", "{.arg {arg}} must have a label for each sample, not be {describe(values)}.")
  }
  values <- factor(values)
  if (nlevels(values) > most) {
    abort("argument", "{.arg {arg}} has {nlevels(values)} labels; the limit is {big_number(most)}.")
  }
  values
}

marker_rows <- function(w, markers) {
  if (markers >= nrow(w)) return(seq_len(nrow(w)))
  largest <- function(w) cbind(seq_len(nrow(w)), max.col(w, ties.method = "first"))
  top <- largest(w)
  rest <- replace(w, top, 0)
  second <- rest[largest(rest)]
  first <- w[top]
  chosen <- lapply(seq_len(ncol(w)), function(k) {
    ratio <- (w[, k] + 2e-5) / (ifelse(top[, 2] == k, second, first) + 2e-5)
    order(ratio, decreasing = TRUE)[seq_len(markers)]
  })
  unique(unlist(chosen))
}

as_profiles <- function(w) structure(w, class = c("bnmf_profiles", "matrix", "array"))

#' @export
`[.bnmf_profiles` <- function(x, ...) {
  part <- NextMethod()
  if (is.matrix(part)) as_profiles(part) else part
}

#' @export
print.bnmf_profiles <- function(x, ...) {
  cat(sprintf("<bnmf_profiles> %s features by %s labels\n", big_number(NROW(x)), NCOL(x)))
  print(utils::head(unclass(x)), digits = 3)
  invisible(x)
}
