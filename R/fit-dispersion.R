# How far the counts vary beyond their model, and whether a few of them rule the fit.

# Some features of some ascending samples, as a dense matrix with NA for missing cells.
dense_cells <- function(data, features, samples) {
  cells <- matrix(0, length(features), length(samples))
  row <- replace(integer(nrow(data$x)), features, seq_along(features))
  take <- function(x, columns = seq_len(ncol(x)), value = NULL) {
    sizes <- x@p[columns + 1] - x@p[columns]
    at <- sequence(sizes, x@p[columns] + 1)
    rows <- row[x@i[at] + 1L]
    kept <- which(rows > 0)
    places <- rows[kept] + length(features) * (rep.int(seq_along(columns), sizes)[kept] - 1)
    cells[places] <<- value %||% x@x[at[kept]]
  }
  if (is_shards(data$x)) take(gather_samples(data, samples)) else take(data$x, samples)
  if (!is.null(data$missing)) take(data$missing, samples, NA)
  cells
}

# About `budget` cells: evenly spaced samples, and features with chances in proportion to their
# totals. A feature's `weight` is one over its chance.
pick_cells <- function(data, budget) {
  size <- dim(data$x)
  count <- min(size[2], max(sqrt(budget) / 2, budget / size[1]))
  totals <- data$feature_totals + data$tokens / size[1] / 10
  wanted <- budget / count
  # Features with this total are certain, and leave their excess to the others.
  least <- if (wanted < size[1]) Inf else 0
  all <- sum(totals)
  for (step in if (least > 0) 1:3) {
    sure <- totals[totals >= least]
    least <- (all - sum(sure)) / (wanted - length(sure))
  }
  chance <- pmin(totals / least, 1)
  passed <- cumsum(chance)
  features <- findInterval(seq_len(passed[size[1]] + 0.5) - 0.5, passed, left.open = TRUE) + 1L
  samples <- round(seq(1, size[2], length.out = floor(count)))
  list(features = features, samples = samples, weight = 1 / chance[features])
}

# D = sum((x - mean)^2) over its expectation under the family, with the chance of a D so large. No
# replicate has to be drawn: a cell's variance is v = (1 + phi) mean, and its fourth cumulant is
# v (1 + 6 phi (1 + phi)). A Gibbs fit averages this over some draws, as a posterior predictive
# check.
measure_dispersion <- function(fit, data) {
  available <- length(fit$draws$paired)
  picked <- pick_cells(data, if (available > 0) 1e6 else 4e4)
  observed <- dense_cells(data, picked$features, picked$samples)
  total <- function(cells, weight) sum(rowSums(cells, na.rm = TRUE) * weight)
  check <- function(estimates) {
    means <- expected_cells(estimates, picked$features, picked$samples) + 0 * observed
    phi <- excess_variance(fit, means, picked$features, picked$samples)
    variance <- means * (1 + phi)
    found <- total((observed - means)^2, picked$weight)
    expected <- total(variance, picked$weight)
    spread <- total(variance * (1 + 6 * phi * (1 + phi) + 2 * variance), picked$weight^2)
    if (expected == 0) return(c(1, 1))
    c(found / expected, stats::pnorm(found, expected, sqrt(spread), lower.tail = FALSE))
  }
  checks <- if (available == 0) {
    cbind(check(fit))
  } else {
    used <- round(seq(1, available, length.out = min(available, 20)))
    vapply(used, function(d) check(one_draw(fit, d)), numeric(2))
  }
  list(ratio = mean(checks[1, ]), p_value = mean(checks[2, ]))
}

# Below this ratio the negative binomial changes little. That family is itself only an approximation
# to variances that grow faster than the mean, so it is held to a looser standard.
is_overdispersed <- function(fit) {
  dispersion <- fit[["dispersion"]]
  isTRUE(dispersion$p_value < 0.01 && dispersion$ratio > if (is_negbin(fit)) 2 else 1.2)
}

describe_dispersion <- function(fit) {
  family <- if (is_negbin(fit)) "the negative binomial" else "Poisson"
  paste0(
    sprintf("%.3g times %s (p = %.2f)", fit$dispersion$ratio, family, fit$dispersion$p_value),
    if (is_overdispersed(fit) && !is_negbin(fit)) ': try family = "negbin"'
  )
}

warn_of_dispersion <- function(fit) {
  if (!is_overdispersed(fit)) return(invisible())
  warn(
    "dispersion", "The counts vary {format(fit$dispersion$ratio, digits = 3)} times as much as",
    if (is_negbin(fit)) "this family allows," else "Poisson counts would about this fit,",
    "so intervals are too narrow.",
    if (!is_negbin(fit)) 'Fit them with {.code family = "negbin"}.'
  )
}

warn_of_large_counts <- function(fit, data) {
  (if (is_negbin(fit)) warn_of_large_clumps else warn_of_large_cells)(fit, data)
}

# A cell dominates if it would fill a quarter of an average component, and holds more than ten
# ordinary samples. Only samples and features with that many tokens are searched.
warn_of_large_cells <- function(fit, data) {
  totals <- data$sample_totals
  least <- data$tokens / ncol(fit$w) / 4
  if (max(totals) < least) return(invisible())
  least <- max(least, 10 * stats::median(totals[totals > 0]), 100)
  features <- which(data$feature_totals >= least)
  samples <- which(totals >= least)
  if (length(features) == 0 || length(samples) == 0) return(invisible())
  cells <- dense_cells(data, features, samples)
  # The common features of a sample that is merely deep do not count.
  others <- (data$feature_totals[features] - cells) /
    by_column(pmax(data$tokens - totals[samples], 1), length(features))
  large <- which(cells >= least & cells > 3 * others * by_column(totals[samples], nrow(cells)))
  if (length(large) == 0) return(invisible())
  shown <- utils::head(large[order(-cells[large])], 3)
  places <- arrayInd(shown, dim(cells))
  named <- sprintf( # nolint: object_usage_linter.
    "%s of feature %s in sample %s", vapply(cells[shown], big_number, ""),
    label_or_number(rownames(fit$w), features[places[, 1]]),
    label_or_number(colnames(fit$h), samples[places[, 2]])
  )
  warn(
    "dominated", "{length(large)} cell{?s} dominate{?s/} the fit, with",
    "{round(100 * sum(cells[large]) / data$tokens)}% of the tokens: {toString(named)}.",
    'Check the counts, set them to NA, or use {.code family = "negbin"}.'
  )
}

label_or_number <- function(names, at) {
  labels <- (names %||% character(max(at)))[at]
  ifelse(is.na(labels) | !nzchar(labels), at, encodeString(labels, quote = '"'))
}

# The negative binomial keeps such a cell from taking components, but its feature then fills `w`.
warn_of_large_clumps <- function(fit, data) {
  tables <- data$feature_totals / table_sizes(fit$phi)
  share <- data$feature_totals / data$tokens
  large <- which(share > 0.2 & share > 10 * tables / sum(tables))
  if (length(large) == 0) return(invisible())
  warn(
    "dominated", "{.val {feature_labels(fit)[large]}} ha{?s/ve} {round(100 * sum(share[large]))}%",
    "of the tokens, in a few huge counts, and will top the columns of {.field w}.",
    "Check those counts, or set them to NA."
  )
}
