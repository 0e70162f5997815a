# Draws the plot, and gives what one of its layers shows.
drawn <- function(plot, layer = 1) {
  withr::local_pdf(NULL)
  built <- testthat::expect_silent(ggplot2::ggplot_build(plot))
  testthat::expect_s3_class(testthat::expect_silent(ggplot2::ggplot_gtable(built)), "gtable")
  built$data[[layer]]
}

# Three components that differ in ten features each, and in no others. `marker` says whose they are.
# Of two `batches`, the second has more of the first component, and a factor for every feature.
with_markers <- function(size = Inf, seed = 1, batches = FALSE) {
  withr::local_seed(seed)
  marker <- rep(c(1:3, 0), c(10, 10, 10, 120))
  base <- c(rep(stats::runif(10, 0.5, 2), 3), stats::rlnorm(120))
  w <- proportions(base * (1 + 5 * outer(marker, 1:3, "==")), 2)
  h <- dirichlet_columns(3, 300, 0.2)
  batch <- if (batches) 1 + (stats::runif(300) < 0.3 + 0.5 * h[1, ]) else rep(1, 300)
  factors <- cbind(rep(1, 150), if (batches) stats::rlnorm(150, 0, 0.7))
  mean <- 500 * factors[, batch] * w %*% (h / crossprod(w, factors)[, batch])
  x <- matrix(stats::rnbinom(150 * 300, size = min(size, 1e12), mu = mean), 150)
  dimnames(x) <- list(paste0("f", 1:150), paste0("s", 1:300))
  rownames(w) <- rownames(x)
  list(x = x, w = w, h = h, batch = batch, marker = stats::setNames(marker, rownames(x)))
}

# Donors of unequal size. Treatment moves a share `effect` from the second component to the first.
with_treatment <- function(effect = 0.2, spread = 0, tokens = 100, cells = 40, seed = 1) {
  withr::local_seed(seed)
  donor <- rep(1:8, cells * c(1, 2, 1, 3, 1, 1, 2, 1) / 2)
  data <- data.frame(
    donor = factor(donor), treated = donor > 4, day = stats::runif(length(donor), 0, 10),
    sex = sample(c("f", "m"), length(donor), TRUE), row.names = paste0("s", seq_along(donor))
  )
  moved <- effect * data$treated + stats::rnorm(8, 0, spread)[donor]
  w <- dirichlet_columns(60, 3, 0.2)
  h <- dirichlet_columns(3, nrow(data), 3 * pmax(rbind(0.25 + moved, 0.45 - moved, 0.3), 0.01))
  x <- matrix(stats::rpois(60 * nrow(data), w %*% h * tokens), 60)
  dimnames(x) <- list(paste0("f", 1:60), rownames(data))
  dimnames(w) <- list(rownames(x), c("up", "down", "still"))
  list(x = x, w = w, h = h, data = data)
}

# A function that tests, on a device, some features with enough non-zeros for a GPU's regressions.
long_features <- function(rank, samples, batches = 1, mean = 5, features = 4) {
  withr::local_seed(rank)
  h <- dirichlet_columns(rank, samples, 0.5)
  own <- diag(rank)[rep(seq_len(rank), 5), ] / 5
  rownames(own) <- paste0("own", seq_len(nrow(own)))
  fitted <- replace(own %*% h, TRUE, stats::rpois(nrow(own) * samples, 20 * own %*% h))
  batch <- if (batches > 1) rep_len(seq_len(batches), samples)
  fit <- quietly(pinned(fitted, known = own, batch = batch, seed = 1, device = "cpu"))
  means <- mean * matrix(stats::rgamma(features * rank, 4, 4), features) %*% h
  long <- replace(means, TRUE, stats::rnbinom(length(means), 9, mu = means))
  rownames(long) <- letters[seq_len(features)]
  long[1, 1:20] <- NA
  data <- fitted_counts(fit, rbind(fitted, long), "columns", 1)
  function(device, threads = 2) {
    found <- test_markers(fit, data, rep(TRUE, rank), NULL, new_way(device, threads))
    lapply(found, utils::tail, features)
  }
}
