max_tokens <- 1e15

# The value and the place of a non-zero, as the user oriented the matrix.
name_non_zero <- function(x, at, samples_in) {
  sides <- if (samples_in == "rows") 2:1 else 1:2
  cell <- c(x@i[at] + 1L, findInterval(at - 1, x@p))
  paste(format(x@x[at], digits = 15), "in", name_cell(cell[sides], dimnames(x)[sides]))
}

check_values <- function(x, census, samples_in, unobserved, arg) {
  if (census$first_invalid == 0) return(invisible())
  value <- x@x[census$first_invalid]
  remedy <- if (is.nan(value)) {
    "Write NA for a cell that was not observed, or 0 if none was seen."
  } else if (is.na(value)) {
    c("Missing cells cannot be used here.", unobserved)
  } else if (value < 0) {
    "Counts cannot be negative: use the raw counts, not centred or logged ones."
  } else {
    "Counts must be finite and at most 1e15: use the raw counts."
  }
  abort(
    "counts", "{.arg {arg}} has {name_non_zero(x, census$first_invalid, samples_in)}.", remedy
  )
}

check_size <- function(x, samples_in, arg) {
  sizes <- lengths(x@Dimnames)
  if (length(sizes) != 2 || any(sizes != 0 & sizes != x@Dim)) {
    abort("counts", "{.arg {arg}} is corrupt: its names do not match its size. Build it again.")
  }
  size <- if (samples_in == "rows") rev(dim(x)) else dim(x)
  if (any(size == 0)) {
    abort(
      "counts", "{.arg {arg}} is empty: it has {size[1]} feature{?s} and {size[2]} sample{?s}.",
      "Check how it was filtered."
    )
  }
}

# The pattern of `x` with other values, less their zeros.
with_values <- function(x, values) {
  x@x <- values
  x@factors <- list()
  Matrix::drop0(x)
}

# Checks counts in one pass. Gives the `dgCMatrix` as `x`, with its sums and unique feature names.
# `fractions` and `unobserved` are "allow", or else the remedy to give in an error. `fractions` can
# also be "warn", which lets estimated counts pass and refuses normalised ones.
# Allowed NA cells leave `x`, and become ones in `missing` and its transpose `missing_by_feature`.
prepare_counts <- function(x, samples_in, threads, fractions = "warn", arg = "x",
                           unobserved = "Drop that line, or write 0 if none was seen.") {
  oriented <- !missing(x) && knows_orientation(x)
  assumed <- length(samples_in) > 1 && !oriented
  samples_in <- check_choice(samples_in, c("columns", "rows"))
  if (oriented) samples_in <- "columns"
  x <- as_sparse(x, arg)
  take_census <- function() native("census", list(x = x, threads = threads))
  census <- take_census() # Matrix must not be given a corrupt matrix.
  check_size(x, samples_in, arg)
  if (assumed) report_orientation(x, arg)
  gaps <- NULL
  if (samples_in == "rows" || census$has_zeros || census$first_invalid > 0) {
    if (samples_in == "rows") x <- Matrix::t(x)
    absent <- unobserved == "allow" & is.na(x@x) & !is.nan(x@x)
    if (any(absent)) gaps <- with_values(x, as.double(absent))
    if (any(absent) || census$has_zeros) x <- with_values(x, replace(x@x, absent, 0))
    census <- take_census()
  }
  check_values(x, census, samples_in, unobserved, arg)
  tokens <- check_tokens(sum(census$sample_totals), arg)
  if (census$first_fraction > 0) {
    report_fractions(x, name_non_zero(x, census$first_fraction, samples_in), fractions, arg)
  }
  x <- with_unique_features(x, arg)
  c(list(x = x, tokens = tokens), census, missing_cells(gaps))
}

check_tokens <- function(tokens, arg) {
  if (tokens > max_tokens) {
    abort("counts", "{.arg {arg}} sums to {format(tokens)}; the limit is 1e15. Scale it down.")
  }
  tokens
}

missing_cells <- function(gaps) {
  if (!is.null(gaps)) list(missing = gaps, missing_by_feature = Matrix::t(gaps))
}

require_tokens <- function(data, arg = "x") {
  if (data$tokens < 1e-12) {
    abort(
      "counts", "{.arg {arg}} is empty: its counts sum to {format(data$tokens)}.",
      "Check how it was filtered or scaled."
    )
  }
}
