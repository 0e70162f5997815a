# What the columns of a long table are usually called, in lower case and without an ending "id".
usual_columns <- list(
  feature = c(
    "feature", "term", "word", "token", "ngram", "bigram", "stem", "lemma", "gene", "species",
    "sp", "taxon", "otu", "asv", "mutation", "mutationtype", "context", "var1"
  ),
  sample = c(
    "sample", "document", "doc", "book", "chapter", "cell", "barcode", "site", "plot", "patient",
    "var2"
  ),
  count = c("n", "count", "counts", "freq", "frequency", "value", "abund", "abundance")
)

plain_heading <- function(headings) sub("(.)id$", "\\1", gsub("[^a-z0-9]", "", tolower(headings)))

usual_for <- function(role, headings) headings[plain_heading(headings) %in% usual_columns[[role]]]

# Whether a column with this heading holds names, even if they look like numbers.
heads_names <- function(heading) {
  others <- c("id", "name", "entrez", "entrezgene", "year")
  plain_heading(heading) %in% c(usual_columns$feature, usual_columns$sample, others)
}

is_text <- function(column) is.character(column) || is.factor(column)

# Headings alone are not enough: the columns of a wide table may be the words "book" and "value".
looks_long <- function(x, text = vapply(x, is_text, TRUE)) {
  roles <- lengths(lapply(names(usual_columns), usual_for, names(x))) > 0
  sum(roles) >= 2 && (any(text[-1]) || (length(x) == 3 && roles[3] && spans_samples(x)))
}

spans_samples <- function(x) {
  features <- usual_for("feature", names(x))
  length(usual_for("sample", names(x))) > 0 || anyDuplicated(x[[features[1]]]) > 0
}

max_long_columns <- 6

# Whether the first column and another are the keys of a long table, whatever their headings: the
# values of each repeat, but no pair does. Numbers must also be in order, since counts repeat too.
has_keys <- function(columns) {
  if (!length(columns) %in% 3:max_long_columns) return(FALSE)
  share <- function(column) length(unique(column)) / length(column)
  first <- columns[[1]]
  numbers <- suppressWarnings(as.numeric(as.character(first)))
  pairs_with <- function(other) {
    shares <- c(share(first), share(other))
    max(shares) <= 0.9 && min(shares) <= 0.6 && !anyDuplicated(paste(first, other))
  }
  (anyNA(numbers) || !is.unsorted(numbers)) && length(first) > 4 &&
    any(vapply(columns[-c(1, length(columns))], pairs_with, NA))
}

#' @rdname as_counts
#' @export
as_counts.data.frame <- function(x, feature = NULL, sample = NULL, # nolint: object_name_linter.
                                 count = NULL, ...) {
  check_dots_empty(...)
  given <- list(feature = feature, sample = sample, count = count)
  if (all(vapply(given, is.null, TRUE)) && !looks_long(x)) return(wide_counts(x))
  long_counts(x, long_columns(x, given))
}

as_labels <- function(values) {
  if (inherits(values, "integer64")) require_package("bit64", "A 64-bit integer")
  if (!is.double(values) || is.object(values)) return(as.character(values))
  if (any(abs(values) > 2^53, na.rm = TRUE)) {
    abort("counts", "Numbers above 2^53 have lost their last digits. Read such names as text.")
  }
  labels <- sprintf("%.15g", values)
  longer <- which(suppressWarnings(as.double(labels)) != values | abs(values) >= 1e15)
  replace(labels, longer, sprintf("%.17g", values[longer]))
}

wide_counts <- function(x) {
  columns <- as.list(x)
  rows <- if (.row_names_info(x) > 0) rownames(x)
  if (length(columns) > 0 && leads_with_names(columns[[1]], names(x)[1])) {
    rows <- as_labels(columns[[1]])
    columns <- columns[-1]
  }
  names <- list(rows, names(columns))
  for (j in seq_along(columns)) check_count_column(columns[[j]], j, names)
  if (anyDuplicated(rows) && has_keys(c(list(rows), columns))) {
    abort(
      "counts", "{.arg x} looks like a long table. Give {.fn as_counts} its {.arg feature},",
      "{.arg sample} and {.arg count} columns. If it is wide, make its names unique."
    )
  }
  from_columns(lapply(columns, plain_numbers), nrow(x), names)
}

