#' Read counts from files
#'
#' Reads tables, Matrix Market, the output of 10x Genomics, AnnData, MuData and BIOM. A message
#' names whatever is left out. Text must be UTF-8, and names stay as they were typed. Any file may
#' be compressed by gzip, bzip2 or xz; one that is cut short or corrupt is an error.
#'
#' @section Tables:
#' Cells are separated by commas, tabs, semicolons, bars or spaces. The first row names the columns,
#' with or without a cell above the names of the rows. Cells that are empty or say `NA` are missing.
#' A row with too few cells is an error, and so is a number such as `1.203` where nothing shows
#' whether the point is decimal or marks thousands. A long table is recognised as in [as_counts()],
#' and numbered samples are put in order. Reading a table takes up to 16 bytes a cell.
#'
#' The first column names the rows. If its names repeat, the columns of text that follow are joined
#' to it, as in `C>A_ACA`. These are left out:
#' * Titles above the table, notes below it, row numbers, and other columns of text.
#' * A row or a column that is the sum of the others.
#' * The summary rows of HTSeq and STAR, and the lengths, coordinates and normalised values of
#'   featureCounts, salmon, kallisto, RSEM, Bracken and GCT files.
#'
#' A column of numbers with a heading such as `length` or `entrez_id` is an error if it dwarfs the
#' others, and otherwise draws a warning: give `columns` to settle it. STAR counts one sample in
#' three ways, which come as the columns `unstranded`, `forward` and `reverse`. A `.shared` file of
#' mothur is transposed, to have its samples in columns.
#'
#' @section Sparse formats:
#' * **Matrix Market**, of any field and symmetry.
#' * **Bags of words**, as in the UCI repository: three lines of sizes, and then triplets.
#' * **10x Genomics**: a folder with `matrix.mtx`, `barcodes.tsv`, and `features.tsv`, `genes.tsv`
#'   or `peaks.bed`. Their names may have a prefix; in a folder with several, give the `matrix.mtx`
#'   that you want. Features are named by their symbols, or by their identifiers if they have none.
#' * **HDF5**, with the package rhdf5: the `.h5` of 10x Genomics, `.h5ad`, `.h5mu` and BIOM 2. For a
#'   file that is too large for memory, use [count_shards()].
#'
#' @section Several files:
#' Their samples go side by side, and their features are matched by name. A feature that a file
#' lacks counts as zero there, with a warning; if that file lists other features without counts, it
#' is an error. A sample without a name of its own is named after its file, or its folder, or by
#' `names(path)`. Names that several files share get that as a prefix.
#'
#' @param path One or more files or folders.
#' @param row_names,col_names Whether the first column, and the first row, of a table hold names.
#'   `NULL` finds out, and is an error where they could be either names or counts.
#' @param columns The columns of a table that hold counts, by heading or by position. The names of
#'   the rows count as a column. Negative positions are those to leave out.
#' @param layer For `.h5ad` and `.h5mu`: `"X"`, `"raw"` or the name of a layer. A layer that has one
#'   of those two names is `"layers/X"` or `"layers/raw"`. `NULL` tries a layer named like `counts`,
#'   then `X`, then `raw`, and takes the first that holds whole numbers. For 10x Genomics' `.h5`, a
#'   genome.
#' @param feature_type The kinds of feature to keep from 10x Genomics or `.h5ad`, such as
#'   `"Antibody Capture"`, or the modality of `.h5mu`. `NULL` takes the genes, or all if there are
#'   none.
#' @param ... Must be empty.
#' @return A `dgCMatrix`. Tables and Matrix Market are oriented as in the file, and the other
#'   formats have features in rows.
#' @references Boisvert, Pozo and Remington (1996). The Matrix Market exchange formats: initial
#'   design. NISTIR 5935.
#' @examples
#' path <- tempfile(fileext = ".csv")
#' writeLines(c("gene,length,liver,colon", "ALB,2285,310,2", "VIL1,6500,4,120"), path)
#' read_counts(path, columns = c("liver", "colon"))
#'
#' # One file for each sample
#' paths <- c(liver = tempfile(), colon = tempfile())
#' writeLines(c("ALB\t310", "VIL1\t4", "__no_feature\t52"), paths[1])
#' writeLines(c("VIL1\t120", "ALB\t2", "__no_feature\t17"), paths[2])
#' read_counts(paths)
#' @export
read_counts <- function(path, ..., row_names = NULL, col_names = NULL, columns = NULL, layer = NULL,
                        feature_type = NULL) {
  check_dots_empty(...)
  if (missing(path) || !is_names(path)) {
    abort("argument", "{.arg path} must be the names of files or folders.")
  }
  how <- how_to_read(path, row_names, col_names, columns, layer, feature_type)
  for (absent in path[!file.exists(path)]) {
    abort_file(absent, "does not exist. Check the name, and {.fn getwd}.")
  }
  labels <- file_labels(path)
  read <- function(at) {
    opened <- open_counts(path[[at]], c(how, label = labels[at]))
    if (is_stream(opened)) read_stream(opened) else opened
  }
  if (length(path) == 1) return(read(1))
  join_files(each_message_once(lapply(seq_along(path), read)), path, labels)
}

how_to_read <- function(paths, row_names, col_names, columns, layer, feature_type) {
  if (!is.null(row_names)) check_flag(row_names)
  if (!is.null(col_names)) check_flag(col_names)
  if (!is.null(columns) && !is_names(columns) && !is_positions(columns)) {
    abort("argument", "{.arg columns} must be headings or positions, not {describe(columns)}.")
  }
  if (!is.null(layer) && !is_string(layer)) {
    abort("argument", "{.arg layer} must be one name, not {describe(layer)}.")
  }
  if (!is.null(feature_type) && !is_names(feature_type)) {
    abort("argument", "{.arg feature_type} must be names, not {describe(feature_type)}.")
  }
  list(
    row_names = row_names, col_names = col_names, columns = columns, layer = layer,
    feature_type = feature_type, joined = length(paths) > 1
  )
}

is_names <- function(value) is.character(value) && length(value) > 0 && !anyNA(value)

is_positions <- function(value) {
  is.numeric(value) && length(value) > 0 && all(value %% 1 %in% 0) &&
    (all(value > 0) || all(value < 0))
}

# A matrix, or for HDF5 a stream, which can be read until `frame` ends.
open_counts <- function(path, how, frame = parent.frame()) {
  path <- file.path(normalizePath(dirname(path)), basename(path))
  refuse <- function(...) {
    for (arg in names(Filter(length, how[c(...)]))) {
      abort("argument", "{.arg {arg}} does not apply to the format of {describe(path)}.")
    }
  }
  if (!dir.exists(path)) {
    path <- unpack(path, frame)
    if (is_hdf5(path)) {
      refuse("columns")
      return(open_hdf5(path, how$layer, how$feature_type))
    }
  }
  if (dir.exists(path) || is_market(first_lines(path, 10))) {
    refuse("columns", "layer")
    return(read_10x(path, how$feature_type))
  }
  refuse("layer", "feature_type")
  counts <- read_table(path, how)
  nameless <- is.null(colnames(counts)) || length(usual_for("count", colnames(counts))) > 0
  if (how$joined && ncol(counts) == 1 && nameless) colnames(counts) <- how$label
  counts
}
