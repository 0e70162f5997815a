# Split R-hat and the effective sample size (Vehtari and others 2021, without rank normalisation)
# of each row of `draws`, whose columns are the draws of one chain after another.
chain_statistics <- function(draws, chains) {
  length <- ncol(draws) %/% chains
  n <- length %/% 2
  if (n < 3) return(list(rhat = rep(NA_real_, nrow(draws)), ess = rep(NA_real_, nrow(draws))))
  starts <- outer(c(0, length - n), (seq_len(chains) - 1) * length, `+`)
  means <- matrix(0, nrow(draws), length(starts))
  covariance <- 0
  for (half in seq_along(starts)) {
    part <- draws[, starts[half] + seq_len(n), drop = FALSE]
    means[, half] <- rowMeans(part)
    covariance <- covariance + autocovariance(t(part - means[, half])) / length(starts)
  }
  within <- covariance[1, ] * n / (n - 1)
  total <- covariance[1, ] + rowSums((means - rowMeans(means))^2) / (length(starts) - 1)
  correlation <- 1 - by_column(within / total, n) + covariance / by_column(total, n)
  correlation[1, ] <- 1

  # Geyer's estimate: sums of neighbouring lags, while they stay positive and fall.
  time <- -1
  last <- Inf
  for (lag in 2 * seq_len(n %/% 2)) {
    last <- pmax(pmin(last, correlation[lag - 1, ] + correlation[lag, ]), 0)
    time <- time + 2 * last
  }
  count <- n * length(starts)
  list(rhat = sqrt(total / within), ess = count / pmax(time, 1 / log10(count)))
}

# Of centred columns, at lags from zero.
autocovariance <- function(series) {
  n <- nrow(series)
  padded <- rbind(series, matrix(0, stats::nextn(2 * n) - n, ncol(series)))
  power <- stats::mvfft(Mod(stats::mvfft(padded))^2, inverse = TRUE)
  Re(power[seq_len(n), , drop = FALSE]) / (nrow(padded) * n)
}

# A row for each component. A proportion that never varies, as at rank one, says nothing.
diagnose <- function(draws) {
  size <- dim(draws$h)
  count <- min(size[2], 500, max(1, 2e6 %/% size[1] %/% size[3]))
  samples <- spaced(size[2], count)
  rows <- lapply(seq_len(size[1]), function(k) {
    found <- chain_statistics(matrix(draws$h[k, samples, ], count), draws$chains)
    c(
      rhat = stats::quantile(found$rhat, 0.9, na.rm = TRUE, names = FALSE),
      ess = round(stats::median(found$ess, na.rm = TRUE))
    )
  })
  as.data.frame(do.call(rbind, rows))
}

# Whether the chains agree; NA if there are too few draws to tell.
check_agreement <- function(diagnostics) {
  if (nrow(diagnostics) == 1) return(TRUE)
  if (all(is.na(diagnostics$rhat))) return(NA)
  worst <- max(diagnostics$rhat, na.rm = TRUE)
  if (worst > 1.1) {
    warn(
      "convergence", "The chains disagree: R-hat reaches {format(worst, digits = 3)}, so intervals",
      "may be too narrow. Raise {.arg warmup} and {.arg thin} in",
      "{.fn bnmf_control}, or lower the rank."
    )
  }
  worst <= 1.1
}
