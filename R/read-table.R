read_table <- function(path, lines, row_names, col_names) {
  separator <- find_separator(lines)
  plain <- if (!isFALSE(row_names) && !isFALSE(col_names)) read_plain(path, lines[1], separator)
  drop_totals(plain %||% read_as_text(path, lines, separator, row_names, col_names))
}

# Much faster, for a table of whole numbers and names that leaves no doubt. Otherwise NULL.
read_plain <- function(path, first_line, separator) {
  header <- unquote(strsplit(paste0(first_line, separator), unquoted(separator), perl = TRUE)[[1]])
  if (length(header) < 4 || !all(nzchar(header[-1])) || any(is_numeral(header))) return(NULL)
  columns <- tryCatch(
    read_fields(
      path,
      sep = separator, skip = 1, colClasses = list(character = 1), na.strings = NULL, fill = TRUE,
      integer64 = "double"
    ),
    bnmf_error_file = function(e) list(character())
  )
  rows <- columns[[1]]
  columns <- unclass(columns)[-1]
  whole <- function(column) is.integer(column) && !is.object(column) && !anyNA(column)
  if (length(header) == length(columns) + 1) header <- header[-1]
  plain <- all(
    length(header) == length(columns), nzchar(header[1]), !heads_names(header[1]),
    vapply(columns, whole, TRUE), nzchar(rows), validUTF8(rows)
  )
  plain <- plain && isTRUE(mean(is_numeral(rows) | is_missing_cell(rows)) < 0.5)
  if (plain) from_columns(columns, length(rows), lapply(list(rows, header), as_names, path))
}

# As text, no name is taken for a number, a date or NA. `cells` is a list of the columns.
read_as_text <- function(path, lines, separator, row_names, col_names) {
  cells <- trim_table(read_cells(path, lines, separator), path)
  header <- align_header(cells)
  corner <- header[1]
  if (!(col_names %||% holds_names(header[-1], header[1], path, "row", "col_names"))) {
    header <- NULL
    corner <- cells[[1]][1]
  } else {
    cells <- lapply(cells, `[`, -1)
    if (is.null(row_names) && is_long_table(cells, header)) {
      return(read_long(cells, as_names(header, path), path, separator))
    }
  }
  rows <- NULL
  first <- cells[[1]]
  if (row_names %||% holds_names(first, corner, path, "column", "row_names")) {
    rows <- as_names(first, path)
    cells <- cells[-1]
    header <- header[-1]
  }
  names <- list(rows, if (!is.null(header)) as_names(header, path))
  table_counts(cells, names, path, separator)
}

unquoted <- function(separator) sprintf('"[^"]*"(*SKIP)(*FAIL)|[%s]', separator)

unquote <- function(text) sub('^"(.*)"$', "\\1", trimws(sub("^\ufeff", "", text)))

# If the first line has one cell, fread() reads one column. So such lines are put back afterwards.
read_cells <- function(path, lines, separator) {
  skip <- which.max(grepl(unquoted(separator), trimws(lines, whitespace = " "), perl = TRUE)) - 1
  cells <- unname(as.list(read_fields(
    path,
    sep = separator, skip = skip, colClasses = "character", na.strings = NULL, fill = TRUE
  )))
  if (skip == 0) return(cells)
  above <- unquote(lines[seq_len(skip)])
  c(list(c(above, cells[[1]])), lapply(cells[-1], function(column) c(character(skip), column)))
}

# The one that sets the most numbers apart. Names and decimals may hold the others.
find_separator <- function(lines) {
  lines <- substr(utils::head(lines, 100), 1, 2000)
  separators <- c("\t", ";", ",", "|", " ")
  numbers <- vapply(separators, function(separator) {
    cells <- strsplit(lines, unquoted(separator), perl = TRUE)
    sum(is_numeral(gsub('"', "", trimws(unlist(cells[lengths(cells) > 1])))))
  }, 0)
  separators[which.max(numbers)]
}

# fread() leaves the doubled quotes of a quoted cell doubled.
as_names <- function(text, path) {
  require_utf8(text, path)
  gsub('""', '"', text, fixed = TRUE)
}

is_long_table <- function(cells, header) {
  length(cells[[1]]) > 0 && looks_long(stats::setNames(cells, header), holds_text(cells))
}

read_long <- function(cells, header, path, separator) {
  x <- list2DF(stats::setNames(lapply(cells, as_names, path), header))
  columns <- tryCatch(long_columns(x, text = holds_text(cells)), bnmf_error_counts = function(e) {
    abort_file(
      path, "is a long table with unclear columns.",
      "Read it as a data frame, and name them in {.fn as_counts}."
    )
  })
  unnamed <- which(x[[columns$feature]] == "" | x[[columns$sample]] == "")
  if (length(unnamed) > 0) {
    abort_file(path, "lacks a name in row {unnamed[1]} below its header. Name it, or delete it.")
  }
  for (count in columns$count) {
    x[[count]] <- parse_counts(x[[count]], path, separator, function(at) {
      sprintf("row %d of the column %s", at, describe(count))
    })
  }
  long_counts(x, columns)
}
