# Where a data frame keeps the samples' names: in its row names, in a column, or nowhere.

# The `names` of its rows, or NULL, and the `column` that has them, if one does.
frame_names <- function(frame, samples, arg) {
  rows <- attr(frame, "row.names")
  if (is.character(rows) && any(rows %in% samples)) return(list(names = rows))
  numbers <- suppressWarnings(as.double(samples))
  column <- naming_column(frame, samples, numbers, arg)
  if (!is.null(column)) {
    return(list(names = as_sample_names(frame[[column]], samples, numbers), column = column))
  }
  if (is.character(rows)) return(list(names = rows))
  if (.row_names_info(frame) > 0) list(names = numbered_names(rows, samples, numbers, arg))
}

# read.csv() makes integers of names that are numbers. Sorting and subsetting leave integers too.
numbered_names <- function(rows, samples, numbers, arg) {
  names <- as_sample_names(rows, samples, numbers)
  if (identical(names, samples)) return(names)
  share <- mean(samples %in% names)
  if (share == 1 && (counts_up(numbers) || counts_up(rows))) abort_numbered(arg, "row names")
  if (share > 0.5 && !counts_up(rows)) names
}

# Numbers are compared as numbers, since 100000 prints as 1e+05 and "007" is read as 7.
as_sample_names <- function(values, samples, numbers) {
  if (!is.numeric(values)) return(as.character(values))
  at <- match(values, numbers, incomparables = NA)
  replace(samples[at], is.na(at), as.character(values[is.na(at)]))
}

counts_up <- function(numbers) setequal(numbers, seq_along(numbers))

# A column names the samples if it has most of them, once each. Any that it lacks are then an error.
naming_column <- function(frame, samples, numbers, arg) {
  if (ncol(frame) < 2) return(NULL)
  places <- lapply(frame, places_in, samples, numbers)
  shares <- vapply(places, \(at) mean(!is.na(at)), 0)
  # Days and coordinates can run over most of the numbers of numbered samples by chance.
  doubtful <- vapply(frame, is.numeric, NA) & counts_up(numbers)
  columns <- which(shares == max(shares) & shares > ifelse(doubtful, 1 - 1e-12, 0.5))
  if (length(columns) == 0) return(NULL)
  columns <- columns[order(doubtful[columns])]
  in_order <- columns[vapply(places[columns], identical, NA, seq_along(samples))]
  column <- c(in_order, columns)[[1]]
  if (doubtful[column]) {
    if (length(in_order) > 0) return(NULL)
    abort_numbered(arg, paste("column", names(frame)[column]))
  }
  if (length(in_order) == 0 && length(unique(places[columns[!doubtful[columns]]])) > 1) {
    abort(
      "argument", "The columns {.field {names(frame)[columns]}} of {.arg {arg}} have the samples'",
      "names in different orders. Make the right one its row names."
    )
  }
  column
}

places_in <- function(values, samples, numbers) {
  if (!is.null(dim(values))) return(NA)
  if (is.character(values) || is.factor(values)) return(match(samples, values))
  numbered <- is.numeric(values) && !anyNA(numbers) && !anyDuplicated(values)
  if (numbered) match(numbers, values) else NA
}

abort_numbered <- function(arg, where) {
  abort(
    "argument", "The samples are numbered, and the {where} of {.arg {arg}} could be their names or",
    "just numbers. To match by name, make them row names of text, with {.fn as.character}.",
    "To match by position, say {.code rownames({arg}) <- NULL}",
    if (where == "row names") "instead." else "and give the counts no sample names."
  )
}
