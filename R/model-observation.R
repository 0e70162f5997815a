# The observation model: how the counts are distributed about a fit. Whatever reads a fit asks these
# functions for its means, variances, densities and draws, and for the model of new samples.
#
# The mean of cell (i, j) is size[j] times the sum over k of h[k, j] w[i, k] G[i, b] / V[k, b], with
# V = w'G. Its variance is that mean times 1 + phi[i] + mean / shape.
#
# G is `batch_effects`, and b the sample's batch. A term that a fit lacks drops out: Poisson has
# neither `phi` nor `shape`, the negative binomial has `phi`, and an attribution has `shape`.

# A fit as its counts see it, which is what the functions below take.
observation_model <- function(fit, arg = "fit") {
  fit <- check_fit(fit, arg)
  if (is_attribution(fit)) fold_adjustment(check_attribution(fit, arg)) else fit
}

is_negbin <- function(fit) identical(fit[["family"]], "negbin")

family_of <- function(fit) if (is.null(fit[["shape"]])) fit$family else "negbin"

describe_family <- function(fit) {
  if (is_negbin(fit)) sprintf("negbin, median phi %.3g", stats::median(fit$phi))
}

# The columns of each further array that has a row for every feature.
noise_columns <- function(fit) {
  batches <- if (!is.null(fit[["batch"]])) as.double(nlevels(fit$batch))
  c(phi = if (is_negbin(fit)) 1, batch_effects = batches)
}

# The free numbers beside `w`, `h` and `size`.
noise_parameters <- function(fit) {
  length(c(fit[["phi"]], fit[["shape"]])) + max(nlevels(fit[["batch"]]) - 1, 0) * (nrow(fit$w) - 1)
}

# What each sample's counts weighed in the fit.
sample_weights <- function(fit) unname(fit[["weights"]] %||% rep(1, ncol(fit$h)))

# The negative binomial's tokens come in clumps, called tables. These hold rho tokens on average.
table_sizes <- function(phi) ifelse(phi > 0, phi / log1p(phi), 1)

feature_phi <- function(fit) unname(fit[["phi"]] %||% numeric(nrow(fit$w)))

# Each group of an attribution has a `shape` of its own.
sample_shapes <- function(fit) {
  rep_len(unname(fit[["shape"]] %||% Inf)[fit[["group"]] %||% 1], ncol(fit$h))
}

# The variance over the mean, less one, of some `features` and `samples` with these means.
excess_variance <- function(fit, means, features, samples) {
  feature_phi(fit)[features] + means / by_column(sample_shapes(fit)[samples], length(features))
}

cell_variances <- function(fit, means, features, samples) {
  means * (1 + excess_variance(fit, means, features, samples))
}

# `w` as the samples of a batch see it. The batch is a label or its number.
batch_w <- function(fit, batch) {
  if (is.null(fit[["batch"]])) return(fit$w)
  if (is.factor(batch)) batch <- as.character(batch)
  normalise_columns(fit$w * fit$batch_effects[, batch])
}

# The mean of cell (i, j) is (w %*% tokens)[i, j], times factors[i, batch[j]] if there are batches.
mean_terms <- function(fit, samples = NULL, size = fit$size[samples %||% TRUE], threads = 1) {
  h <- if (is.null(samples)) fit$h else fit$h[, samples, drop = FALSE]
  terms <- list()
  if (!is.null(fit[["batch"]])) {
    batch <- fit$batch[samples %||% TRUE]
    present <- tabulate(batch, nlevels(batch)) > 0
    terms$factors <- fit$batch_effects[, present, drop = FALSE]
    terms$batch <- cumsum(present)[batch]
  }
  scales <- if (length(terms) == 0) 1 else 1 / crossprod(fit$w, terms$factors)
  tokens <- scale_columns(h, threads, 0, scales, terms$batch, times = size, names = dimnames(h))
  c(terms, list(tokens = tokens$values))
}

expected_cells <- function(fit, features, samples) {
  reserve_memory((if (is.null(fit[["batch"]])) 8 else 24) * length(features) * length(samples))
  terms <- mean_terms(fit, samples)
  means <- fit$w[features, , drop = FALSE] %*% terms$tokens
  if (is.null(terms$factors)) means else means * c(terms$factors[features, terms$batch])
}

