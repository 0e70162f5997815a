# The errors of least squares on samples that form a series within each replicate. A residual is
# noise plus an autoregression in continuous time:
#   V[i, j] = (i == j) + signal * exp(-|t[i] - t[j]| / range), within a replicate.
# The coefficients of q then have the variance q'Vq, scaled to the residuals' sum of squares. A
# short series leaves V uncertain, so it is averaged over a grid, by the restricted likelihood.
#
# nlme::gls() would change the estimates too, to a comparison of each sample with the one before.
# That misses an effect which sets in some days after its cause. It also takes cubic time, and no
# two samples of one time.

most_series_times <- 2000

series_regression <- function(design, q, y) {
  # Each replicate has a level of its own. `back` takes the coefficients of the `whole` to q's.
  replicate <- combination_codes(design$replicate %||% double(nrow(q)))
  whole <- orthonormal(cbind(q, scale(outer(replicate, unique(replicate), "=="), scale = FALSE)))
  back <- turn_contrasts(whole, diag(1, ncol(q), ncol(whole$r)))
  coefficients <- crossprod(whole$q, y)
  residuals <- y - whole$q %*% coefficients
  points <- series_points(design$time, replicate, whole$q, residuals)
  likelihood <- matrix(vapply(points, `[[`, double(ncol(y)), "likelihood"), ncol(y))
  chance <- proportions(exp(likelihood - apply(likelihood, 1, max)), 1)
  shapes <- vapply(points, \(at) c(crossprod(back, at$shape %*% back)), double(ncol(q)^2))
  shapes <- matrix(shapes, ncol(q)^2)
  means <- lapply(seq_len(ncol(y)), \(k) matrix(shapes %*% chance[k, ], ncol(q)))
  # Those of the gamma law with the mean and variance that the contrasts' precision has. The sum of
  # squares counts as having twice its degrees of freedom, since V is chosen by the same residuals.
  spare <- pmin(2 * chance %*% vapply(points, `[[`, 0, "freedom"), nrow(q) - ncol(whole$q))
  freedom <- function(turned) {
    vapply(seq_len(ncol(y)), function(k) {
      unit <- turned %*% solve(crossprod(turned, means[[k]] %*% turned), t(turned))
      precision <- 1 / drop(c(unit) %*% shapes)
      spread <- sum(chance[k, ] * precision^2) / sum(chance[k, ] * precision)^2
      2 / ((1 + 2 / spare[k]) * spread - 1)
    }, 0)
  }
  list(
    coefficients = crossprod(back, coefficients), freedom = freedom,
    variances = Map(`*`, means, colSums(residuals^2)),
    alone = rows_alone(replicate_rows(q, y, NULL))
  )
}

# For each V of the grid: its `likelihood` for each column of the residuals; the `shape` of the
# variance, which is q'Vq over the expected sum of squares; and that sum's degrees of `freedom`.
series_points <- function(time, replicate, q, residuals) {
  nodes <- series_nodes(as.double(time), replicate)
  if (sum(is.finite(nodes$gap)) < 2 || nrow(q) - ncol(q) < 2) {
    abort("replicates", "A series needs more samples than this, with different times.")
  }
  columns <- cbind(q, residuals)
  sums <- rowsum(columns, nodes$of_sample)
  q_sums <- sums[, seq_len(ncol(q)), drop = FALSE]
  ranges <- series_ranges(nodes, q_sums)
  grid <- expand.grid(range = ranges, signal = c(0.003, 0.03, 0.1, 0.3, 1, 3, 10, 100))
  reserve_memory(8 * nrow(grid) * (length(nodes$gap) * ncol(columns) + 3 * ncol(q)^2))
  filtered <- filter_series(nodes$gap, nodes$samples, sums, grid)
  squares <- crossprod(columns)
  # With C the autoregression's correlation: q'Cq, tr(q'CCq) and tr(CC).
  products <- lapply(ranges, function(range) {
    spread <- correlate(q_sums, nodes$gap, range)
    list(
      inner = crossprod(q_sums, spread), outer = sum(nodes$samples * spread^2),
      all = sum(nodes$samples * correlate(cbind(nodes$samples), nodes$gap, range / 2))
    )
  })
  lapply(seq_len(nrow(grid)), function(at) {
    signal <- grid$signal[at]
    own <- products[[match(grid$range[at], ranges)]]
    gram <- squares - tcrossprod(matrix(filtered$sums[at, , ], ncol(columns)))
    left <- nrow(q) - sum(diag(own$inner))
    expected <- nrow(q) - ncol(q) + signal * left
    spread <- expected + signal * left + signal^2 * (own$all - 2 * own$outer + sum(own$inner^2))
    list(
      likelihood = -(restricted_fit(gram, dim(q)) + filtered$log_determinant[at]) / 2,
      shape = (diag(ncol(q)) + signal * own$inner) / expected, freedom = expected^2 / spread
    )
  })
}

