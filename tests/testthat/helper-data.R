dirichlet_columns <- function(rows, columns, shape) {
  proportions(matrix(stats::rgamma(rows * columns, shape), rows), 2)
}

# Counts drawn by R's own samplers, with the factors behind them.
planted <- function(features = 40, samples = 30, rank = 3, size = 60, seed = 1) {
  withr::local_seed(seed)
  w <- dirichlet_columns(features, rank, 0.2)
  h <- dirichlet_columns(rank, samples, 0.5)
  x <- matrix(stats::rpois(features * samples, w %*% h * size), features)
  dimnames(x) <- list(paste0("f", seq_len(features)), paste0("s", seq_len(samples)))
  list(x = x, w = w, h = h)
}

# The toys of Cemgil and others (arXiv:1903.04478), with their values for ranks 1 to 4.
published <- list(
  list(
    x = rbind(c(2, 1, 1, 0), c(0, 0, 1, 2), c(0, 0, 1, 1)),
    evidence = c(-20.2270600568, -19.8106243507, -20.0931492636, -20.3454166337),
    elbo = c(-20.22706006, -21.40595154, -23.68067525, -25.31470084)
  ),
  list(
    x = rbind(c(4, 3, 0), c(0, 0, 3), c(0, 0, 3)),
    evidence = c(-22.7513790855, -17.2541660962, -16.9913013115, -16.8721869262),
    elbo = c(-22.75137909, -17.97861558, -19.52555631, -20.62755788)
  )
)

published_prior <- function(x, rank) {
  bnmf_prior(1 / (nrow(x) * rank), 1 / (ncol(x) * rank), 1 / ncol(x), 1 / sum(x))
}
