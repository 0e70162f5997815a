# Each check returns the value in the type that native code expects, or raises an error naming
# `arg`.

is_number <- function(value) {
  is.numeric(value) && !is.object(value) && length(value) == 1 && is.finite(value)
}

is_string <- function(value) is.character(value) && length(value) == 1 && !is.na(value)

check_whole <- function(value, min, max = .Machine$integer.max, arg = deparse(substitute(value))) {
  if (missing(value)) abort("argument", "{.arg {arg}} is missing. Give a whole number.")
  if (!is_number(value) || value != round(value) || value < min || value > max) {
    abort(
      "argument", "{.arg {arg}} must be a whole number from {big_number(min)} to",
      "{big_number(max)}, not {describe(value)}."
    )
  }
  as.double(value)
}

check_number <- function(value, min, max, arg = deparse(substitute(value))) {
  if (!is_number(value) || value < min || value > max) {
    abort("argument", "{.arg {arg}} must be a number from {min} to {max}, not {describe(value)}.")
  }
  as.double(value)
}

check_fraction <- function(value, arg = deparse(substitute(value))) {
  if (!is_number(value) || value <= 0 || value >= 1) {
    abort("argument", "{.arg {arg}} must be above 0 and below 1, not {describe(value)}.")
  }
  as.double(value)
}

check_flag <- function(value, arg = deparse(substitute(value))) {
  if (!isTRUE(value) && !isFALSE(value)) {
    abort("argument", "{.arg {arg}} must be TRUE or FALSE, not {describe(value)}.")
  }
  isTRUE(value)
}

# Like match.arg(), but exact. The choices default to those in the caller's signature.
check_choice <- function(value, choices = NULL, arg = deparse(substitute(value))) {
  if (is.null(choices)) choices <- eval(formals(sys.function(sys.parent()))[[arg]])
  if (identical(value, choices)) return(choices[1])
  if (!is_string(value) || !value %in% choices) {
    abort("argument", "{.arg {arg}} must be {.or {.val {choices}}}, not {describe(value)}.")
  }
  choices[choices == value]
}

check_dots_empty <- function(...) {
  if (...length() == 0) return(invisible())
  given <- c(...names(), "")[1]
  known <- toString(setdiff(names(formals(sys.function(sys.parent()))), "..."))
  unnamed <- is.na(given) || !nzchar(given)
  abort(
    "argument",
    if (unnamed) "Too many arguments lack names." else "There is no argument {.arg {given}}.",
    sprintf("The arguments are: %s.", known)
  )
}

check_rank <- function(rank, arg = "rank") as.integer(check_whole(rank, 1, 1024, arg))

check_ranks <- function(ranks, arg) {
  if (missing(ranks) || !is.numeric(ranks) || length(ranks) == 0) {
    abort("argument", "{.arg {arg}} must be one or more whole numbers from 1 to 1,024.")
  }
  vapply(as.vector(ranks), check_rank, 0L, arg)
}

check_restarts <- function(restarts) check_whole(restarts, 1, 1e6)

resolve_seed <- function(seed) {
  if (is.null(seed)) seed <- sample.int(.Machine$integer.max, 1)
  check_whole(seed, -2^53, 2^53, "seed")
}

# Positions along one dimension, from numbers, names or a logical vector. NULL means all.
resolve_index <- function(index, names, count, arg) {
  if (is.null(index)) return(seq_len(count))
  if (is.factor(index)) index <- as.character(index)
  if (is.logical(index) && length(index) == count && !anyNA(index)) return(which(index))
  if (!is.character(index) && !is.numeric(index)) {
    abort("argument", "{.arg {arg}} must be names, positions or {count} logical values.")
  }
  found <- match(index, if (is.character(index)) names else seq_len(count))
  if (anyNA(found)) {
    abort(
      "argument", "{.arg {arg}} holds {describe(index[is.na(found)][1])}, which is not in the fit.",
      "Give its names, or positions from 1 to {count}."
    )
  }
  found
}

`%||%` <- function(value, otherwise) if (is.null(value)) otherwise else value
