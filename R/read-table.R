read_table <- function(path, how) {
  lines <- first_lines(path)
  require_utf8(lines, path)
  if (grepl('^\\s*[{]\\s*"', paste(utils::head(lines, 2), collapse = ""))) {
    abort_file(path, "is JSON. If it is a BIOM table, convert it with {.code biom convert}.")
  }
  separator <- find_separator(lines)
  quick <- !isFALSE(how$row_names) && !isFALSE(how$col_names) && is.null(how$columns)
  plain <- if (quick) read_plain(path, lines[1], separator)
  if (is.null(plain)) read_as_text(path, lines, separator, how) else drop_summaries(plain, path)
}

# Much faster, for a table of whole numbers and names that leaves no doubt. Otherwise NULL.
read_plain <- function(path, first_line, separator) {
  header <- unquote(strsplit(paste0(first_line, separator), unquoted(separator), perl = TRUE)[[1]])
  odd <- c(!nzchar(header[-1]), is_numeral(header))
  if (length(header) < 4 || any(odd) || !is.null(find_tool(header))) return(NULL)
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
  plain <- plain && !has_keys(c(list(rows), columns))
  if (plain) from_columns(columns, length(rows), lapply(list(rows, header), as_names, path))
}

# As text, no name is taken for a number, a date or NA. `cells` is a list of the columns.
read_as_text <- function(path, lines, separator, how) {
  cells <- trim_table(read_cells(path, lines, separator), path)
  top <- bag_of_words_row(cells)
  if (!is.null(top)) return(read_bag_of_words(cells, top, path))
  header <- align_header(cells)
  if (how$col_names %||% has_header(cells, header, path, how$joined)) {
    cells <- lapply(cells, `[`, -1)
    header <- as_names(header, path)
  } else {
    header <- if (is_star(cells)) star_header
  }
  if (length(cells[[1]]) == 0) abort_file(path, "has names, but no counts.")
  tool <- find_tool(header)
  if (identical(tool$tool, "mothur") && length(unique(cells[[tool$columns[1]]])) > 1) {
    abort_file(path, "has OTUs at several labels. Keep the rows of one.")
  }
  may_be_long <- is.null(c(tool, how$row_names, how$columns))
  long <- may_be_long && is_long_table(cells, header)
  if (long) refuse_short_rows(cells, path, separator)
  if (long) return(read_long(cells, header, path))

  roles <- column_roles(cells, header, tool, path, how)
  if (may_be_long) refuse_long(cells, roles, path)
  if (length(cells) %in% roles$counts) refuse_short_rows(cells, path, separator)
  wide_table(cells, header, roles, tool, path, how$label)
}

wide_table <- function(cells, header, roles, tool, path, label) {
  report_roles(roles, header, tool)
  rows <- if (length(roles$names) > 0) as_names(joined_names(cells[roles$names]), path)
  counts <- table_counts(cells[roles$counts], list(rows, header[roles$counts]), path)
  one_sample <- !is.null(tool$counts) || (is.null(header) && any(is_summary(rows)))
  if (one_sample && ncol(counts) == 1) colnames(counts) <- label
  counts <- drop_summaries(counts, path, columns = !isTRUE(roles$settled))
  if (isTRUE(tool$samples_in_rows)) Matrix::t(counts) else counts
}

# fread() pads a short row, whose counts may then stand under the wrong names. An empty last cell
# leaves a separator at the end of its line.
refuse_short_rows <- function(cells, path, separator) {
  empty <- which(cells[[length(cells)]] == "")
  if (length(empty) == 0) return(invisible())
  lines <- read_or_abort(path, readLines(attr(path, "unpacked"), warn = FALSE))
  closed <- lines[grepl(sprintf('[%s] *(" *")? *$', separator), lines, useBytes = TRUE)]
  if (length(closed) >= length(empty) && separator != " ") return(invisible())
  at <- Find(\(row) !any(grepl(cells[[1]][row], closed, fixed = TRUE)), empty) %||% empty[1]
  at <- describe(cells[[1]][at])
  abort_file(
    path, "has too few cells in the row that starts with {at}, or another row has too many cells.",
    "Was it cut short? Write NA for a count that is missing."
  )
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

# The one that makes a tool's header, or else sets the most numbers apart. Names, decimals and lists
# of coordinates may hold the others.
find_separator <- function(lines) {
  lines <- substr(utils::head(lines, 100), 1, 2000)
  separators <- c("\t", ";", ",", "|", " ")
  numbers <- vapply(separators, function(separator) {
    cells <- strsplit(lines, unquoted(separator), perl = TRUE)
    if (!is.null(tool_row(cells))) return(Inf)
    sum(is_numeral(gsub('"', "", trimws(unlist(cells[lengths(cells) > 1])))))
  }, 0)
  separators[which.max(numbers)]
}

# fread() leaves the doubled quotes of a quoted cell doubled.
as_names <- function(text, path) {
  require_utf8(text, path)
  gsub('""', '"', text, fixed = TRUE)
}

# Without a heading for the samples, features must repeat: "gene, symbol, count" is one sample.
is_long_table <- function(cells, header) {
  x <- stats::setNames(cells, header)
  looks_long(x, holds_text(cells)) && spans_samples(x)
}

refuse_long <- function(cells, roles, path) {
  used <- cells[seq_along(cells) > length(roles$numbers)]
  if (length(roles$names) > 1 && length(roles$counts) > 1 || !has_keys(used)) return(invisible())
  abort_file(
    path, "looks like a long table, with a row for each feature in each sample. Read it as a data",
    "frame, and give {.fn as_counts} its {.arg feature}, {.arg sample} and {.arg count} columns.",
    "If it is wide, say which {.arg columns} hold counts."
  )
}

read_long <- function(cells, header, path) {
  x <- list2DF(stats::setNames(lapply(cells, as_names, path), header))
  columns <- tryCatch(long_columns(x, text = holds_text(cells)), bnmf_error_counts = function(e) {
    abort_file(
      path, "is a long table with unclear columns.",
      "Read it as a data frame, and name them in {.fn as_counts}.",
      "If it is wide, say which {.arg columns} hold counts."
    )
  })
  unnamed <- which(x[[columns$feature]] == "" | x[[columns$sample]] == "")
  if (length(unnamed) > 0) {
    abort_file(path, "lacks a name in row {unnamed[1]} below its header. Name it, or delete it.")
  }
  for (count in columns$count) {
    x[[count]] <- parse_counts(x[[count]], path, function(at) {
      sprintf("row %d of the column %s", at, describe(count))
    })
  }
  values <- unlist(x[columns$count])
  if (says_total(x[nrow(x), 1]) && nrow(x) > 2 && isTRUE(2 * values[nrow(x)] == sum(values))) {
    inform("Left out the last row, which is the sum of the others.")
    x <- x[-nrow(x), ]
  }
  counts <- long_counts(x, columns)
  numbered <- all(grepl("^[0-9]+$", colnames(counts)))
  if (numbered) counts[, order(as.double(colnames(counts))), drop = FALSE] else counts
}