from_columns <- function(columns, rows, names) {
  stored <- lapply(unname(columns), function(column) which(is.na(column) | column != 0))
  values <- unlist(Map(function(column, at) as.double(column[at]), columns, stored), FALSE, FALSE)
  from_triplets(
    as.integer(unlist(stored)), rep(seq_along(stored), lengths(stored)), values,
    c(rows, length(columns)), names
  )
}

leads_with_names <- function(column, heading) {
  if (is_text(column) || inherits(column, c("Date", "POSIXt"))) return(TRUE)
  numbered <- heads_names(heading) && !anyDuplicated(column)
  if (numbered) inform("The numbers in the first column, {describe(heading)}, were taken as names.")
  numbered
}

check_count_column <- function(column, j, names) {
  if ((is.numeric(column) || is.logical(column)) && is.null(dim(column))) return(invisible())
  text <- if (is_text(column)) as.character(column)
  row <- which(!is.na(text) & is.na(suppressWarnings(as.numeric(text))))[1]
  abort(
    "counts", "{.arg x} must hold numbers, but",
    if (is.na(row)) "its column {describe(names[[2]][j])} has the class {class(column)[1]}.",
    if (!is.na(row)) "has {describe(text[row])} in {name_cell(c(row, j), names)}.",
    "Only the first column may hold names. If the table is long, give {.fn as_counts} its",
    "{.arg feature}, {.arg sample} and {.arg count} columns."
  )
}

# The column for each role: the given one, else the one with a usual name, else the only one left.
long_columns <- function(x, columns = list(), text = vapply(x, is_text, TRUE)) {
  for (role in names(Filter(Negate(is.null), columns))) {
    check_choice(c(columns[[role]], if (length(columns[[role]]) > 1) NA), names(x), role)
  }
  left <- function(among = TRUE) setdiff(names(x)[among], unlist(columns))
  for (role in names(usual_columns)) columns[[role]] <- columns[[role]] %||% usual_for(role, left())
  for (role in c("feature", "sample")) {
    if (length(columns[[role]]) == 0) columns[[role]] <- left(text | length(left()) == 1)
    if (length(columns[[role]]) != 1) abort_unclear_column(x, role)
  }
  if (length(columns$count) > 1 || (length(columns$count) == 0 && length(left(!text)) > 0)) {
    abort_unclear_column(x, "count", "If each row counts once, drop the other numbers.")
  }
  if (anyDuplicated(unlist(columns))) {
    abort("argument", "{.arg feature}, {.arg sample} and {.arg count} must be different columns.")
  }
  columns
}

abort_unclear_column <- function(x, role, ...) {
  abort(
    "counts", "{.arg x} is a long table, and it is not clear which column holds the {role}s.",
    "Give {.fn as_counts} a {.arg {role}} from {.or {.val {names(x)}}}.", ...
  )
}

long_counts <- function(x, columns) {
  features <- long_key(x, columns$feature)
  samples <- long_key(x, columns$sample)
  values <- rep(1, nrow(x))
  if (length(columns$count) == 1) {
    values <- x[[columns$count]]
    if (!is.numeric(values) && !is.logical(values)) {
      abort(
        "counts", "{.arg x} must hold numbers in its column {describe(columns$count)}, not",
        "values of class {class(values)[1]}. Convert them."
      )
    }
  }
  names <- list(features$names, samples$names)
  from_triplets(features$index, samples$index, values, lengths(names), names)
}

long_key <- function(x, column) {
  values <- x[[column]]
  if (!is.atomic(values) || !is.null(dim(values))) {
    abort("counts", "{.arg x} must hold one name a row in its column {describe(column)}.")
  }
  if (inherits(values, "integer64")) values <- as_labels(values)
  if (anyNA(values)) {
    abort(
      "counts", "{.arg x} has NA in row {which(is.na(values))[1]} of its column",
      "{describe(column)}. Drop that row, or give it a name."
    )
  }
  if (is.factor(values)) return(list(index = as.integer(values), names = levels(values)))
  distinct <- unique(values)
  list(index = match(values, distinct), names = as_labels(distinct))
}
