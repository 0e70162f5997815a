# Writes `x` after the blocks of `earlier`, and then the index, which makes them part of the shards.
# The features must be those of `like`.
write_blocks <- function(x, dir, earlier, block_size, samples_in, threads, like = earlier) {
  dir.create(dir, showWarnings = FALSE, recursive = TRUE)
  if (!dir.exists(dir)) abort("file", "Cannot make the folder {.file {dir}}.")
  dir <- normalizePath(dir)
  parts <- if (!is.null(earlier)) list(earlier)
  written <- character()
  on.exit(unlink(written))
  cli::cli_progress_bar("Writing blocks")

  write_block <- function(block) {
    if (!is.null(like) && setequal(rownames(block), rownames(like)) && !is.null(rownames(like))) {
      block <- block[rownames(like), , drop = FALSE]
    }
    data <- block_data(block, threads)
    if (!is.null(like)) check_same_features(data$x, like)
    path <- file.path(dir, sprintf("block-%06d.bin", NROW(earlier$blocks) + length(written) + 1))
    written <<- c(written, path)
    checksum <- native("write_block", list(x = data$x, path = enc2native(path)))$checksum
    parts[[length(parts) + 1]] <<- block_index(data, path, checksum)
    cli::cli_progress_update(.envir = parent.env(environment()))
  }
  cut_blocks(x, block_size, samples_in, threads, write_block)

  index <- join_shards(parts)
  write_index(index, dir)
  written <- character()
  index
}

# Fractions draw their warning when the shards are used.
block_data <- function(x, threads, samples_in = "columns") {
  remedy <- "Shards cannot hold them: fit the matrix in memory, from {.fn as_counts}."
  suppressWarnings(
    prepare_counts(x, samples_in, threads, unobserved = remedy),
    classes = "bnmf_warning_fractional"
  )
}

# Calls use(block) on consecutive samples with about `size` non-zeros.
cut_blocks <- function(x, size, samples_in, threads, use) {
  cut <- function(x, samples_in = "columns") {
    x <- block_data(x, threads, samples_in)$x
    # Workers get whole blocks, so a few must divide evenly.
    parts <- ceiling(length(x@x) / size)
    if (parts < 64) parts <- 2^ceiling(log2(parts))
    block <- if (parts > 1) x@p[-(ncol(x) + 1)] %/% ceiling(length(x@x) / parts) else 0
    for (samples in split(seq_len(ncol(x)), block)) use(sample_range(x, samples))
  }
  if (is_shards(x)) return(map_blocks(check_shards(x, "x"), function(block, samples) cut(block)))
  if (!is_delayed(x) || any(dim(x) == 0)) return(cut(x, samples_in))

  if (samples_in == "rows") x <- DelayedArray::t(x)
  if (!is.null(rownames(x))) rownames(x) <- unique_features(rownames(x), "x")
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

read_delayed <- function(x, sparse) {
  if (!sparse) return(as_counts(as.matrix(x)))
  cells <- DelayedArray::read_block(x, DelayedArray::ArrayViewport(dim(x)), as.sparse = TRUE)
  block <- as_counts(methods::as(cells, "CsparseMatrix"))
  dimnames(block) <- dimnames(x) %||% list(NULL, NULL)
  block
}

# Consecutive columns, without the pass over all the others that `[` makes.
sample_range <- function(x, samples) {
  if (length(samples) == ncol(x)) return(x)
  p <- x@p[c(samples, max(samples) + 1)]
  cells <- seq.int(p[1] + 1L, length.out = p[length(p)] - p[1])
  methods::new(
    "dgCMatrix",
    i = x@i[cells], p = p - p[1], x = x@x[cells], Dim = c(nrow(x), length(samples)),
    Dimnames = list(rownames(x), colnames(x)[samples])
  )
}
