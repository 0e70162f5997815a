# The rank as the number of eigenvalues that stand above the noise: see src/spectrum/whitened.h.

# The variance of a count is taken as (1 - b) mean + b mean^2, with one of these b.
quadratic_parts <- c(0, 0.02, 0.1, 0.3, 0.6, 1)

# Real texts trail off into the noise with no gap, and nobody reads 80 topics. So beyond this many
# components, only those count that are this many times the edge.
most_weak <- 20
strong_signal <- 1.3

# The fields of a `bnmf_rank`, or NULL if too few features or samples have counts.
spectrum_criterion <- function(data, threads) {
  size <- c(features = sum(data$feature_totals > 0), samples = sum(data$sample_totals > 0))
  if (min(size) == 1) {
    scores <- data.frame(rank = 1L, score = 1, se = NA_real_)
    return(c(list(best = 1L, smallest = 1L, highest = 1L, scores = scores, device = "cpu"), size))
  }
  samples <- spaced(ncol(data$x), min(20000, max(5e6 * ncol(data$x) / non_zeros(data$x), 5000)))
  x <- whole_counts(gather_samples(data, samples))
  counts <- informative_counts(x, data[["batch"]][samples])
  few <- commonest(counts, 800)
  if (min(dim(few$x)) < 8) return(NULL)
  quadratic <- choose_quadratic(few, threads)
  found <- best_spectrum(few, quadratic, TRUE, threads)
  if (found$strong > most_weak && nrow(counts$x) > 800) {
    few <- commonest(counts, 1600)
    found <- best_spectrum(few, quadratic, found$evened, threads)
  }
  best <- as.integer(min(max(1, min(found$found, most_weak), found$strong), 1024))
  shown <- seq_len(min(max(2 * best, found$found) + 5, length(found$values)))
  list(
    best = best, smallest = best, highest = max(found$found, 1L),
    scores = data.frame(rank = shown, score = found$values[shown], se = NA_real_),
    features = nrow(few$x), samples = ncol(few$x), device = "cpu"
  )
}

# Without repeated samples, whose noise would pass for signal, and without lines that are too empty
# to be scaled. Gives `x`, its samples' `batch` and each feature's `spread` over the samples.
informative_counts <- function(x, batch) {
  x@Dimnames <- list(NULL, NULL)
  samples <- !duplicated(as.vector(Matrix::crossprod(x, sqrt(seq_len(nrow(x)) + pi))))
  for (round in 1:3) {
    if (!all(samples)) x <- x[, samples, drop = FALSE]
    batch <- batch[samples]
    spread <- tabulate(x@i + 1L, nrow(x))
    features <- spread >= min(10, max(2, ncol(x) / 10))
    # No later round can need the rarer ones.
    features <- features & rank(-spread, ties.method = "first") <= 1600
    if (!all(features)) x <- take_rows(x, features)
    samples <- diff(x@p) >= 3
    if (all(samples)) break
  }
  list(x = x, batch = batch, spread = spread[features])
}

# The features that are in most samples, and the samples with two of those.
commonest <- function(counts, count) {
  kept <- rank(-counts$spread, ties.method = "first") <= count
  some_counts(counts, kept, TRUE)
}

some_counts <- function(counts, features, samples) {
  x <- if (all(features)) counts$x else take_rows(counts$x, features)
  samples <- samples & diff(x@p) >= 2
  if (!all(samples)) {
    x <- x[, samples, drop = FALSE]
    x <- take_rows(x, tabulate(x@i + 1L, nrow(x)) > 0)
  }
  list(x = x, batch = counts$batch[samples])
}

# The b under which the eigenvalues are closest to the law of noise. Some samples can tell.
choose_quadratic <- function(counts, threads) {
  samples <- seq_len(ncol(counts$x))
  part <- some_counts(counts, TRUE, samples %in% spaced(length(samples), 4000))
  if (min(dim(part$x)) < 8) part <- counts
  whiten <- whitener(part, threads)
  tried <- lapply(quadratic_parts, whiten)
  if (tried[[1]]$as_poisson) 0 else quadratic_parts[which.min(vapply(tried, `[[`, 0, "distance"))]
}

