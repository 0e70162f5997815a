# The criterion that holds out whole samples: see src/fit/completion.h.

feature_parts <- 5

# A random order of `count` things.
shuffled <- function(count, seed, stream) {
  order(rng_uniform(rng(seed = abs(seed), stream = stream, device = "cpu"), count))
}

# Each feature's part, from zero. Those with counts are dealt evenly, and a part needs two.
deal_features <- function(data, seed) {
  turn <- shuffled(nrow(data$x), seed, 1)
  turn <- turn[order(data$feature_totals[turn] == 0)]
  as.integer(order(turn) %% min(feature_parts, max(sum(data$feature_totals > 0) %/% 2, 2)))
}

# Samples with counts, in memory and in random order: all, or enough for 5 million non-zeros.
subsample <- function(data, seed, threads) {
  samples <- shuffled(ncol(data$x), seed, 2)
  samples <- samples[data$sample_totals[samples] > 0]
  enough <- min(max(5e6 / non_zeros(data$x) * length(samples), 1000), 20000)
  samples <- utils::head(samples, enough)
  kept <- sort(samples)
  c(choice_counts(data, kept, threads), list(turn = match(samples, kept)))
}

# As tokens_criterion(). It scores folds until they hold 500 samples, and more while that is cheap.
completion_criterion <- function(data, model, plan, way) {
  limit <- highest_rank(data, model)
  data <- subsample(with_weights(data, model, plan), plan$seed, way$threads)
  plan$fold <- as.integer((order(data$turn) - 1) %% plan$folds)
  plan$part <- deal_features(data, plan$seed)
  sizes <- tabulate(plan$fold + 1, plan$folds)
  sizes <- sizes[cumsum(sizes) - sizes < 500 | seq_along(sizes) * non_zeros(data$x) < 3e6]
  lowest <- max(count_apart(model), 1)
  tried <- fitted <- held <- NULL
  score <- function(ranks) {
    new <- setdiff(c(lowest, ranks), fitted)
    result <- validate_ranks(data, model, plan, way, "hold_samples", new, length(sizes))
    by_fold <- split(result$sums, rep(seq_along(sizes), sizes * length(new)))
    found <- do.call(rbind, lapply(by_fold, matrix, ncol = length(new)))
    held <<- cbind(held, found)
    fitted <<- c(fitted, new)
    tried <<- c(tried, ranks)
    own <- unname(held[, match(tried, fitted), drop = FALSE])
    score <- colMeans(own)
    scores <- data.frame(
      rank = as.integer(tried), score = score,
      se = apply(own - own[, which.max(score)], 2, stats::sd) / sqrt(nrow(own)),
      gain = score - mean(held[, 1])
    )
    list(scores = scores, device = result$device, samples = nrow(own), baseline = lowest)
  }
  list(score = score, range = \() c(lowest, min(lowest + 15, limit), limit), steps = 5)
}

# The mean score of new samples.
completion_score <- function(fit, x, batch, samples_in, threads) {
  way <- new_way("cpu", threads)
  new <- new_samples(fit, x, samples_in, way$threads, arg = "x")
  data <- new$data
  require_tokens(data)
  batches <- new_batches(fit, new$given, fitted_batch(fit, batch, x, new$given), "zero", way)
  args <- list(
    data = data, model = fixed_model(fit, new), part = deal_features(data, 1), gpu = -1L,
    threads = way$threads
  )
  if (!is.null(batches)) {
    args$model$batches <- ncol(batches$factors)
    args$data$batch <- batches$of_sample - 1L
    args$factors_by_feature <- t(batches$factors[new$rows, , drop = FALSE])
  }
  mean(native("complete", args, "Samples", ncol(data$x))$scores[data$sample_totals > 0])
}
