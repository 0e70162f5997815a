# The log-likelihood is a sum of terms that grow with the counts and nearly cancel. In single
# precision it is off by up to 1e-7 of the tokens, or 2e-6 on a GPU, and in double by 1e-14 of them.
# Each way of summing is used only while that is a small part of the result.

# The log-likelihood of the observed cells at a fit's estimates. `quick` is the solver's own value.
fit_log_lik <- function(fit, data, quick = NULL) {
  if (!is.null(fit[["shape"]])) return(log_lik_by_cell(fit, data))
  if (is.null(quick) && non_zeros(data$x) > 1e7) {
    quick <- log_lik_by_sums(fit, data, rough = TRUE)
  }
  if (!is.null(quick) && isTRUE(-quick > 0.2 * data$tokens)) return(quick)
  summed <- log_lik_by_sums(fit, data)
  if (isTRUE(-summed < 1e-8 * data$tokens)) log_lik_by_cell(fit, data) else summed
}

# Over the non-zeros. The mean number of a cell's tables is its mean over rho.
log_lik_by_sums <- function(fit, data, rough = FALSE) {
  w <- pmax(fit$w / table_sizes(feature_phi(fit)), least_weight)
  terms <- mean_terms(fit, threads = fit$threads)
  over <- function(routine, x, ...) {
    sum_products(routine, x, w, terms$tokens, fit$threads, terms, ...)
  }
  masses <- if (is.null(terms$factors)) colSums(w) else crossprod(w, terms$factors)
  tables <- scale_columns(terms$tokens, fit$threads, 0, masses, terms$batch, kept = FALSE)$sums
  tables <- sum(tables) - over("power_product", data$missing, power = 1)
  clumps <- if (any(feature_phi(fit) > 0)) log1p(feature_phi(fit))
  over("log_mass", data$x, clumps = clumps, rough = rough) - data$log_factorials - tables
}

# As in the sweeps.
least_weight <- 1e-18

# Zeros too, so nothing cancels.
log_lik_by_cell <- function(fit, data) {
  features <- seq_len(nrow(data$x))
  runs <- split(seq_len(ncol(data$x)), (seq_len(ncol(data$x)) * as.double(nrow(data$x))) %/% 1e6)
  sum(vapply(cli::cli_progress_along(runs, "Summing the likelihood"), function(run) {
    samples <- runs[[run]]
    counts <- dense_cells(data, features, samples)
    least <- (counts > 0) * by_column(least_weight * fit$size[samples], length(features))
    means <- pmax(expected_cells(fit, features, samples), least)
    # Every attribution comes this way, and dnbinom() is ten times as fast.
    if (!is.null(fit[["shape"]]) && data$first_fraction == 0) {
      shapes <- by_column(sample_shapes(fit)[samples], length(features))
      return(sum(stats::dnbinom(counts, shapes, mu = means, log = TRUE)))
    }
    sum(log_density(counts, means, excess_variance(fit, means, features, samples))[!is.na(counts)])
  }, 0))
}
