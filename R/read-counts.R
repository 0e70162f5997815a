#' Read counts from a file
#'
#' Every file may be gzipped, with a name that ends in `.gz`; that needs the package R.utils. Text
#' must be UTF-8. Names stay as they were typed.
#'
#' @section Formats:
#' * **A table**, separated by commas, tabs, semicolons, bars or spaces. The first row names the
#'   columns, with or without a cell above the names of the rows. Titles above the table, notes
#'   below it, and a last row or column of totals are left out with a message. Cells that are empty
#'   or say `NA` are missing, also with a message. A long table is recognised as in [as_counts()].
#'   Reading a table takes up to 16 bytes a cell, so keep large sparse counts in the next format.
#' * **Matrix Market**, which has no names.
#' * **A 10x Genomics folder**, with `matrix.mtx`, `barcodes.tsv`, and `features.tsv` or
#'   `genes.tsv`. Features are named by their symbols.
#'
#' @param path A file or a folder.
#' @param row_names,col_names Whether the first column, and the first row, of a table hold names.
#'   `NULL` finds out, and is an error where they could be either names or counts.
#' @param ... Must be empty.
#' @return A `dgCMatrix`, oriented as in the file.
#' @references Boisvert, Pozo and Remington (1996). The Matrix Market exchange formats: initial
#'   design. NISTIR 5935.
#' @examples
#' path <- tempfile(fileext = ".csv")
#' writeLines(c("type,liver,colon", "A[C>T]G,31,120", "T[T>G]T,4,0"), path)
#' read_counts(path)
#' @export
read_counts <- function(path, ..., row_names = NULL, col_names = NULL) {
  check_dots_empty(...)
  if (missing(path) || !is_string(path)) {
    abort("argument", "{.arg path} must be the name of one file or folder.")
  }
  if (!is.null(row_names)) check_flag(row_names)
  if (!is.null(col_names)) check_flag(col_names)
  if (!file.exists(path)) abort_file(path, "does not exist. Check the name, and {.fn getwd}.")
  path <- normalizePath(path)
  if (dir.exists(path)) return(read_10x(path))
  lines <- first_lines(path)
  if (is_market(lines)) read_market(path) else read_table(path, lines, row_names, col_names)
}

abort_file <- function(path, ..., frame = parent.frame()) {
  raise("file", paste(describe(path), format_message(c(...), frame)))
}

# A reader's warning means that it left part of the file out. It is held until the reader returns,
# because fread() does not clean up after a jump.
read_or_abort <- function(path, read) {
  problem <- NULL
  note <- function(condition) problem <<- c(problem, conditionMessage(condition))
  result <- tryCatch(
    withCallingHandlers(read, warning = function(w) {
      note(w)
      invokeRestart("muffleWarning")
    }),
    error = note
  )
  if (!is.null(problem)) abort_file(path, "could not be read: {problem[1]}")
  result
}

require_utf8 <- function(text, path) {
  if (!all(validUTF8(text))) {
    abort_file(path, "is not text in the UTF-8 encoding. Save it as CSV in UTF-8.")
  }
}

first_lines <- function(path, n = 1000, bytes = 1e6) {
  connection <- read_or_abort(path, gzfile(path, "rt"))
  on.exit(close(connection))
  lines <- character()
  while (length(lines) < n && (length(lines) < 10 || sum(nchar(lines, "bytes")) < bytes)) {
    more <- read_or_abort(path, readLines(connection, 10, warn = FALSE, encoding = "UTF-8"))
    if (length(more) == 0) break
    lines <- c(lines, more)
  }
  require_utf8(lines, path)
  if (!any(nzchar(trimws(lines)))) abort_file(path, "is empty.")
  lines
}

read_fields <- function(path, ...) {
  if (endsWith(path, ".gz")) require_package("R.utils", "Reading a gzipped file")
  read_or_abort(path, data.table::fread(
    file = path, header = FALSE, encoding = "UTF-8", blank.lines.skip = TRUE, data.table = FALSE,
    nThread = resolve_threads(NULL), ...
  ))
}

read_10x <- function(folder) {
  find <- function(name, pattern) {
    found <- list.files(folder, paste0(pattern, "(\\.gz)?$"))
    found <- found[!found %in% paste0(found, ".gz")]
    if (length(found) != 1) {
      abort_file(
        folder, "must hold one {name}, and holds {length(found)}.",
        "Give the folder of one 10x Genomics matrix, such as filtered_feature_bc_matrix."
      )
    }
    file.path(folder, found)
  }
  paths <- c(
    find("matrix.mtx", "matrix\\.mtx"), find("features.tsv or genes.tsv", "(features|genes)\\.tsv"),
    find("barcodes.tsv", "barcodes\\.tsv")
  )
  counts <- read_market(paths[1])
  features <- read_10x_names(paths[2], nrow(counts), "rows")
  barcodes <- read_10x_names(paths[3], ncol(counts), "columns")
  dimnames(counts) <- list(features[[min(2, length(features))]], barcodes[[1]])
  if (length(features) > 2 && length(unique(features[[3]])) > 1) {
    inform(
      "The features are of several kinds: {name_runs(features[[3]])}.",
      "Keep the rows of one kind for a fit."
    )
  }
  counts
}

name_runs <- function(kinds) {
  runs <- rle(kinds)
  last <- cumsum(runs$lengths)
  sprintf("%s in rows %d to %d", runs$values, last - runs$lengths + 1L, last)
}

read_10x_names <- function(path, count, side) {
  names <- read_fields(path, sep = "\t", colClasses = "character", na.strings = NULL, fill = TRUE)
  require_utf8(unlist(names, use.names = FALSE), path)
  if (nrow(names) != count) {
    abort_file(
      path, "has {nrow(names)} line{?s}, but the matrix has {count} {side}.",
      "It needs a line for each, and no header."
    )
  }
  names
}
