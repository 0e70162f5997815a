# Cutting counts of any kind into checked blocks of consecutive samples.

# Fractions are judged when the shards are used.
block_data <- function(x, threads, samples_in = "columns") {
  remedy <- "Shards cannot hold them: fit the matrix in memory, from {.fn as_counts}."
  prepare_counts(x, samples_in, threads, "allow", unobserved = remedy)
}

# Calls use(block) on consecutive samples with about `size` non-zeros.
cut_blocks <- function(x, size, samples_in, threads, use) {
  cut <- function(x, samples_in = "columns") {
    x <- block_data(x, threads, samples_in)$x
    for (samples in even_runs(x@p, size)) {
      use(structure(take_columns(x, samples), repeated = repeated_names(x)))
    }
  }
  if (is_shards(x)) return(map_blocks(check_shards(x, "x"), function(block, samples) cut(block)))
  if (!is_delayed(x) || any(dim(x) == 0)) return(cut(x, samples_in))

  if (samples_in[1] == "rows") x <- DelayedArray::t(x)
  sparse <- DelayedArray::is_sparse(x)
  width <- ceiling(1e7 / nrow(x))
  first <- 1
  while (first <= ncol(x)) {
    last <- min(first + width - 1, ncol(x))
    naming_file(sprintf("samples %d to %d", first, last), {
      block <- read_delayed(x[, first:last, drop = FALSE], sparse)
      cut(block)
    })
    if (sparse) width <- max(1, floor(width * min(4, 0.9 * size / length(block@x))))
    first <- last + 1
  }
}

cut_stream <- function(stream, size, dir, use) {
  features <- stream_features(stream)
  if (length(features) == 0 || length(stream$samples) == 0) abort("counts", "The matrix is empty.")
  each_block(stream, size, dir = dir, function(block, samples) {
    block@Dimnames <- list(features, stream$samples[samples])
    naming_file(sprintf("samples %d to %d", min(samples), max(samples)), use(block))
  })
}

# Runs of consecutive lines with about `size` values. `starts` ends with the number of all values.
even_runs <- function(starts, size) {
  lines <- seq_len(length(starts) - 1)
  values <- starts[length(starts)]
  parts <- ceiling(values / size)
  # Workers get whole blocks, so a few must divide evenly.
  if (parts < 64) parts <- 2^ceiling(log2(parts))
  run <- if (parts > 1) starts[lines] %/% ceiling(values / parts) else 0 * lines
  unname(split(lines, cumsum(!duplicated(run))))
}
