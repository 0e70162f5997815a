#' Convert an object to a matrix of counts
#'
#' Every function that takes counts calls this, so call it yourself only to choose an assay or to
#' name the columns of a long data frame. It leaves the values as they are: `NA` stays `NA`.
#'
#' @section Classes:
#' These keep their orientation, so `samples_in` applies to them:
#' * Base matrices and the classes that extend them, two-way tables, and the matrices of Matrix,
#'   slam, bit64 and DelayedArray.
#' * Wide data frames. The names of the rows may stand in the first column.
#'
#' These say where their samples are, and come out with features in rows:
#' * Long data frames, with a row for each feature in each sample. Repeated pairs add up, and absent
#'   ones are zeros. Features and samples follow their factor levels, or else their first rows.
#' * tm's `DocumentTermMatrix` and `TermDocumentMatrix`, and quanteda's `dfm`, without the empty
#'   feature that padding leaves.
#' * `SummarizedExperiment`, `SingleCellExperiment` and `Seurat` objects.
#' * phyloseq's objects, and its `otu_table`.
#'
#' A method for another class should return a `dgCMatrix` with features in rows.
#'
#' @param x An object of a class below.
#' @param assay The name of an assay. `NULL` means `"counts"`, or the only one; for a Seurat object,
#'   the counts of its default assay, or the raw ones behind it if `SCTransform()` made it.
#' @param feature,sample,count Names of the columns of a long data frame. `NULL` looks for the usual
#'   ones, such as `word`, `term` or `gene`; `document`, `sample` or `cell`; and `n` or `count`.
#'   Without a column of counts, each row counts once.
#' @param ... For methods; those here take nothing more.
#' @return A `dgCMatrix`.
#' @seealso [read_counts()]; [add_reduction()] puts a fit back into a single-cell object.
#' @examples
#' words <- data.frame(letter = c("a", "a", "b"), said = c("dear", "sir", "dear"), n = c(2, 1, 5))
#' as_counts(words, feature = "said", sample = "letter")
#' as_counts(data.frame(gene = c("CD3E", "LYZ"), first = c(4, 0), second = c(1, 9)))
#' @export
as_counts <- function(x, ...) {
  if (missing(x)) abort("counts", "{.arg x} is missing. Give a matrix of counts.")
  UseMethod("as_counts")
}

#' @export
as_counts.default <- function(x, ...) {
  check_dots_empty(...)
  if (methods::is(x, "Matrix") || methods::is(x, "sparseVector")) {
    require_valid(x)
    if (methods::is(x, "dgCMatrix")) return(x)
    for (class in c("CsparseMatrix", "dMatrix", "generalMatrix")) x <- methods::as(x, class)
    return(x)
  }
  if (is_delayed(x)) return(read_delayed_whole(x))
  dense_counts(x)
}

dense_counts <- function(x) {
  if (isS4(x) && methods::is(x, "matrix")) x <- x@.Data
  if (inherits(x, "ftable")) x <- as.matrix(x)
  if (!is.matrix(x)) {
    abort(
      "counts", "{.arg x} must be a matrix of counts, not {describe(x)}.",
      if (is_string(x)) "Read a file with {.fn read_counts}.",
      if (is.array(x)) "It must have two dimensions, and has {length(dim(x))}.",
      "See {.code ?as_counts} for the other classes that will do."
    )
  }
  if (!is.numeric(x) && !is.logical(x)) abort_not_numeric(x, "x")
  methods::as(unclass(plain_numbers(x)), "dgCMatrix")
}

# bit64 keeps the bits of its integers in doubles, where they read as tiny fractions.
plain_numbers <- function(values) {
  if (!inherits(values, "integer64")) return(values)
  require_package("bit64", "A 64-bit integer")
  structure(as.double(values), dim = dim(values), dimnames = dimnames(values))
}

require_valid <- function(x) {
  tryCatch(methods::validObject(x), error = function(e) {
    abort("counts", "{.arg x} is corrupt: {conditionMessage(e)}. Build it again.")
  })
}

# as_counts(), with errors that name the caller's argument. A dgCMatrix is left for the census to
# check.
as_sparse <- function(x, arg) {
  if (missing(x)) abort("counts", "{.arg {arg}} is missing. Give a matrix of counts.")
  if (class(x)[1] == "dgCMatrix") return(x)
  counts <- tryCatch(as_counts(x), bnmf_error_counts = function(e) {
    name <- function(arg) cli::format_inline("{.arg {arg}}")
    raise("counts", sub(name("x"), name(arg), conditionMessage(e), fixed = TRUE))
  })
  if (!methods::is(counts, "dgCMatrix")) {
    abort("counts", "The {.fn as_counts} method for {.arg {arg}} must return a dgCMatrix.")
  }
  counts
}

# Repeated cells add up, and NA is stored.
from_triplets <- function(i, j, values, size, names = NULL) {
  values <- as.double(plain_numbers(values))
  Matrix::drop0(Matrix::sparseMatrix(i, j, x = values, dims = size, dimnames = names))
}

abort_not_numeric <- function(x, arg) {
  text <- if (is.character(x)) which(is.na(suppressWarnings(as.numeric(x))) & !is.na(x))[1] else NA
  if (is.na(text)) {
    abort("counts", "{.arg {arg}} must hold numbers, not {typeof(x)} values. Convert them.")
  }
  abort(
    "counts", "{.arg {arg}} must hold numbers, but has {describe(x[text])} in",
    "{name_cell(arrayInd(text, dim(x)), dimnames(x))}. Keep names in the dimnames."
  )
}

name_cell <- function(cell, dimnames) {
  label <- function(side) {
    name <- dimnames[[side]][cell[side]]
    paste0(cell[side], if (length(name) == 1) sprintf(" (%s)", describe(name)))
  }
  sprintf("row %s, column %s", label(1), label(2))
}

# Whether the class of `x` says where its samples are, so that `samples_in` has no part to play.
knows_orientation <- function(x) {
  inherits(x, oriented_classes) || (is.data.frame(x) && looks_long(x))
}

#' @export
as_counts.bnmf_shards <- function(x, ...) {
  check_shards(x, "x")
  if (non_zeros(x) > .Machine$integer.max) {
    abort(
      "size",
      "These shards have {big_number(non_zeros(x))} non-zeros, more than a matrix can hold.",
      "See {.fn count_shards} for the functions that take them as they are."
    )
  }
  reserve_memory(30 * non_zeros(x))
  bind_blocks(map_blocks(x, function(block, samples) block), dim(x), dimnames(x))
}
