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

# (values + added) * scales, with no copy on the way. `added` goes down the rows, and `scales` has a
# column for each `group` of the columns. Each column is then brought to its one of the `totals`; or
# where it has none, multiplied by its `times`.
#
# Gives the columns' `sums` before that step, and the `values`, with their `rows` and `columns` in
# the given order and then with the `names`. Unless they are `kept`, it gives only their `row_sums`.
# `group`, `totals` and `times` are in the new order.
scale_columns <- function(values, threads, added = 0, scales = 1, group = NULL, totals = NULL,
                          times = NULL, rows = seq_len(nrow(values)),
                          columns = seq_len(ncol(values)), names = NULL, kept = TRUE) {
  each <- function(numbers, count) if (!is.null(numbers)) rep_len(as.double(numbers), count)
  native("scale_columns", list(
    values = values, added = each(added, nrow(values)), groups = NCOL(scales),
    scales = each(scales, nrow(values) * NCOL(scales)), group = as.integer(group) - 1L,
    totals = each(totals, ncol(values)), times = each(times, ncol(values)), rows = rows - 1L,
    columns = columns - 1L, names = names, kept = kept, threads = threads
  ))
}

proportions_of <- function(values, added, threads, ...) {
  scale_columns(values, threads, added, totals = 1, ...)$values
}