# dpois(), or dnbinom() with an excess variance `phi`, in forms that take fractions too.
log_density <- function(counts, means, phi = 0) {
  if (!any(phi > 0, na.rm = TRUE)) return(stats::dgamma(means, counts + 1, log = TRUE))
  phi <- pmax(phi, 1e-100)
  size <- means / phi
  # The smaller of the two chances has the more digits.
  chance <- pmin(phi, 1) / (1 + phi)
  small <- rep_len(phi < 1, length(counts))
  beta <- stats::dbeta(
    chance, ifelse(small, counts + 1, size), ifelse(small, size, counts + 1),
    log = TRUE
  )
  ifelse(counts == 0, -size * log1p(phi), beta - log1p(phi) - log(size + counts))
}

cell_deviances <- function(counts, means, phi) {
  surprise <- replace(counts * log(counts / means), which(counts == 0), 0)
  # With r = mean / phi this is (x + r) log((x + r) / (mean + r)), which tends to x - mean.
  relative <- (counts - means) * phi / (means * (1 + phi))
  allowed <- ifelse(phi * means > 0, (counts + means / phi) * log1p(relative), counts - means)
  2 * pmax(surprise - allowed, 0)
}

# A list of `times` matrices of `counts`, and the `device` that drew them.
draw_counts <- function(fit, times, seed, device, threads) {
  size <- c(nrow(fit$w), ncol(fit$h))
  if (!is.null(fit[["shape"]])) {
    generator <- rng(seed = abs(seed), stream = 1 * (seed < 0), device = device)
    means <- expected_cells(fit, seq_len(size[1]), seq_len(size[2]))
    shapes <- by_column(sample_shapes(fit), size[1])
    return(list(device = generator$device, counts = lapply(seq_len(times), function(time) {
      rates <- c(means) * rng_gamma(generator, length(means), shapes, shapes)
      as_counts(replace(means, TRUE, rng_poisson(generator, length(means), rates)))
    })))
  }
  groups <- split(seq_len(size[2]), fit[["batch"]] %||% 1, drop = TRUE)
  parts <- lapply(seq_along(groups), function(b) {
    w <- batch_w(fit, names(groups)[b])
    # Components that were edited may no longer sum to one.
    factors <- list(
      w = normalise_columns(w), h = fit$h[, groups[[b]], drop = FALSE] * colSums(w),
      size = fit$size[groups[[b]]], phi = fit[["phi"]]
    )
    # Draws are counted by a sample's place, so each batch needs a seed of its own.
    replicate_counts(factors, times, seed - sign(seed - 0.5) * (b - 1) * 2^32, device, threads)
  })
  if (length(parts) == 1) return(parts[[1]])
  list(device = parts[[1]]$device, counts = lapply(seq_len(times), function(time) {
    joined <- bind_blocks(lapply(parts, \(part) part$counts[[time]]), size, NULL)
    joined <- joined[, order(unlist(groups)), drop = FALSE]
    dimnames(joined) <- list(rownames(fit$w), colnames(fit$h))
    joined
  }))
}

# The model of new samples, in which every component is known. `ratio` gives the tokens in a table
# of each component, and `drawn_ratio` what is left of it once a sampler has allowed for the
# features that it was given. `seen` takes a `w` to the known components.
fixed_model <- function(fit, new, factors = NULL) {
  prior <- fit$prior
  rho <- table_sizes(feature_phi(fit))
  adjusted <- function(w) {
    if (is_negbin(fit) || !is.null(factors)) normalise_columns(w * (factors %||% 1) / rho) else w
  }
  w <- adjusted(fit$w)
  model <- list(
    known = new$align(w), rank = ncol(w), family = fit[["family"]],
    prior = bnmf_prior(1, prior$h, prior$shape, prior$rate %||% 1), ratio = 1, drawn_ratio = 1
  )
  if (is_negbin(fit)) {
    phi <- c(feature_phi(fit)[new$rows], expm1(1))[seq_len(nrow(model$known))]
    model$held_clumps <- clumps_of(phi)
    model$ratio <- colSums(w * rho)
    model$drawn_ratio <- model$ratio / colSums(model$known * table_sizes(phi))
  }
  structure(model, seen = function(w) new$align(adjusted(w)))
}

# The solvers' measure of the same noise.
clumps_of <- function(phi) pmax(unname(log1p(phi)), 1e-8)
