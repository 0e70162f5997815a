# An exome or a panel offers each feature more or less often than the catalogue's genomes did.

# A matrix with a row for each feature of the counts, and a column for each sample or one for all.
# Only the ratios within a column matter, so each has the mean one.
resolve_opportunities <- function(opportunities, counts) {
  if (is.null(opportunities)) return(NULL)
  if (is.data.frame(opportunities) || isS4(opportunities)) opportunities <- as.matrix(opportunities)
  if (!is.numeric(opportunities) || length(dim(opportunities)) > 2 ||
        !is_non_negative(as.double(opportunities))) {
    abort("argument", "{.arg opportunities} must be finite numbers, none negative.")
  }
  values <- as.matrix(opportunities)
  values <- values[opportunity_rows(values, counts), , drop = FALSE]
  if (ncol(values) > 1) {
    values <- t(per_sample(t(values), colnames(counts), ncol(counts), "opportunities"))
  }
  if (min(colSums(values)) == 0) abort("argument", "{.arg opportunities} are all zero in a column.")
  columns <- if (ncol(values) > 1) rep(seq_len(ncol(counts)), diff(counts@p)) else 1
  impossible <- counts@i[values[cbind(counts@i + 1, rep_len(columns, length(counts@i)))] == 0] + 1
  if (length(impossible) > 0) {
    abort(
      "argument", "{.arg opportunities} are zero for the feature",
      "{label_or_number(rownames(counts), impossible[1])}, which has counts. Correct either."
    )
  }
  unname(normalise_columns(values)) * nrow(values)
}

opportunity_rows <- function(values, counts) {
  features <- rownames(counts)
  if (is.null(features) || is.null(rownames(values))) {
    if (nrow(values) == nrow(counts)) return(seq_len(nrow(counts)))
    abort(
      "argument", "{.arg opportunities} has {nrow(values)} row{?s} for {nrow(counts)} feature{?s}.",
      "Give one for each, or name both."
    )
  }
  rows <- match_channels(features, rownames(values))
  if (all(is.na(rows))) {
    rows <- match(substitution_context(spell_substitution(features)), rownames(values))
  }
  if (anyNA(rows) || anyDuplicated(rownames(values))) {
    abort(
      "argument", "{.arg opportunities} must name each feature once.",
      if (anyNA(rows)) "It lacks {describe(features[is.na(rows)][1])}."
    )
  }
  rows
}

# The opportunities of each sample over the `usual` ones, or NULL where they are all the same.
relative_opportunities <- function(values, usual, samples) {
  if (is.null(values)) return(NULL)
  relative <- values / pmax(usual, 1e-300)
  relative[usual == 0, ] <- 1
  if (max(abs(relative - 1)) > 1e-12) matrix(relative, nrow(relative), samples)
}

# The components as those opportunities let them be seen. A last row for the features that the
# counts lack stays as it is.
offer_components <- function(w, usual) {
  w <- w * c(usual, 1)[seq_len(nrow(w))]
  if (min(colSums(w)) == 0) {
    abort(
      "argument", "{.arg opportunities} are zero on every feature of",
      "{.val {colnames(w)[colSums(w) == 0]}}. Drop that from {.arg catalogue}."
    )
  }
  normalise_columns(w)
}
