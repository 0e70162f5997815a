# The rank as the number of eigenvalues that stand above the noise: see src/spectrum/whitened.h.

# The variance of a count is taken as (1 - b) mean + b mean^2, with one of these b.
quadratic_parts <- c(0, 0.02, 0.1, 0.3, 0.6, 1)

# Real texts trail off into the noise with no gap, and nobody reads 80 topics. So beyond this many
# components, only those count that are this many times the edge.
most_weak <- 20
strong_signal <- 1.3

# The fields of a `bnmf_rank`, or NULL if there are too few features or samples.
spectrum_criterion <- function(data, way) {
  size <- c(features = sum(data$feature_totals > 0), samples = sum(data$sample_totals > 0))
  scores <- data.frame(rank = 1L, score = 1, se = NA_real_)
  one <- c(list(best = 1L, smallest = 1L, highest = 1L, scores = scores, device = "cpu"), size)
  if (min(size) < 8) return(if (min(size) == 1) one)
  samples <- spaced(ncol(data$x), min(20000, max(2e7 * ncol(data$x) / non_zeros(data$x), 5000)))
  # One huge count would be a pattern of its own.
  samples <- setdiff(samples, large_cells(data)$sample)
  x <- whole_counts(gather_samples(data, samples))
  counts <- informative_counts(x, data[["batch"]][samples])
  few <- commonest(counts, 800)
  # So few counts show nothing, and fits would find components in their noise.
  if (min(dim(few$x)) < 8) return(if (data$tokens < 30 * max(size)) one)

  found <- measure_rank(few, way$threads)
  if (found$strong > most_weak && nrow(counts$x) > 800) {
    few <- commonest(counts, 1600)
    found <- measure_rank(few, way$threads, found)
  }
  if (length(unique(few$batch)) > 1) found <- refine_batches(few, found, way)
  shown <- seq_len(min(max(2 * found$best, found$found) + 5, length(found$values)))
  list(
    best = found$best, smallest = found$best, highest = max(found$found, 1L),
    scores = data.frame(rank = shown, score = found$values[shown], se = NA_real_),
    features = nrow(few$x), samples = ncol(few$x), device = "cpu"
  )
}

# A spectrum with its `best` rank. The noise is modelled as in an `earlier` one, if there is one.
measure_rank <- function(counts, threads, earlier = NULL) {
  quadratic <- earlier[["quadratic"]] %||% choose_quadratic(counts, threads)
  found <- best_spectrum(counts, quadratic, earlier[["evened"]] %||% TRUE, threads)
  values <- found$values
  # In a large spectrum, a gap at the edge shows that nothing trails off there.
  if (length(values) >= 400 && isTRUE(values[found$found] > 1.1 * values[found$found + 1])) {
    found$strong <- max(found$found, found$strong)
  }
  best <- as.integer(min(max(1, min(found$found, most_weak), found$strong), 1024))
  c(found, best = best, quadratic = quadratic)
}

# Factors that come from the batches' totals also take away how the batches differ in their
# mixtures, and what that leaves looks like more components. A fit tells the two apart, the better
# the nearer its rank is to the true one.
refine_batches <- function(counts, found, way) {
  batch <- factor(counts$batch)
  data <- prepare_counts(counts$x, "columns", way$threads)
  model <- list(prior = bnmf_prior(0.1, 0.25), labels = batch, batches = nlevels(batch))
  data <- with_batches(data, model)
  plan <- new_plan("collapsed", resolve_control(bnmf_control(60), tol = NULL), data, 1)
  for (round in 1:3) {
    if (found$best == 1) break
    state <- trial_state(data, with_rank(model, found$best, data), plan, in_process(way, "cpu"))
    counts$factors <- state$factors
    refined <- measure_rank(counts, way$threads, found)
    if (refined$best >= found$best) break
    found <- refined
  }
  found
}

# Without samples or features that repeat others, whose noise would pass for signal, and without
# lines that are too empty to be scaled. Gives `x`, its samples' `batch` and each feature's `spread`
# over the samples.
informative_counts <- function(x, batch) {
  x@Dimnames <- list(NULL, NULL)
  is_new <- function(sums, totals) !duplicated(signif(as.vector(sums) / totals, 13))
  mixing <- function(count) sqrt(seq_len(count) + pi)
  samples <- is_new(Matrix::crossprod(x, mixing(nrow(x))), Matrix::colSums(x))
  for (round in 1:3) {
    x <- take_columns(x, which(samples))
    batch <- batch[samples]
    spread <- tabulate(x@i + 1L, nrow(x))
    features <- spread >= min(10, max(2, ncol(x) / 10))
    if (round == 1) features <- features & is_new(x %*% mixing(ncol(x)), 1)
    # No later round can need the rarer ones.
    features <- features & rank(-spread * features, ties.method = "first") <= 1600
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
    x <- take_columns(x, which(samples))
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
  batches <- length(unique(counts$batch))
  factors <- if (batches > 1) inverse_factors(x, counts$batch, counts[["factors"]])
  # Each batch's factors take one sample's worth of the noise.
  free <- c(nrow(x), max(ncol(x) - max(batches - 1, 0), 2))
  in_rows <- nrow(x) <= ncol(x)
  if (!in_rows) {
    if (!is.null(factors)) factors <- Matrix::t(with_values(x, factors))@x
    x <- Matrix::t(x)
  }
  law <- noise_law(min(free) / max(free))
  function(quadratic, noise = NULL, measure = FALSE) {
    found <- native("whitened", list(
      x = x, factors = factors, quadratic = quadratic, features_are_rows = in_rows, noise = noise,
      signal = measure * strong_signal * law$edge / law$median, threads = threads
    ))
    found$values <- utils::tail(found$values, min(free)) * ncol(x) / max(free)
    level <- stats::median(found$values) / law$median
    # Counts that were rounded from their means have less noise than any that were counted.
    as_poisson <- quadratic == 0 && is.null(noise) &&
      (level < 0.25 || ends_in_poisson(found$values, max(free), law$edge))
    values <- found$values / if (as_poisson) 1 else max(level, 1e-12 * max(found$values))
    below <- law$cdf(values) * min(free) - seq_along(values)
    values <- rev(values) / law$edge
    list(
      values = values, noise = found$noise, as_poisson = as_poisson,
      distance = max(below + 1, -below) / min(free),
      found = sum(values > 1 + 2 * min(free)^(-2 / 3)), strong = sum(values > strong_signal)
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
inverse_factors <- function(x, batch, factors = NULL) {
  batch <- as.integer(factor(batch))
  if (is.null(factors)) {
    totals <- as.matrix(x %*% Matrix::sparseMatrix(seq_along(batch), batch, x = 1))
    factors <- (5 + totals) / (5 + outer(rowSums(totals), proportions(colSums(totals))))
  }
  1 / factors[cbind(x@i + 1L, rep.int(batch, diff(x@p)))]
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
