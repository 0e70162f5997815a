as_sparse <- function(x, arg) {
  if (missing(x)) abort("counts", "{.arg {arg}} is missing. Give a matrix of counts.")
  if (methods::is(x, "dgCMatrix")) return(x)
  if (methods::is(x, "Matrix") || methods::is(x, "sparseVector")) {
    tryCatch(methods::validObject(x), error = function(e) {
      abort("counts", "{.arg {arg}} is corrupt: {conditionMessage(e)}. Build it again.")
    })
    for (class in c("CsparseMatrix", "dMatrix", "generalMatrix")) x <- methods::as(x, class)
    return(x)
  }
  if (!is.matrix(x)) {
    abort(
      "counts", "{.arg {arg}} must be a matrix of counts, not {describe(x)}.",
      "Convert it with {.fn as.matrix} or {.fn Matrix::sparseMatrix}."
    )
  }
  if (!is.numeric(x) && !is.logical(x)) abort_not_numeric(x, arg)
  methods::as(unclass(x), "dgCMatrix")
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
knows_orientation <- function(x) FALSE
