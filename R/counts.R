max_tokens <- 1e15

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

# The value and the place of a non-zero, as the user oriented the matrix.
name_non_zero <- function(x, at, samples_in) {
  sides <- if (samples_in == "rows") 2:1 else 1:2
  cell <- c(x@i[at] + 1L, findInterval(at - 1, x@p))
  paste(format(x@x[at], digits = 15), "in", name_cell(cell[sides], dimnames(x)[sides]))
}

check_values <- function(x, census, samples_in, arg) {
  if (census$first_invalid == 0) return(invisible())
  value <- x@x[census$first_invalid]
  remedy <- if (is.na(value)) {
    "Missing values are not supported: drop that feature or sample, or write 0 if none was seen."
  } else if (value < 0) {
    "Counts cannot be negative: use the raw counts, not centred or logged ones."
  } else {
    "Counts must be finite and at most 1e15: use the raw counts."
  }
  abort(
    "counts", "{.arg {arg}} has {name_non_zero(x, census$first_invalid, samples_in)}.", remedy
  )
}

check_dimnames <- function(x, arg) {
  sizes <- lengths(x@Dimnames)
  if (length(sizes) != 2 || any(sizes != 0 & sizes != x@Dim)) {
    abort("counts", "{.arg {arg}} is corrupt: its names do not match its size. Build it again.")
  }
}

unique_features <- function(names, arg) {
  if (!anyDuplicated(names)) return(names)
  inform(
    "{.arg {arg}} repeats feature names, such as {describe(names[anyDuplicated(names)])}.",
    "They were made unique."
  )
  make.unique(paste(names))
}

# Checks counts in one pass. Gives the `dgCMatrix` as `x`, with its sums and unique feature names.
# `fractions` is "warn", or else the remedy to give in an error.
prepare_counts <- function(x, samples_in, threads, fractions = "warn", arg = "x") {
  samples_in <- check_choice(samples_in, c("columns", "rows"))
  x <- as_sparse(x, arg)
  take_census <- function() native("census", list(x = x, threads = threads))
  census <- take_census() # Matrix must not transpose a corrupt matrix.
  check_dimnames(x, arg)
  if (samples_in == "rows") {
    x <- Matrix::t(x)
    census <- take_census()
  }
  if (any(dim(x) == 0)) {
    abort(
      "counts", "{.arg {arg}} is empty: it has {nrow(x)} feature{?s} and {ncol(x)} sample{?s}.",
      "Check how it was filtered."
    )
  }
  check_values(x, census, samples_in, arg)
  tokens <- sum(census$sample_totals)
  if (tokens > max_tokens) {
    abort("counts", "{.arg {arg}} sums to {format(tokens)}; the limit is 1e15. Scale it down.")
  }
  if (census$first_fraction > 0) {
    found <- "{.arg {arg}} has {name_non_zero(x, census$first_fraction, samples_in)}."
    if (fractions != "warn") abort("counts", found, "This needs whole counts.", fractions)
    warn("fractional", found, "Fractions are used as they are, but the model expects raw counts.")
  }
  x@Dimnames[1] <- list(unique_features(rownames(x), arg))
  c(list(x = x, tokens = tokens), census)
}

require_tokens <- function(data, arg = "x") {
  if (data$tokens < 1e-12) {
    abort(
      "counts", "{.arg {arg}} is empty: its counts sum to {format(data$tokens)}.",
      "Check how it was filtered or scaled."
    )
  }
}
