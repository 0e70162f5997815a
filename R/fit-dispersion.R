# How far the counts vary beyond their model.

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
  samples <- spaced(size[2], count)
  list(features = features, samples = samples, weight = 1 / chance[features])
}

# D = sum((x - mean)^2) over its expectation under the family, with the chance of a D so large. No
# replicate has to be drawn: a cell's variance is v = (1 + phi) mean, and its fourth cumulant is
# v (1 + 6 phi (1 + phi)). A Gibbs fit averages this over some draws, as a posterior predictive
# check. A fit of few samples leaves only a `part` of the variance in its residuals. The share
# `spared` of the samples, those that add most to D, is left out.
measure_dispersion <- function(fit, data, part = 1, spared = 0) {
  available <- length(fit[["draws"]]$paired)
  picked <- pick_cells(data, if (available > 0) 1e6 else 4e4)
  observed <- dense_cells(data, picked$features, picked$samples)
  total <- function(cells, weight) sum(rowSums(cells, na.rm = TRUE) * weight)
  check <- function(estimates) {
    means <- expected_cells(estimates, picked$features, picked$samples) + 0 * observed
    phi <- excess_variance(fit, means, picked$features, picked$samples)
    variance <- means * (1 + phi)
    squares <- (observed - means)^2 / part
    if (spared > 0) {
      excess <- colSums((squares - variance) * picked$weight, na.rm = TRUE)
      worst <- utils::head(order(-excess), floor(spared * length(excess)))
      squares[, worst] <- variance[, worst] <- 0
    }
    found <- total(squares, picked$weight)
    expected <- total(variance, picked$weight)
    spread <- total(variance * (1 + 6 * phi * (1 + phi) + 2 * variance), picked$weight^2)
    if (expected == 0) return(c(1, 1))
    c(found / expected, stats::pnorm(found, expected, sqrt(spread), lower.tail = FALSE))
  }
  checks <- if (available == 0) {
    cbind(check(fit))
  } else {
    vapply(spaced(available, 20), function(d) check(one_draw(fit, d)), numeric(2))
  }
  list(ratio = mean(checks[1, ]), p_value = mean(checks[2, ]))
}
