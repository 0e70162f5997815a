# What the functions that read a fit beside its counts have in common.

# Checked counts, which may have more features than the fit. They gain
#   rows     each feature's row of `w`, or NA
#   unseen   the rows of `w` that were not measured, as a catalogue can have
#   totals   each sample's tokens in the fit's features
#   sizes    the same, with those expected in what was not observed
#   batches  NULL, or the `factors` of the rows of `w` in each batch, and which is `of_sample`
fitted_counts <- function(fit, x, samples_in, threads, frame = parent.frame()) {
  with_fitted_samples(fit, given_counts(x, samples_in, threads, frame))
}

given_counts <- function(x, samples_in, threads, frame = parent.frame()) {
  data <- suppressWarnings(
    prepare_large(x, samples_in, threads, frame = frame),
    classes = "bnmf_warning_fractional"
  )
  require_tokens(data)
  data
}

with_fitted_samples <- function(fit, data) {
  require_same_columns(fit, data$x)
  data$rows <- match_features(fit, data$x, "x")
  data$totals <- known_totals(data$x, data$rows, data$sample_totals)
  require_same_samples(fit, data$x, data$rows, totals = data$totals)
  data$unseen <- setdiff(seq_len(nrow(fit$w)), data$rows)
  lacking <- setdiff(feature_labels(fit)[data$unseen], others_row)
  if (length(lacking) > 0) {
    abort(
      "counts", "{.arg x} lacks {length(lacking)} of the fit's features, such as",
      "{describe(lacking[1])}. Give the counts that were fitted."
    )
  }
  if (!is.null(fit[["batch"]])) {
    data$batches <- list(factors = fit$batch_effects, of_sample = as.integer(fit$batch))
  }
  data$sizes <- data$totals / pmax(1 - unobserved_share(fit, data), 1e-12)
  data
}

# The fit's own samples in another order are not new: that is more likely a mistake.
are_new_samples <- function(fit, x) {
  if (is.null(colnames(x))) return(FALSE)
  if (is.null(colnames(fit$h))) ncol(x) != ncol(fit$h) else !setequal(colnames(x), colnames(fit$h))
}

# As with_fitted_samples(), but with no `sizes`, since those need `h`. `x` is as the user gave it.
with_new_samples <- function(fit, data, x, absent, batch, threads) {
  data$rows <- match_features(fit, data$x, "x")
  named <- feature_labels(fit) != others_row
  measured <- if (all(named)) fit else list(w = fit$w[named, , drop = FALSE])
  report_overlap(measured, data, data$rows, absent, "x")
  data$unseen <- setdiff(which(!named | absent == "unobserved"), data$rows)
  batch <- fitted_batch(fit, batch, x, data)
  data$batches <- new_batches(fit, data, batch, absent, new_way("cpu", threads))
  data$totals <- known_totals(data$x, data$rows, data$sample_totals)
  require_raw(fit, data$x, data$totals)
  data
}

# Each sample's counts in the features that have one of the `rows`. `sums` are those of all.
known_totals <- function(x, rows, sums = NULL) {
  if (!anyNA(rows)) {
    return(unname(sums %||% if (is_shards(x)) x$sample_totals else Matrix::colSums(x, TRUE)))
  }
  unlist(map_blocks(x, \(block, samples) as.vector(Matrix::crossprod(block, 1 * !is.na(rows)))))
}

# Values for the rows of `w`, for the features of the counts.
for_features <- function(values, data, otherwise = 0) {
  values <- values[data$rows, , drop = FALSE]
  values[is.na(data$rows), ] <- otherwise
  values
}

# The results of use(samples, w, sums) for the samples of each batch. `w` is as they see it: times
# their factors, and over the `sums` that this gives.
map_batches <- function(fit, data, use) {
  samples <- seq_len(ncol(data$x))
  batches <- data[["batches"]]
  if (is.null(batches)) return(list(use(samples, fit$w, 1)))
  lapply(split(samples, batches$of_sample), function(own) {
    w <- fit$w * batches$factors[, batches$of_sample[own[1]]]
    use(own, normalise_columns(w), colSums(w))
  })
}

# The share of each sample that is expected in its missing cells, and in the unseen features.
unobserved_share <- function(fit, data) {
  if (length(data$unseen) == 0 && is.null(data$missing)) return(0)
  shares <- map_batches(fit, data, function(samples, w, sums) {
    unseen <- colSums(w[data$unseen, , drop = FALSE])
    if (!is.null(data$missing)) {
      gaps <- data$missing[, samples, drop = FALSE]
      unseen <- unseen + as.matrix(Matrix::crossprod(for_features(w, data), gaps))
    }
    colSums(unseen * fit$h[, samples, drop = FALSE])
  })
  unsplit(shares, data$batches$of_sample %||% rep(1, ncol(fit$h)))
}

# Each sample's tokens of each component, over that component's sum in its batch. A count then has
# the mean w[i, ] %*% theta[, j], times its feature's factor.
component_tokens <- function(fit, data) mean_terms(fit, size = data$sizes)$tokens

# The rows of the counts where `kept` is TRUE, in memory and without names.
take_rows <- function(x, kept) {
  size <- c(sum(kept), ncol(x))
  row <- cumsum(kept) * kept - 1L
  blocks <- map_blocks(x, function(block, samples) {
    slots <- native("take_rows", list(x = block, row = row))
    block@Dim[1] <- size[1]
    block@Dimnames <- list(NULL, NULL)
    block@factors <- list()
    for (name in names(slots)) methods::slot(block, name) <- slots[[name]]
    block
  })
  if (length(blocks) == 1) blocks[[1]] else bind_blocks(blocks, size, NULL)
}
