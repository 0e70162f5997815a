# The share of each sample's tokens that leaves it at most `cap` on average.
kept_shares <- function(data, cap) pmin(cap / data$sample_totals, 1)

# The counts with their deep samples thinned once.
cap_samples <- function(data, cap, seed, threads) {
  keep <- kept_shares(data, cap)
  if (min(keep) == 1) return(data)
  slots <- native("thin_samples", list(x = data$x, keep = keep, seed = seed, threads = threads))
  thinned <- prepare_counts(as_simulated(slots, dim(data$x), dimnames(data$x)), "columns", threads)
  replace(data, names(thinned), thinned)
}

least_cap <- 1000

# Deeper samples are too sharp for the runs even under Poisson noise: a spare component then mends a
# small error of a large one, in every run alike, and so recurs.
most_shape <- 200

# Under a denser prior, spare components spread over all the samples and split the real ones.
most_h <- 0.05

# Fills in whichever of the `rank`, `cap` and `prior` are NULL, and adds the noise's `shape` and any
# `selection`. A fit of too high a rank hides the noise, so the rank is chosen first, under the cap
# of moderately noisy counts, and again if the real cap leaves far more or fewer tokens.
settle_runs <- function(data, model, given, seed, way) {
  spread <- effective_features(data)
  cap_for <- function(r) given$cap %||% max(round(spread * min(r, most_shape)), least_cap)
  select <- function(cap, prior) {
    model$prior <- replace(prior, "fixed", TRUE)
    capped <- cap_samples(data, cap, seed, way$threads)
    plan <- new_plan("collapsed", resolve_control(bnmf_control(), tol = NULL), capped, seed)
    criterion <- if (is.null(model$known)) "spectrum" else "completion"
    suppressMessages(choose_rank(capped, model, plan, way, criterion))
  }
  first <- cap_for(100)
  prior <- given$prior %||% bnmf_prior(w = 0.1, h = most_h)
  selection <- if (is.null(given$rank)) select(first, prior)
  pilot <- pilot_fit(data, model, given$rank %||% selection$best, seed, way)
  cap <- cap_for(pilot$shape)
  if (is.null(given$prior)) prior$w <- pilot$w %||% prior$w
  change <- sum(pmin(data$sample_totals, cap)) / sum(pmin(data$sample_totals, first))
  if (!is.null(selection) && abs(log2(change)) > 1) selection <- select(cap, prior)
  rank <- given$rank %||% generous_rank(selection$best, model)
  if (is.null(given$prior)) prior$h <- min(most_h, 1 / rank)
  list(rank = rank, cap = cap, prior = prior, selection = selection, shape = pilot$shape)
}

generous_rank <- function(chosen, model) {
  known <- count_known(model$known)
  as.integer(min(known + max(round(1.5 * (chosen - known)), 1), 1024))
}

# The `shape` of the noise about a rough Poisson fit, and the prior `w` of its free components.
# Thinning leaves the shape as it is, so a generous cap keeps the deepest samples from ruling it.
pilot_fit <- function(data, model, rank, seed, way) {
  data <- cap_samples(data, least_cap + 100 * nrow(data$x), seed, way$threads)
  model[c("family", "prior")] <- list("poisson", bnmf_prior(w = 0.1, h = most_h))
  model <- with_rank(model, rank, data)
  plan <- new_plan("collapsed", resolve_control(bnmf_control(200), tol = NULL), data, seed)
  margins <- point_margins(data, model, plan, way)
  free <- seq_len(rank) > count_known(model$known)
  list(
    shape = noise_shape(new_fit(margins, data, model, plan, way), data),
    w = if (any(free)) concentration(margins$features[, free, drop = FALSE])
  )
}

# One over the chance that two tokens are of the same feature, in the median sample.
effective_features <- function(data) {
  totals <- data$sample_totals
  alike <- Matrix::colSums(data$x^2) - totals
  spread <- pmin(totals * (totals - 1) / alike, nrow(data$x), na.rm = TRUE)
  stats::median(spread[totals > 0])
}

# The most likely r of counts with the variance mean + mean^2 / r about a fit.
noise_shape <- function(fit, data) {
  picked <- pick_cells(data, 5e4)
  observed <- dense_cells(data, picked$features, picked$samples)
  means <- pmax(expected_cells(fit, picked$features, picked$samples), 1e-9)
  log_lik <- function(log_shape) {
    sum(stats::dnbinom(observed, exp(log_shape), mu = means, log = TRUE), na.rm = TRUE)
  }
  exp(stats::optimize(log_lik, log(c(0.01, 1e6)), maximum = TRUE, tol = 0.05)$maximum)
}

# The most likely symmetric Dirichlet behind columns of counts, from 0.01 to 1.
concentration <- function(margins) {
  columns <- seq(1, ncol(margins), by = ceiling(length(margins) / 2e5))
  # Expected counts are never quite zero, which would make every column seem dense.
  margins <- round(margins[, columns, drop = FALSE])
  totals <- colSums(margins)
  log_lik <- function(log_value) {
    value <- exp(log_value)
    sum(lgamma(margins + value) - lgamma(value)) -
      sum(lgamma(totals + nrow(margins) * value) - lgamma(nrow(margins) * value))
  }
  signif(exp(stats::optimize(log_lik, log(c(0.01, 1)), maximum = TRUE, tol = 0.01)$maximum), 2)
}
