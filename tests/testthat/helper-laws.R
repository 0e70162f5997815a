# Goodness of fit. The seeds are fixed, and a right sampler fails one test in 10,000.
least_p <- 1e-4

# Pearson's test, on up to 50 classes of about equal probability. Counts use R's exact laws.
expect_law <- function(draws, quantile, cdf, ...) {
  tails <- c(1e-4, 1e-3)
  breaks <- unique(quantile(c(tails, 1:49 / 50, 1 - rev(tails)), ...))
  expected <- length(draws) * diff(c(0, cdf(breaks, ...), 1))
  observed <- tabulate(findInterval(draws, breaks, left.open = TRUE) + 1, length(expected))
  # A top class that is too rare joins the one below.
  last <- length(expected)
  class <- pmin(seq_len(last), last - (expected[last] < 5))
  expected <- c(rowsum(expected, class))
  statistic <- sum((rowsum(observed, class) - expected)^2 / expected)
  p <- stats::pchisq(statistic, length(expected) - 1, lower.tail = FALSE)
  testthat::expect_gt(length(expected), 1)
  testthat::expect_gt(p, least_p, label = paste("p at", toString(c(...))))
}

expect_uniform <- function(p) expect_law(p, stats::qunif, stats::punif)

# The distribution function at exp(x), also where that underflows.
log_gamma_cdf <- function(x, shape) {
  ifelse(x > -600, stats::pgamma(exp(x), shape), exp(shape * x - lgamma(shape + 1)))
}

# Uniform if the counts are Poisson with these means.
poisson_ranks <- function(counts, means) {
  jitter <- withr::with_seed(1, stats::runif(length(counts)))
  c(stats::ppois(counts - 1, means) + jitter * stats::dpois(counts, means))
}
