# The samples of a kernel as a `dgCMatrix`. Unlike counts, they can be fractions or negative.
prepare_samples <- function(x, kernel, samples_in, threads, arg = "x") {
  samples_in <- check_choice(samples_in, c("columns", "rows"))
  if (!missing(x) && knows_orientation(x)) samples_in <- "columns"
  x <- as_sparse(x, arg)
  native("census", list(x = x, threads = threads)) # It refuses a corrupt matrix.
  check_size(x, samples_in, arg)
  if (samples_in == "rows") x <- Matrix::t(x)
  check_kernel_values(x, kernel, samples_in, arg)
  with_unique_features(x, arg)
}

check_kernel_values <- function(x, kernel, samples_in, arg) {
  refuse <- function(bad, remedy) {
    abort("counts", "{.arg {arg}} has {name_non_zero(x, which(bad)[1], samples_in)}.", remedy)
  }
  if (anyNA(x@x)) refuse(is.na(x@x), "A kernel needs every value: drop that feature or sample.")
  lowest <- min(x@x, 0)
  if (max(x@x, -lowest) > 1e15) {
    refuse(abs(x@x) > 1e15, "Values must be finite and at most 1e15 in size: rescale them.")
  }
  if (lowest < 0 && kernel$name %in% c("chi2", "exp_chi2")) {
    refuse(x@x < 0, 'A chi-squared kernel takes no negative values: use {.code kernel = "rbf"}.')
  }
}

# Checked samples with exactly the features of `known`, in its order.
align_samples <- function(x, known, kernel, samples_in, threads, arg) {
  if (is.numeric(x) && length(dim(x)) < 2) {
    x <- matrix(x, dimnames = list(names(x), NULL))
    samples_in <- "columns"
  }
  x <- prepare_samples(x, kernel, samples_in, threads, arg)
  if (is.null(rownames(x)) || is.null(rownames(known))) {
    if (nrow(x) == nrow(known)) return(x)
    abort(
      "counts", "{.arg {arg}} has {nrow(x)} feature{?s}, but needs {nrow(known)}.",
      if (ncol(x) == nrow(known)) "Its samples may lie the other way: see {.arg samples_in}.",
      "To match features by name, both sides need names."
    )
  }
  if (identical(rownames(x), rownames(known))) return(x)
  rows <- match_rows(x, known, arg)
  if (all(is.na(rows))) {
    abort(
      "counts", "{.arg {arg}} has none of the known features, such as",
      "{describe(rownames(known)[1])}. Check its names, and {.arg samples_in}."
    )
  }
  found <- which(!is.na(rows))
  lacking <- nrow(known) - length(found)
  if (anyNA(rows) || lacking > 0) {
    inform(
      "Using {length(found)} of the {nrow(x)} feature{?s} of {.arg {arg}}.",
      if (lacking > 0) "The {lacking} that it lacks {?is/are} taken as zero."
    )
  }
  Matrix::sparseMatrix(rows[found], found, x = 1, dims = c(nrow(known), nrow(x))) %*% x
}
