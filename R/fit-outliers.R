# Deep samples and huge counts, which must not rule a fit.

typical_total <- function(totals) {
  # Of many, some will do. Steps of the golden ratio keep in step with no design.
  some <- if (length(totals) > 1e5) totals[length(totals) * ((1:2e4 * 0.6180339887) %% 1) + 1]
  if (sum(some > 0) < 1000) some <- totals
  stats::median(some[some > 0])
}

# The cells that hold more than ten ordinary samples and a quarter of their feature's tokens, as a
# data frame with the largest first. The common features of a sample that is merely deep do not
# count. A call that needs them often keeps them with its data, as `large`.
large_cells <- function(data) {
  if (!is.null(data[["large"]])) return(data$large)
  totals <- data$sample_totals
  least <- max(10 * typical_total(totals), 100)
  deep <- which(totals >= least)
  none <- list(list2DF(list(feature = integer(), sample = integer(), count = double())))
  found <- if (length(deep) > 0) map_blocks(data$x, wanted = deep, function(block, samples) {
    at <- which(block@x >= least)
    cells <- list2DF(list(
      feature = block@i[at] + 1L, sample = samples[findInterval(at - 1, block@p)],
      count = block@x[at]
    ))
    own <- data$feature_totals[cells$feature]
    elsewhere <- (own - cells$count) / pmax(data$tokens - totals[cells$sample], 1)
    cells[cells$count > pmax(own / 4, 3 * elsewhere * (totals[cells$sample] - cells$count)), ]
  })
  found <- do.call(rbind, c(none, found))
  found[order(-found$count), ]
}

follows_trend <- function(model) is_negbin(model) && isTRUE(model$prior[["trend"]])

# Some features may be noisier than the trend. That explains huge counts away. It also explains away
# what one factor for each batch leaves of the batches' effects, which would keep the batches apart.
with_outliers <- function(model, data) {
  if (!follows_trend(model)) return(model)
  features <- if (model$batches > 1) seq_len(nrow(data$x)) else unique(large_cells(data)$feature)
  replace(model, "outliers", list(features - 1L))
}

full_weight <- function(totals) 4 * typical_total(totals)

# Whether one sample is deep enough to bend a component to itself. Its noise then leaves no
# residuals by which to notice it.
has_ruling_samples <- function(data, model, plan) {
  if (plan$method == "gibbs" || model$rank == count_known(model$known)) return(FALSE)
  totals <- data$sample_totals
  isTRUE(max(totals) - full_weight(totals) > max(data$tokens / model$rank / 4, 1000))
}

# Where counts are overdispersed, a sample's thousandth token says less than its first, but `phi` is
# the same at all depths. So no sample weighs more than four ordinary ones. The weights need a copy
# of the counts, which is saved where deep samples are too small a part of them to matter.
with_weights <- function(data, model, plan) {
  if (!follows_trend(model) || plan$method == "gibbs") return(data)
  totals <- unname(data$sample_totals)
  large <- large_cells(data)
  for (cell in seq_len(nrow(large))) {
    totals[large$sample[cell]] <- totals[large$sample[cell]] - large$count[cell]
  }
  most <- full_weight(totals)
  excess <- pmax(totals - most, 0)
  if (isTRUE(sum(excess) > 0.1 * sum(totals) || max(excess) > 1e-3 * sum(totals))) {
    data$weights <- pmin(most / pmax(totals, most), 1)
  }
  data
}

# The counts as a solver sees them. Shards are weighed as they are read.
weighed_counts <- function(data) {
  weights <- data[["weights"]]
  if (is.null(weights)) return(data)
  if (is_shards(data$x)) {
    data$feature_totals <- sum_blocks(data$x, \(block, at) as.vector(block %*% weights[at]))
  } else {
    data$x@x <- data$x@x * rep.int(weights, diff(data$x@p))
    data$feature_totals <- unname(Matrix::rowSums(data$x))
  }
  data$sample_totals <- data$sample_totals * weights
  data$tokens <- sum(data$sample_totals)
  data
}

# The negative binomial keeps such cells from taking components, but their features then fill `w`.
warn_of_large_counts <- function(fit, data) {
  large <- large_cells(data)
  large <- large[large$count >= data$tokens / ncol(fit$w) / 4, ]
  if (nrow(large) == 0) return(invisible())
  shown <- utils::head(large, 3)
  named <- sprintf( # nolint: object_usage_linter.
    "%s of feature %s in sample %s", vapply(shown$count, big_number, ""),
    label_or_number(rownames(fit$w), shown$feature), label_or_number(colnames(fit$h), shown$sample)
  )
  warn(
    "dominated", "{nrow(large)} cell{?s} dominate{?s/}",
    if (is_negbin(fit)) "the columns of {.field w}," else "the fit,",
    "with {round(100 * sum(large$count) / data$tokens)}% of the tokens: {toString(named)}.",
    "Check those counts, or set them to NA."
  )
}

label_or_number <- function(names, at) {
  labels <- (names %||% character(max(at)))[at]
  ifelse(is.na(labels) | !nzchar(labels), at, encodeString(labels, quote = '"'))
}
