#' Eigenvalues of symmetric tridiagonal matrices
#'
#' Finds eigenvalues by bisection, many at a time in vector lanes, threads or a GPU. Each costs time
#' in proportion to the size, so a few of a large matrix are cheap. With the default `tol` every
#' device gives identical values. Vectors come from inverse iteration, on the CPU.
#'
#' @inheritParams common-arguments
#' @param d The diagonal, of length n. A matrix is a batch, with one diagonal in each column.
#' @param e The off-diagonal, of length n - 1, or a matrix with one in each column. Entries of `d`
#'   and `e` may be up to 1e307 in magnitude.
#' @param index The positions of the eigenvalues to find, in ascending order from the smallest,
#'   which is 1. For example `1:10`, or `c(1, n)` for the two extremes.
#' @param range Two numbers, to find the eigenvalues above the first and up to the second.
#' @param vectors Whether to find the eigenvectors too.
#' @param tol The absolute error allowed. `NULL` means about 1e-16 of the matrix's norm. It is
#'   ignored with `vectors`, which need that accuracy.
#' @return A `bnmf_eigen`, with the ascending `values`, the unit `vectors` as columns or `NULL`, and
#'   the `device`. For a batch both gain a last dimension; with `range` they are lists instead,
#'   since the matrices may have different numbers of eigenvalues there.
#' @references Barth, Martin and Wilkinson (1967). Calculation of the eigenvalues of a symmetric
#'   tridiagonal matrix by the method of bisection. \doi{10.1007/BF02162154}
#' @examples
#' tridiag_eigen(rep(2, 5), rep(-1, 4))$values
#' 2 - 2 * cos(1:5 * pi / 6)
#' tridiag_eigen(abs(-10:10), rep(1, 20), index = 20:21, vectors = TRUE)
#' @export
tridiag_eigen <- function(d, e, index = NULL, range = NULL, vectors = FALSE, tol = NULL, ...,
                          device = "auto", threads = NULL) {
  check_dots_empty(...)
  args <- c(check_diagonals(d, e), list(
    vectors = check_flag(vectors), tol = if (is.null(tol)) -1 else check_number(tol, 0, Inf),
    range = check_range(range, index), threads = resolve_threads(threads)
  ))
  args$index <- check_positions(index, args$size)
  device <- check_device(device)
  if (vectors) args$tol <- -1
  each <- if (is.null(index)) args$size else length(args$index)
  wanted <- as.double(each) * args$count
  columns <- if (vectors && is.null(range)) wanted else 0
  reserve_memory(80 * length(args$d) + 64 * wanted + (8 + 8 * is.matrix(d)) * args$size * columns)

  result <- on_device(device, bisection_seconds(args, each), function(gpu) {
    if (length(args$d) == 0) {
      vectors <- matrix(0, args$size, 0)
      return(list(values = numeric(), vectors = vectors, counts = rep(0, args$count)))
    }
    total <- if (is.null(range)) wanted * (1 + vectors) else NA
    native("tridiagonal_eigen", c(args, gpu = gpu), "Eigenvalues", total)
  })
  if (is.matrix(d)) result <- as_batch(result, if (is.null(range)) each, vectors)
  result <- list(
    values = result$values, vectors = if (vectors) result$vectors, device = result$device,
    format_version = 1L
  )
  structure(result, class = "bnmf_eigen")
}

# About how long the CPU takes. A GPU's threads divide slowly, so a few values gain nothing there.
bisection_seconds <- function(args, each) {
  if (as.double(each) * args$count < 32 * (args$threads + 1)) return(0)
  4e-8 * args$size * max(each, 16) * args$count / args$threads
}

check_entries <- function(values, arg) {
  if (missing(values)) abort("argument", "{.arg {arg}} is missing. Give numbers.")
  if (!is.numeric(values) && !(is.logical(values) && anyNA(values)) || length(dim(values)) > 2) {
    abort("argument", "{.arg {arg}} must be a numeric vector or matrix, not {describe(values)}.")
  }
  if (length(values) > .Machine$integer.max) {
    abort("argument", "{.arg {arg}} has more than 2^31 - 1 entries. Split the batch.")
  }
  if (anyNA(values) || max(0, values, -min(0, values)) > 1e307) {
    at <- which(is.na(values) | abs(values) > 1e307)[1] # nolint: object_usage_linter.
    abort(
      "argument", "{.arg {arg}} has {describe(values[[at]])} in",
      if (is.matrix(values)) "{name_cell(arrayInd(at, dim(values)), NULL)}." else "element {at}.",
      "Entries must be numbers of at most 1e307 in magnitude."
    )
  }
  as.double(values)
}

check_diagonals <- function(d, e) {
  if (!missing(e) && is.null(e)) e <- numeric()
  args <- list(
    d = check_entries(d, "d"), e = check_entries(e, "e"), size = NROW(d), count = NCOL(d)
  )
  rows <- max(args$size - 1, 0)
  if (length(e) != rows * args$count || (length(e) > 0 && NROW(e) != rows)) {
    if (is.matrix(d) || is.matrix(e)) {
      abort(
        "argument", "{.arg d} is {NROW(d)} by {NCOL(d)}, so {.arg e} must be {rows} by {NCOL(d)},",
        "not {NROW(e)} by {NCOL(e)}."
      )
    }
    abort(
      "argument", "{.arg d} has length {length(d)}, so {.arg e} must have length {rows},",
      "not {length(e)}."
    )
  }
  args
}

check_range <- function(range, index) {
  if (is.null(range)) return(c(-Inf, Inf))
  if (!is.null(index)) abort("argument", "Give {.arg index} or {.arg range}, not both.")
  if (!is.numeric(range) || length(range) != 2 || anyNA(range)) {
    abort("argument", "{.arg range} must be two numbers, not {describe(range)}.")
  }
  if (range[1] >= range[2]) {
    abort("argument", "{.arg range} is empty: {range[1]} must be below {range[2]}.")
  }
  as.double(range)
}

check_positions <- function(index, size) {
  if (is.null(index)) return(integer())
  valid <- is.numeric(index) && length(index) > 0 && !anyNA(index) &&
    all(index >= 1 & index <= size & index == round(index))
  if (!valid || is.unsorted(index, strictly = TRUE)) {
    abort(
      "argument", "{.arg index} must be one or more whole numbers from 1 to {big_number(size)},",
      "in ascending order."
    )
  }
  as.integer(index)
}

# Separates the matrices of a batch, which have `each` values, or if that is NULL their own numbers.
as_batch <- function(result, each, vectors) {
  count <- length(result$counts)
  if (!is.null(each)) {
    dim(result$values) <- c(each, count)
    if (vectors) dim(result$vectors) <- c(nrow(result$vectors), each, count)
    return(result)
  }
  columns <- Map(function(end, n) end - n + seq_len(n), cumsum(result$counts), result$counts)
  result$values <- lapply(columns, function(at) result$values[at])
  if (vectors) result$vectors <- lapply(columns, function(at) result$vectors[, at, drop = FALSE])
  result
}

#' @export
print.bnmf_eigen <- function(x, ...) {
  print_fields("<bnmf_eigen>", c(
    matrices = if (is.list(x$values)) length(x$values) else ncol(x$values),
    values = some_numbers(c(unlist(x$values))),
    vectors = if (is.null(x$vectors)) "no" else "yes", device = x$device
  ))
  invisible(x)
}
