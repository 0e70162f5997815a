# From the text of a table's cells to counts.

is_numeral <- function(text) {
  grepl("^[-+]?([0-9][0-9., '\u00a0\u202f]*|[.,][0-9]+)([eE][-+]?[0-9]+)?$", text)
}

is_missing_cell <- function(text) text %in% c("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan")

table_counts <- function(cells, names, path) {
  if (length(cells) == 0 || length(cells[[1]]) == 0) abort_file(path, "has names, but no counts.")
  for (side in 1:2) {
    unnamed <- which(names[[side]] == "")
    if (length(unnamed) > 0) {
      abort_file(
        path, "has no name for {c('row', 'column')[side]} {unnamed[1]} of its counts. Name it,",
        "or look for a row with too many cells."
      )
    }
  }
  stored <- lapply(cells, function(column) which(column != "0"))
  i <- unlist(stored)
  j <- rep(seq_along(stored), lengths(stored))
  place <- function(at) name_cell(c(i[at], j[at]), names)
  values <- parse_counts(unlist(Map(`[`, cells, stored)), path, place)
  from_triplets(i, j, values, c(length(cells[[1]]), length(cells)), names)
}

# `place` says where an element of `text` stood.
parse_counts <- function(text, path, place) {
  distinct <- unique(text)
  require_utf8(distinct, path)
  refuse <- function(bad, ...) {
    at <- if (any(bad)) match(distinct[bad][1], text)
    if (!is.null(at)) abort_file(path, "has {describe(text[at])} in {place(at)}.", ...)
  }
  plain <- trimws(distinct, whitespace = "[\\h]")
  numerals <- is_numeral(plain)
  refuse(
    may_be_grouped(plain, ",") | may_be_grouped(plain, "."),
    "Its mark could stand for thousands or for decimals: save the numbers without separators",
    "of thousands."
  )
  missing <- is_missing_cell(plain)
  plain <- chartr(",", ".", gsub("[ '\u00a0\u202f](?=[0-9]{3}(?![0-9]))", "", plain, perl = TRUE))
  numbers <- suppressWarnings(as.numeric(ifelse(numerals, plain, NA)))
  refuse(
    is.na(numbers) & !missing,
    "Counts must be numbers. Correct it, empty it, or say which {.arg columns} hold counts."
  )
  values <- numbers[match(text, distinct)]
  if (any(missing)) {
    inform(
      "{sum(is.na(values))} cell{?s} had no count and became NA, starting with",
      "{place(which(is.na(values))[1])}. NA means unobserved: write 0 where none was seen.",
      if (text[length(text)] == "") "The last cell is one of them: was the file cut short?"
    )
  }
  values
}

# Numbers such as 1,234, unless another shows that `mark` stands for decimals.
may_be_grouped <- function(text, mark) {
  grouped <- grepl(sprintf("^[1-9][0-9]{0,2}([%s][0-9]{3})+([.,][0-9]{1,2})?$", mark), text)
  grouped & all(grouped[grepl(mark, text, fixed = TRUE) & is_numeral(text)])
}
