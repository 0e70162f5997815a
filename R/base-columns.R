# Each value repeated down one column of a matrix with this many rows. On long columns it is four
# times as fast as rep(each = ).
by_column <- function(values, rows) rep.int(values, rep.int(rows, length(values)))

# Columns that sum to one. A column of zeros becomes uniform.
normalise_columns <- function(values) {
  totals <- colSums(values)
  if (0 %in% totals) {
    values[, totals == 0] <- 1
    totals <- colSums(values)
  }
  values / by_column(totals, nrow(values))
}

# The same for `values + added`, where `added` goes down the rows, with no copy on the way. The
# result has its `rows` and `columns` in the given order, and then takes the `names`.
proportions_of <- function(values, added, threads, rows = seq_len(nrow(values)),
                           columns = seq_len(ncol(values)), names = NULL) {
  native("proportions", list(
    values = values, added = rep_len(as.double(added), nrow(values)), rows = rows - 1L,
    columns = columns - 1L, names = names, threads = threads
  ))$proportions
}