# Features may differ in their noise. With `evening`, each is also divided by that of its residuals,
# which is kept if it fits the law clearly better.
best_spectrum <- function(counts, quadratic, evening, threads) {
  whiten <- whitener(counts, threads)
  first <- whiten(quadratic, measure = evening)
  if (!evening || first$as_poisson) return(c(first, evened = FALSE))
  second <- whiten(quadratic, first$noise / stats::median(first$noise))
  evened <- second$distance < 0.6 * first$distance
  c(if (evened) second else first, evened = evened)
}

# A function that gives the spectrum of these counts, with the largest value first and the edge of
# the noise at one. It can also `measure` each feature's `noise`.
whitener <- function(counts, threads) {
  x <- counts$x
  factors <- if (length(unique(counts$batch)) > 1) inverse_factors(x, counts$batch)
  in_rows <- nrow(x) <= ncol(x)
  if (!in_rows) {
    if (!is.null(factors)) factors <- Matrix::t(with_values(x, factors))@x
    x <- Matrix::t(x)
  }
  law <- noise_law(nrow(x) / ncol(x))
  function(quadratic, noise = NULL, measure = FALSE) {
    found <- native("whitened", list(
      x = x, factors = factors, quadratic = quadratic, features_are_rows = in_rows, noise = noise,
      signal = measure * strong_signal * law$edge / law$median, threads = threads
    ))
    level <- stats::median(found$values) / law$median
    # Counts that were rounded from their means have less noise than any that were counted.
    as_poisson <- quadratic == 0 && is.null(noise) &&
      (level < 0.25 || ends_in_poisson(found$values, ncol(x), law$edge))
    values <- found$values / if (as_poisson) 1 else max(level, 1e-12 * max(found$values))
    below <- law$cdf(values) * nrow(x) - seq_len(nrow(x))
    values <- rev(values) / law$edge
    list(
      values = values, noise = found$noise, as_poisson = as_poisson,
      distance = max(below + 1, -below) / nrow(x),
      found = sum(values > 1 + 2 * nrow(x)^(-2 / 3)), strong = sum(values > strong_signal)
    )
  }
}

# With many components in few features, the median is not of the noise. But Poisson noise has a
# known level, so it shows as a gap at its edge, with values below that follow its law.
ends_in_poisson <- function(values, columns, edge) {
  rest <- values[values <= edge]
  signal <- length(values) - length(rest)
  if (signal < length(values) / 5 || length(rest) < 8) return(FALSE)
  law <- noise_law(length(rest) / (columns - signal))
  below <- law$cdf(rest * columns / (columns - signal)) - (seq_along(rest) - 0.5) / length(rest)
  values[length(rest) + 1] > 1.25 * max(rest) && max(abs(below)) < 0.15
}

# For each non-zero, one over the factor by which its batch has more of its feature than expected.
inverse_factors <- function(x, batch) {
  batch <- as.integer(factor(batch))
  totals <- as.matrix(x %*% Matrix::sparseMatrix(seq_along(batch), batch, x = 1))
  expected <- outer(rowSums(totals), proportions(colSums(totals)))
  ((5 + expected) / (5 + totals))[cbind(x@i + 1L, rep.int(batch, diff(x@p)))]
}

# The Marchenko-Pastur law, for rows over columns of `ratio`. With the value 1 + r^2 - 2 r cos(t),
# where r is the ratio's root, its density in t is smooth.
noise_law <- function(ratio) {
  angle <- seq(0, pi, length.out = 513)
  value <- function(angle) 1 + ratio - 2 * sqrt(ratio) * cos(angle)
  middle <- angle[-1] - pi / 1024
  below <- c(0, cumsum(proportions(sin(middle)^2 / value(middle))))
  list(
    cdf = stats::approxfun(value(angle), below, yleft = 0, yright = 1, ties = "ordered"),
    median = stats::approx(below, value(angle), 0.5, ties = "ordered")$y, edge = value(pi)
  )
}
