# The errors of least squares on samples that form a series within each replicate. A residual is
# noise, plus an autoregression in continuous time, plus a level of its replicate:
#   V[i, j] = (i == j) + signal * exp(-|t[i] - t[j]| / range) + level, within a replicate.
# The coefficients of q then have the variance q'Vq, scaled to the residuals' sum of squares. A short
# series leaves V uncertain, so it is averaged over a grid, by the restricted likelihood.
#
# nlme::gls() would change the estimates too, to a comparison of each sample with the one before.
# That misses an effect which sets in some days after its cause. It also takes cubic time, and no two
# samples of one time.

most_series_times <- 2000

series_regression <- function(design, q, y) {
  coefficients <- crossprod(q, y)
  residuals <- y - q %*% coefficients
  points <- series_points(design, q, residuals)
  likelihood <- matrix(vapply(points, `[[`, coefficients[1, ], "likelihood"), ncol(y))
  chance <- proportions(exp(likelihood - apply(likelihood, 1, max)), 1)
  shapes <- matrix(vapply(points, \(at) c(at$shape), double(ncol(q)^2)), ncol(q)^2)
  means <- lapply(seq_len(ncol(y)), \(k) matrix(shapes %*% chance[k, ], ncol(q)))
  # Those of the gamma law with the mean and variance that the contrasts' precision has.
  freedom <- function(turned) {
    vapply(seq_len(ncol(y)), function(k) {
      unit <- turned %*% solve(crossprod(turned, means[[k]] %*% turned), t(turned))
      precision <- 1 / drop(c(unit) %*% shapes)
      spread <- sum(chance[k, ] * precision^2) / sum(chance[k, ] * precision)^2
      2 / ((1 + 2 / (nrow(q) - ncol(q))) * spread - 1)
    }, 0)
  }
  list(
    coefficients = coefficients, variances = Map(`*`, means, colSums(residuals^2)),
    freedom = freedom, alone = rows_alone(replicate_rows(q, y, NULL))
  )
}

# For each V of the grid, its `likelihood` for each column of the residuals, and the `shape` of the
# variance: q'Vq over the expected sum of squares.
series_points <- function(design, q, residuals) {
  nodes <- series_nodes(as.double(design$time), design$replicate %||% rep(1L, nrow(q)))
  gaps <- nodes$gap[is.finite(nodes$gap)]
  if (length(gaps) < 2 || nrow(q) - ncol(q) < 2) {
    abort("replicates", "A series needs more samples than this, at different values of {.arg time}.")
  }
  span <- max(rowsum(gaps, nodes$replicate[is.finite(nodes$gap)]))
  ranges <- exp(seq(log(stats::median(gaps) / 2), log(span), length.out = 9))
  grid <- expand.grid(range = ranges, signal = c(0.003, 0.03, 0.1, 0.3, 1, 3, 10, 100))
  has_levels <- max(nodes$replicate) > 1 && !isTRUE(design$has_replicates)
  levels <- if (has_levels) c(0, 0.03, 0.1, 0.3, 1, 3, 10, 100) else 0
  columns <- cbind(1, q, residuals)
  reserve_memory(8 * nrow(grid) * (most_series_times * ncol(columns) + 24 * ncol(q)^2))
  sums <- rowsum(columns, nodes$of_sample)
  filtered <- filter_series(nodes$gap, sums, grid)
  squares <- crossprod(columns)
  q_sums <- sums[, 1 + seq_len(ncol(q)), drop = FALSE]
  of_signal <- lapply(ranges, signal_products, nodes$gap, q_sums)
  of_level <- crossprod(rowsum(q_sums, nodes$replicate))
  do.call(c, lapply(seq_len(nrow(grid)), function(at) {
    part <- t(matrix(filtered$sums[at, , ], ncol(columns)))
    gram <- squares - crossprod(part)
    own <- rowsum(sums - part[, 1] * part, nodes$replicate)
    signal <- grid$signal[at]
    lapply(levels * (1 + signal), function(level) {
      grown <- 1 + level * own[, 1]
      shape <- diag(ncol(q)) + signal * of_signal[[match(grid$range[at], ranges)]] + level * of_level
      fit <- restricted_fit((gram - crossprod(own * sqrt(level / grown)))[-1, -1], dim(q))
      list(
        likelihood = -(fit + filtered$log_determinant[at] + sum(log(grown))) / 2,
        shape = shape / (nrow(q) * (1 + signal + level) - sum(diag(shape)))
      )
    })
  }))
}

# The restricted deviance, less log |V|, from the products under V^-1 of q and then the residuals.
restricted_fit <- function(gram, size) {
  x <- seq_len(size[2])
  root <- chol(gram[x, x, drop = FALSE])
  left <- diag(gram)[-x] - colSums(backsolve(root, gram[x, -x, drop = FALSE], transpose = TRUE)^2)
  2 * sum(log(diag(root))) + (size[1] - size[2]) * log(pmax(left, 1e-24))
}

# sums' C sums, where C is the autoregression's correlation: each time's innovation reaches all
# later ones.
signal_products <- function(range, gap, sums) {
  link <- exp(-gap / range)
  for (at in rev(seq_along(gap)[-1])) sums[at - 1, ] <- sums[at - 1, ] + link[at] * sums[at, ]
  crossprod(sums * sqrt(1 - link^2))
}

# The distinct times of each replicate, in order, with the `gap` before each. Past a limit,
# neighbours share one.
series_nodes <- function(time, replicate) {
  node <- combination_codes(list(replicate, time))
  node <- combination_codes(list(replicate, (node - 1) %/% ceiling(max(node) / most_series_times)))
  owner <- combination_codes(replicate[match(seq_len(max(node)), node)])
  gap <- c(Inf, diff(drop(rowsum(time, node)) / tabulate(node)))
  list(of_sample = node, replicate = owner, gap = replace(gap, !duplicated(owner), Inf))
}

# With P the autoregression's tridiagonal precision and N the samples at each time, a' V^-1 a is
# a'a - f'f, where f solves L f = the sums of a by time, and L L' = P + N. All points go together.
filter_series <- function(gap, sums, grid) {
  link <- exp(-outer(1 / grid$range, gap))
  fresh <- pmax(1 - link^2, 1e-9) * grid$signal
  ahead <- cbind((link^2 / fresh)[, -1, drop = FALSE], 0)
  filtered <- array(0, c(nrow(grid), ncol(sums), length(gap)))
  log_determinant <- rowSums(log(fresh))
  pivot <- 1
  last <- 0
  for (at in seq_along(gap)) {
    below <- -link[, at] / fresh[, at] / pivot
    pivot <- sqrt(1 / fresh[, at] + ahead[, at] + sums[at, 1] - below^2)
    filtered[, , at] <- last <- (by_column(sums[at, ], nrow(grid)) - below * last) / pivot
    log_determinant <- log_determinant + 2 * log(pivot)
  }
  list(sums = filtered, log_determinant = log_determinant)
}
