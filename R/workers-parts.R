# Cuts the counts into at most `count` parts of consecutive `samples`, with about as many non-zeros
# in each. A block of shards stays whole.
divide_samples <- function(data, count) {
  x <- data$x
  sizes <- if (is_shards(x)) {
    x$blocks
  } else if (count == 1) {
    list(samples = ncol(x), non_zeros = length(x@x))
  } else {
    list(samples = rep(1, ncol(x)), non_zeros = diff(x@p))
  }
  first <- lapply(sizes[c("samples", "non_zeros")], function(size) cumsum(c(0, size)))
  work <- 1 * sizes$non_zeros + sizes$samples
  groups <- split(seq_along(work), as.integer(count * (cumsum(work) - work / 2) / sum(work)))
  lapply(unname(groups), function(group) {
    samples <- (first$samples[group[1]] + 1):first$samples[max(group) + 1]
    part <- if (length(groups) == 1) data else some_samples(data, samples)
    if (is_shards(x)) part[c("x", "blocks")] <- list(NULL, x$blocks[group, ])
    partition <- list(
      first_sample = samples[1] - 1, first_cell = first$non_zeros[group[1]],
      other_samples = ncol(x) - length(samples)
    )
    list(samples = samples, data = part, partition = partition)
  })
}

# The sums over samples stay those of the whole.
some_samples <- function(data, samples) {
  data$sample_totals <- data$sample_totals[samples]
  data$large <- NULL
  data$batch <- data[["batch"]][samples]
  data$weights <- data[["weights"]][samples]
  if (!is_shards(data$x)) data$x <- take_columns(data$x, samples)
  gaps <- if (!is.null(data$missing)) missing_cells(take_columns(data$missing, samples))
  replace(data, names(gaps), gaps)
}

# Starts, results and snapshots are cut and joined by sample. These fields have a part for each one,
# along this dimension; so does all that is under a field `samples`.
sample_axes <- c(samples = 2, lent = 2, h = 2, size = 1)

# Calls change(arrays, axis) on each such field of some like-shaped lists.
over_sample_fields <- function(parts, change, axis = NA) {
  first <- parts[[1]]
  if (is.array(first) && !is.na(axis)) return(change(parts, axis))
  if (!is.list(first)) return(first)
  for (field in seq_along(first)) {
    own <- if (is.na(axis)) unname(sample_axes[c(names(first)[field], "")[1]]) else axis
    first[field] <- list(over_sample_fields(lapply(parts, `[[`, field), change, own))
  }
  first
}

join_samples <- function(parts) {
  if (length(parts) == 1) parts[[1]] else over_sample_fields(parts, bind_arrays)
}

pick_samples <- function(fields, samples) {
  over_sample_fields(list(fields), function(arrays, axis) {
    values <- arrays[[1]]
    if (identical(samples, seq_len(dim(values)[axis]))) return(values)
    index <- replace(lapply(dim(values), seq_len), axis, list(samples))
    do.call(`[`, c(list(values), index, drop = FALSE))
  })
}

take_samples <- function(asked, samples) {
  asked$plan$start <- pick_samples(asked$plan[["start"]], samples)
  asked$snapshot <- pick_samples(asked$snapshot, samples)
  asked
}

bind_arrays <- function(arrays, axis) {
  size <- dim(arrays[[1]])
  size[axis] <- sum(vapply(arrays, function(values) dim(values)[axis], 0L))
  after <- prod(size[-seq_len(axis)])
  array(do.call(rbind, lapply(arrays, matrix, ncol = after)), size)
}
