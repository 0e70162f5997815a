# Feature names that repeat. Only their order tells such features apart.

unique_features <- function(names, arg) {
  if (!anyDuplicated(names)) return(names)
  inform(
    "{.arg {arg}} repeats feature names, such as {describe(names[anyDuplicated(names)])}.",
    "They were made unique."
  )
  make.unique(paste(names))
}

# `x` with unique feature names. It remembers the names that repeated, under their new ones.
with_unique_features <- function(x, arg) {
  given <- rownames(x)
  if (!anyDuplicated(given)) return(x)
  x@Dimnames[[1]] <- unique_features(given, arg)
  repeats <- given %in% given[duplicated(given)]
  structure(x, repeated = stats::setNames(given, rownames(x))[repeats])
}

# Of a matrix, of shards or of a fit.
repeated_names <- function(x) if (is.list(x)) x[["repeated"]] else attr(x, "repeated", exact = TRUE)

# For each row of `x`, its place among the `names` of `other`, or NA. A name that repeated needs all
# its rows on both sides, and the features in one order.
match_rows <- function(x, other, arg, names = rownames(other)) {
  rows <- match(rownames(x), names)
  repeated <- c(repeated_names(x), repeated_names(other))
  shared <- names(repeated) %in% rownames(x)[!is.na(rows)]
  reordered <- length(repeated_names(x)) > 0 && is.unsorted(rows, na.rm = TRUE)
  doubtful <- repeated[shared & (reordered | repeated %in% repeated[!shared])]
  if (length(doubtful) > 0) {
    abort(
      "counts", "The features of {.arg {arg}} cannot be matched by name, since several were called",
      "{describe(doubtful[[1]])}. Keep all of those and the order of the features, or give each",
      "feature a name of its own from the start."
    )
  }
  rows
}

# Ecologists and data frames put samples in rows, and often only number them.
report_orientation <- function(x, arg) {
  rows <- rownames(x) %||% "1"
  numbered <- grepl("^[0-9]+$", rows[1], useBytes = TRUE) &&
    all(rows %in% seq_len(10 * nrow(x)))
  if (numbered && !all(grepl("^[VX]?[0-9]*$", colnames(x), useBytes = TRUE))) {
    inform(
      "The rows of {.arg {arg}} are only numbered, and were taken for features. Its columns, such",
      "as {describe(colnames(x)[1])}, were taken for samples. Say which holds the samples with",
      '{.code samples_in = "rows"} or {.code "columns"}.'
    )
  }
}
