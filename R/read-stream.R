# A matrix in an HDF5 file, read in blocks of samples. It is stored dense, or compressed by sample,
# or compressed by feature.

is_stream <- function(x) inherits(x, "bnmf_stream")

# `found` has the `group`, the `features` and `samples`, and perhaps `shape` and `by_feature`.
new_stream <- function(file, found, kept) {
  size <- c(length(found$features), length(found$samples))
  dense <- file$is_dataset(found$group)
  shape <- if (dense) file$size(found$group) else found$shape %||% size
  if (!is.numeric(shape) || !identical(as.double(shape), as.double(size))) {
    abort_file(
      file$path, "has names for {size[1]} features and {size[2]} samples, but a matrix of",
      "{paste(shape, collapse = ' by ')}."
    )
  }
  stream <- c(found, list(file = file, size = size, kept = kept))
  if (!dense) stream$starts <- line_starts(stream)
  structure(stream, class = "bnmf_stream")
}

line_starts <- function(stream) {
  part <- function(name) paste0(stream$group, "/", name)
  lines <- stream$size[2 - isTRUE(stream$by_feature)]
  cells <- stream$file$size(part("data"))
  sound <- identical(stream$file$size(part("indptr")), lines + 1) && length(cells) == 1 &&
    identical(stream$file$size(part("indices")), cells) && cells <= prod(stream$size) + 1e6
  starts <- if (sound) read_numbers(stream, "indptr", 0, lines + 1)
  if (!sound || anyNA(starts) || is.unsorted(starts) || !all(range(starts) == c(0, cells))) {
    abort_file(stream$file$path, "is damaged: the parts of {describe(stream$group)} do not fit.")
  }
  starts
}

# From `first` up to `end`, counting from zero.
read_numbers <- function(stream, part, first, end) {
  values <- stream$file$read(paste0(stream$group, "/", part), first + 1, end - first)
  as_numbers(values, stream$file$path)
}

# rhdf5 gives bytes as raw, and flags as a factor.
as_numbers <- function(values, path) {
  if (is.factor(values)) values <- values == "TRUE"
  if (is.character(values) || is.list(values)) abort_file(path, "has text in place of numbers.")
  as.double(values)
}

# Counting from one.
read_indices <- function(stream, first, end, count) {
  index <- read_numbers(stream, "indices", first, end)
  if (anyNA(index) || min(index, 0) < 0 || max(index, -1) >= count) {
    abort_file(stream$file$path, "is damaged: {describe(stream$group)} has an index out of range.")
  }
  as.integer(index) + 1L
}

# Consecutive compressed lines as the columns of a matrix. Their indices need not be in order.
read_lines <- function(stream, lines, count) {
  starts <- stream$starts[c(lines, max(lines, 0) + 1)]
  ends <- range(starts)
  reserve_memory(60 * diff(ends))
  from_triplets(
    read_indices(stream, ends[1], ends[2], count), rep(seq_along(lines), diff(starts)),
    read_numbers(stream, "data", ends[1], ends[2]), c(count, length(lines))
  )
}

read_dense <- function(stream, samples) {
  size <- c(stream$size[1], length(samples))
  values <- stream$file$read(stream$group, c(1, samples[1]), size)
  as_counts(array(as_numbers(values, stream$file$path), size))
}

stream_features <- function(stream) stream$features[stream$kept %||% TRUE]

# Calls use(block, samples) on consecutive samples with about `size` values. Blocks have no names.
each_block <- function(stream, size, use, dir = tempdir()) {
  deliver <- function(block, samples) {
    use(if (is.null(stream$kept)) block else block[stream$kept, , drop = FALSE], samples)
  }
  if (isTRUE(stream$by_feature)) return(regroup_by_sample(stream, size, deliver, dir))
  starts <- stream$starts %||% (as.double(stream$size[1]) * 0:stream$size[2])
  for (samples in even_runs(starts, size)) {
    if (is.null(stream$starts)) {
      deliver(read_dense(stream, samples), samples)
    } else {
      deliver(read_lines(stream, samples, stream$size[1]), samples)
    }
  }
}

# Every block needs a little of each feature. One pass counts each sample's values, and a second
# deals them out to a file for each block.
regroup_by_sample <- function(stream, size, use, dir) {
  count <- stream$size[2]
  pieces <- even_runs(stream$starts, max(size, 1e5))
  filled <- double(count)
  for (features in pieces) {
    ends <- stream$starts[range(features) + 0:1]
    filled <- filled + tabulate(read_indices(stream, ends[1], ends[2], count), count)
  }
  blocks <- even_runs(cumsum(c(0, filled)), size)
  folder <- scratch_path(dir = dir)
  make_folder(folder)
  paths <- file.path(folder, seq_along(blocks))
  for (features in pieces) {
    piece <- Matrix::t(read_lines(stream, features, count))
    for (b in seq_along(blocks)) append_object(take_columns(piece, blocks[[b]]), paths[b])
  }
  for (b in seq_along(blocks)) {
    parts <- lapply(read_objects(paths[b], length(pieces)), Matrix::t)
    unlink(paths[b])
    use(Matrix::t(bind_blocks(parts, c(length(blocks[[b]]), stream$size[1]), NULL)), blocks[[b]])
  }
}

append_object <- function(object, path) {
  write_bytes(list(serialize(object, NULL, xdr = FALSE)), path, "ab")
}

read_objects <- function(path, count) {
  connection <- file(path, "rb")
  on.exit(close(connection))
  replicate(count, unserialize(connection), simplify = FALSE)
}

read_stream <- function(stream) {
  cells <- max(stream$starts, 0)
  if (cells > .Machine$integer.max) {
    abort("size", "This file has more non-zeros than a matrix can hold. Use {.fn count_shards}.")
  }
  reserve_memory(30 * cells)
  names <- list(stream_features(stream), stream$samples)
  blocks <- list()
  if (isTRUE(stream$by_feature)) {
    blocks <- lapply(even_runs(stream$starts, 8e6), read_lines, stream = stream, stream$size[2])
    counts <- Matrix::t(bind_blocks(blocks, rev(stream$size), NULL))
    blocks <- list(if (is.null(stream$kept)) counts else counts[stream$kept, , drop = FALSE])
  } else {
    each_block(stream, 8e6, function(block, samples) blocks[[length(blocks) + 1]] <<- block)
  }
  bind_blocks(blocks, lengths(names), names)
}
