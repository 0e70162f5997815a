# A catalogue from as_catalogue(), on the `features` of some counts: names or NULL, and `count` of
# them. `w` is zero where the catalogue is not `listed`, and its columns sum to one unless it is
# `partial`. `of` is the argument that holds those features, and `totals` are its counts if the
# catalogue is to explain them all.
align_catalogue <- function(catalogue, features, count, arg, of = "x", totals = NULL) {
  reserve_memory(32 * count * ncol(catalogue$w))
  rows <- catalogue_rows(catalogue, features, count, arg, of)
  listed <- !is.na(rows)
  unused <- nrow(catalogue$w) - sum(listed)
  if (!catalogue$partial) require_overlap(catalogue, rows, features, totals, arg, of)
  if (!all(listed) && !catalogue$partial) {
    inform("{.arg {arg}} lacks {sum(!listed)} feature{?s} of {.arg {of}}; taking zero there.")
  }
  if (unused > 0) {
    inform(
      "{.arg {of}} lacks {unused} feature{?s} of {.arg {arg}};",
      if (catalogue$partial) "using the others." else "rescaling it to the others."
    )
  }
  w <- catalogue$w[rows, , drop = FALSE]
  w[!listed, ] <- 0
  rownames(w) <- features
  empty <- colnames(w)[colSums(w) == 0]
  if (length(empty) > 0) {
    abort(
      "argument", "{.arg {arg}} is zero on every feature of {.arg {of}} in {.val {empty}}. Drop it."
    )
  }
  list(
    w = if (catalogue$partial) w else normalise_columns(w), listed = listed,
    partial = catalogue$partial
  )
}

# Components that are rescaled to a few of their features look like other components, and a few
# features of the counts say little about the rest.
least_overlap <- 0.75

require_overlap <- function(catalogue, rows, features, totals, arg, of) {
  listed <- !is.na(rows)
  sizes <- c(length(rows), nrow(catalogue$w))
  enough <- sum(listed) >= min(sizes) / 2
  if (!is.null(totals)) {
    kept <- colSums(catalogue$w[rows[listed], , drop = FALSE]) / colSums(catalogue$w)
    enough <- min(mean(kept, na.rm = TRUE), sum(totals[listed]) / sum(totals)) >= least_overlap
  }
  if (!isFALSE(enough)) return(invisible())
  abort(
    "argument", "Only {sum(listed)} feature{?s} match{?es/} between the {sizes[1]} of {.arg {of}}",
    "and the {sizes[2]} of {.arg {arg}}.",
    if (!all(listed)) "Check the names: {.arg {arg}} lacks {describe(features[!listed][1])}.",
    if (sum(listed) < sizes[2]) "Give features that were never seen as rows of zeros.",
    "To use the shared features alone, subset both to them; or give {.fn label_profiles}, which",
    "may be partial."
  )
}

# For each feature, its row of the catalogue or NA.
catalogue_rows <- function(catalogue, features, count, arg, of) {
  size <- dim(catalogue$w)
  transposed <- "Its components must be in columns: transpose it."
  if (length(catalogue$labels) == 0 || is.null(features)) {
    if (size[1] != count) {
      abort(
        "argument", "{.arg {arg}} has {size[1]} row{?s}, but {.arg {of}} has {count} feature{?s}.",
        if (size[2] == count) transposed, "To match features by name, both need names."
      )
    }
    inform("Matching the features of {.arg {arg}} by position, since names are lacking.")
    return(seq_len(count))
  }
  labels <- Filter(Negate(anyDuplicated), catalogue$labels)
  if (length(labels) == 0) labels <- list(unique_features(catalogue$labels[[1]], arg))
  found <- lapply(labels, match_channels, names = features)
  rows <- found[[which.min(vapply(found, function(at) sum(is.na(at)), 0))]]
  if (all(is.na(rows))) {
    for (table in labels) refuse_strands(features, table, of)
    turned <- !all(is.na(match_channels(features, colnames(catalogue$w))))
    abort(
      "argument", "{.arg {arg}} has none of the features of {.arg {of}}: it has",
      "{describe(labels[[1]][1])} where {.arg {of}} has {describe(features[1])}.",
      if (turned) transposed else "Use the same names, with the features in rows."
    )
  }
  rows
}

# The `w` of an aligned catalogue. What a partial one leaves over goes to the features that it does
# not list, in proportion to their `totals`, if they have any.
complete_catalogue <- function(aligned, totals) {
  others <- totals * !aligned$listed
  if (!aligned$partial || sum(others) == 0) return(aligned$w)
  aligned$w + outer(others / sum(others), pmax(1 - colSums(aligned$w), 0))
}