# From half a step to the whole series, or less under a formula with several smooth columns. A
# wander that those can follow is the curve that was asked for, and no part of its error.
series_ranges <- function(nodes, sums) {
  follows <- which(is.finite(nodes$gap))
  sums <- sums / sqrt(nodes$samples)
  smooth <- sum(sums[follows, ] * sums[follows - 1, ]) - max(nodes$replicate) + 1
  span <- max(rowsum(nodes$gap[follows], nodes$replicate[follows]))
  step <- stats::median(nodes$gap[follows])
  exp(seq(log(step / 2), log(max(span / max(1, 2 * (smooth - 2)), step)), length.out = 9))
}

# The restricted deviance, less log |V|, from the products under V^-1 of q and then the residuals.
restricted_fit <- function(gram, size) {
  x <- seq_len(size[2])
  root <- chol(gram[x, x, drop = FALSE])
  left <- diag(gram)[-x] - colSums(backsolve(root, gram[x, -x, drop = FALSE], transpose = TRUE)^2)
  2 * sum(log(diag(root))) + (size[1] - size[2]) * log(pmax(left, 1e-24))
}

# C times the `sums` by time, as a pass in each direction.
correlate <- function(sums, gap, range) {
  link <- exp(-gap / range)
  earlier <- later <- t(sums)
  for (at in seq_along(gap)[-1]) earlier[, at] <- earlier[, at] + link[at] * earlier[, at - 1]
  for (at in rev(seq_along(gap)[-1])) later[, at - 1] <- later[, at - 1] + link[at] * later[, at]
  t(earlier + later) - sums
}

# The distinct times of each replicate, in order, with the `gap` before each and its number of
# `samples`. Past a limit, neighbours share one.
series_nodes <- function(time, replicate) {
  node <- combination_codes(list(replicate, time))
  node <- combination_codes(list(replicate, (node - 1) %/% ceiling(max(node) / most_series_times)))
  owner <- combination_codes(replicate[match(seq_len(max(node)), node)])
  gap <- c(Inf, diff(drop(rowsum(time, node)) / tabulate(node)))
  gap[!duplicated(owner)] <- Inf
  list(of_sample = node, samples = tabulate(node), replicate = owner, gap = gap)
}

# With P the autoregression's tridiagonal precision and N the samples at each time, a' V^-1 a is
# a'a - f'f, where f solves L f = the sums of a by time, and L L' = P + N. All points go together.
filter_series <- function(gap, samples, sums, grid) {
  link <- exp(-outer(1 / grid$range, gap))
  fresh <- pmax(1 - link^2, 1e-9) * grid$signal
  ahead <- cbind((link^2 / fresh)[, -1, drop = FALSE], 0)
  filtered <- array(0, c(nrow(grid), ncol(sums), length(gap)))
  log_determinant <- rowSums(log(fresh))
  pivot <- 1
  last <- 0
  for (at in seq_along(gap)) {
    below <- -link[, at] / fresh[, at] / pivot
    pivot <- sqrt(1 / fresh[, at] + ahead[, at] + samples[at] - below^2)
    filtered[, , at] <- last <- (by_column(sums[at, ], nrow(grid)) - below * last) / pivot
    log_determinant <- log_determinant + 2 * log(pivot)
  }
  list(sums = filtered, log_determinant = log_determinant)
}
