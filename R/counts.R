max_tokens <- 1e15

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
  if (!missing(x) && knows_orientation(x)) samples_in <- "columns"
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
