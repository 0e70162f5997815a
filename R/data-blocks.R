# What R code needs to treat shards and a matrix in memory alike: the matrix is one block.

non_zeros <- function(x) if (is_shards(x)) sum(1 * x$blocks$non_zeros) else length(x@x)

# The results of use(block, samples) for each block, or for its `wanted` samples, which ascend. Of
# shards only those enter R, where whole blocks would pile up until the next garbage collection.
map_blocks <- function(x, use, wanted = NULL) {
  if (!is_shards(x)) {
    samples <- wanted %||% seq_len(ncol(x))
    return(list(use(if (is.null(wanted)) x else take_columns(x, samples), samples)))
  }
  first <- cumsum(c(0, x$blocks$samples))
  blocks <- seq_along(x$blocks$path)
  if (!is.null(wanted)) blocks <- intersect(blocks, findInterval(wanted - 1, first))
  lapply(cli::cli_progress_along(blocks, "Reading blocks"), function(at) {
    b <- blocks[at]
    samples <- first[b] + seq_len(x$blocks$samples[b])
    if (!is.null(wanted)) samples <- intersect(samples, wanted)
    kept <- if (!is.null(wanted)) as.integer(samples - first[b] - 1)
    slots <- native("read_block", list(blocks = x$blocks[b, ], features = nrow(x), kept = kept))
    block <- methods::new(
      "dgCMatrix",
      i = slots$i, p = slots$p, x = slots$x, Dim = c(nrow(x), length(samples)),
      Dimnames = list(rownames(x), colnames(x)[samples])
    )
    use(structure(block, repeated = repeated_names(x)), samples)
  })
}

# The counts as native code reads them. Shards stream, until the caller ends.
with_source <- function(data, frame = parent.frame()) {
  if (!is_shards(data$x)) return(data)
  source <- native("open_source", list(
    blocks = data$x$blocks, features = nrow(data$x), budget = 0, gpu_budget = Inf
  ))
  do.call(on.exit, list(as.call(list(native, "close_source", source)), TRUE), envir = frame)
  c(data, source)
}

sum_blocks <- function(x, use) Reduce(`+`, map_blocks(x, use))

# Blocks side by side, in one pass where cbind() would copy the earlier ones again for each.
bind_blocks <- function(blocks, size, names) {
  joined <- function(part) unlist(lapply(blocks, part), use.names = FALSE)
  methods::new(
    "dgCMatrix",
    i = as.integer(joined(\(block) block@i)), p = cumsum(c(0L, joined(\(block) diff(block@p)))),
    x = as.double(joined(\(block) block@x)), Dim = size, Dimnames = names %||% list(NULL, NULL)
  )
}

# The checked counts again, with their missing cells as NA.
with_gaps <- function(data) {
  if (is.null(data$missing)) data$x else data$x + with_values(data$missing, data$missing@x * NA)
}

# Some samples of those, in ascending order and in memory.
gather_samples <- function(data, samples) {
  x <- with_gaps(data)
  if (!is_shards(x)) return(take_columns(x, samples))
  blocks <- map_blocks(x, \(block, held) block, samples)
  bind_blocks(blocks, c(nrow(x), length(samples)), list(rownames(x), NULL))
}

# Up to `most` of the numbers to `count`, evenly spaced.
spaced <- function(count, most) round(seq(1, count, length.out = floor(min(count, most))))

# Matrix would read every cell to take a few columns.
take_columns <- function(x, samples) {
  if (length(samples) == ncol(x) && !is.unsorted(samples)) return(x)
  slots <- native("take_columns", list(x = x, samples = as.integer(samples) - 1L))
  as_simulated(slots, c(nrow(x), length(samples)), list(rownames(x), colnames(x)[samples]))
}

# As prepare_counts(), but shards stay on disk, and a DelayedMatrix becomes shards that are removed
# when the caller ends.
prepare_large <- function(x, samples_in, threads, fractions = "warn", arg = "x",
                          frame = parent.frame()) {
  if (missing(x) || !(is_shards(x) || is_delayed(x))) {
    return(prepare_counts(x, samples_in, threads, fractions, arg, unobserved = "allow"))
  }
  samples_in <- check_choice(samples_in, c("columns", "rows"))
  if (is_delayed(x)) {
    x <- write_shards(x, scratch_path(frame), samples_in = samples_in, threads = threads)
  }
  check_shards(x, arg)
  if (!x$whole) {
    some <- utils::head(which(x$sample_totals > 0), 100)
    report_fractions(gather_samples(list(x = x), some), "fractions", fractions, arg)
  }
  tokens <- check_tokens(sum(x$sample_totals), arg)
  c(
    list(x = x, tokens = tokens), unclass(x)[c("feature_totals", "sample_totals", "log_factorials")]
  )
}
