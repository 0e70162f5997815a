# A catalogue in any form, as a checked matrix `w` with named columns; the `labels` that might name
# its rows; and whether it is `partial`, so that a column's sum is its weight on these rows. Names
# that repeat, here or in the checked `counts` that it is for, must not be in doubt.
as_catalogue <- function(catalogue, arg, counts = NULL) {
  if (missing(catalogue)) {
    abort("argument", "{.arg {arg}} is missing. Give a matrix of features by components.")
  }
  partial <- inherits(catalogue, "bnmf_profiles")
  if (inherits(catalogue, "bnmf_fit")) catalogue <- check_fit(catalogue, arg)$w
  if (is_string(catalogue)) catalogue <- read_catalogue(catalogue)
  if (is.numeric(catalogue) && is.null(dim(catalogue))) {
    catalogue <- cbind(catalogue, deparse.level = 0)
  }
  table <- if (is.data.frame(catalogue) && !looks_long(catalogue)) split_labels(catalogue, arg)
  values <- table$values %||% catalogue
  # Published catalogues have rounding errors below zero.
  if (is.matrix(values) && is.double(values)) values[which(values < 0 & values > -1e-12)] <- 0
  w <- prepare_counts(values, "columns", 1L, "allow", arg)$x
  match_rows(counts, w, "x")
  if (ncol(w) > 1024) {
    abort("argument", "{.arg {arg}} has {ncol(w)} components; the limit is 1,024.")
  }
  reserve_memory(32 * nrow(w) * ncol(w))
  w <- as.matrix(w)
  names <- colnames(w) %||% character(ncol(w))
  unnamed <- is.na(names) | !nzchar(names)
  colnames(w) <- make.unique(replace(names, unnamed, paste0("K", which(unnamed))))
  labels <- c(table$labels, if (!is.null(rownames(w))) list(rownames(w)))
  list(w = w, labels = labels, partial = partial && max(colSums(w)) <= 1 + 1e-9)
}

read_catalogue <- function(path) {
  if (!utils::file_test("-f", path)) abort_file(path, "is not a file. Check the name.")
  path <- unpack(path)
  lines <- first_lines(path)
  require_utf8(lines, path)
  separator <- find_separator(lines)
  cells <- trim_table(read_cells(path, lines, separator), path)
  table <- list2DF(stats::setNames(lapply(cells, `[`, -1), as_names(align_header(cells), path)))
  if (any(grepl("^0[.,][0-9]+$", names(table)))) {
    abort_file(path, "starts with numbers. Its first row must name the components.")
  }
  table[] <- lapply(table, function(column) {
    numbers <- suppressWarnings(as.numeric(sub("^(0|[0-9]{4,}),", "\\1.", column)))
    if (separator == ";") numbers <- suppressWarnings(as.numeric(chartr(",", ".", column)))
    if (all(!is.na(numbers) | !nzchar(column))) numbers else column
  })
  table
}

# The columns of numbers, and every way to name the rows: by all the other columns, or one or two.
split_labels <- function(table, arg) {
  filled <- !vapply(table, function(column) is.atomic(column) && all(is.na(column)), NA)
  text <- vapply(table, is_text, NA)
  for (j in setdiff(which(text), 1)) refuse_typo(as.character(table[[j]]), names(table)[j], arg)
  # Columns of numbers are labels if they lead the table, under a heading such as "id" or none.
  numbered <- cumsum(!(text | heads_names(names(table)) | !nzchar(names(table)))) == 0
  labelling <- filled & (text | numbered)
  columns <- unname(lapply(unclass(table)[labelling], as_labels))
  pairs <- if (length(columns) %in% 3:6) utils::combn(columns, 2, simplify = FALSE)
  joined <- lapply(c(if (length(columns) > 1) list(columns), pairs), do.call, what = paste)
  values <- table[filled & !labelling]
  for (j in seq_along(values)) {
    if (!is.numeric(values[[j]]) && !is.logical(values[[j]])) {
      abort("counts", "{.arg {arg}} must hold numbers in its column {describe(names(values)[j])}.")
    }
  }
  list(values = as.matrix(values), labels = c(columns, joined))
}

# One slip would otherwise turn a component into a column of labels.
refuse_typo <- function(column, heading, arg) {
  if (heads_names(heading) || !isTRUE(mean(is_numeral(column)) > 0.5)) return(invisible())
  row <- which.max(is.na(suppressWarnings(as.numeric(column))))
  abort(
    "counts", sprintf("{.arg {arg}} has the text {describe(column[row])} in row %d of its", row),
    "column {describe(heading)}, which should hold numbers. Correct it."
  )
}
