# Attributing one group of samples to a catalogue that may be a little wrong, or lack a component.

# Above this misfit the catalogue counts as wrong. Cohorts that are simulated from it have about
# 0.002, and real genomes 0.04 or more.
most_misfit <- 0.01

most_unknown <- 3

# A run as from sample_activities(), with the `components` of the cohort that it was offered; any
# `unknown` ones, which come after those; and whether it was `cautious`.
attribute_cohort <- function(cohort, running, adjust, partial) {
  filled <- which(Matrix::colSums(cohort$x) > 0)
  # One sample cannot tell a fault of the catalogue from its own noise. Profiles of cell types are
  # always somewhat wrong, and are offered because the tissue has them.
  faults <- if (length(filled) > 1 && !partial) {
    some <- filled[spaced(length(filled), 500)]
    find_faults(cohort_samples(cohort, some), running, search = length(filled) >= 5)
  }
  adjust <- adjust && length(filled) > 1
  cohort <- with_unknown(cohort, faults$unknown)
  cautious <- isTRUE(faults$wrong)
  sampled <- if (cautious) {
    sample_cautiously(cohort, running, adjust)
  } else {
    start <- starting_parameters(cohort)
    sample_until_mixed(cohort, start, running, learn = length(filled) > 0, adjust = adjust)
  }
  sampled$components <- sampled[["components"]] %||% seq_len(ncol(cohort$w))
  c(with_estimate(sampled, cohort, partial), list(
    unknown = faults$unknown, cautious = cautious, log_factorials = sum(lgamma(cohort$x@x + 1)),
    misfit = moved_share(mean_spectrum(cohort$x), sampled$adjustment)
  ))
}

with_unknown <- function(cohort, unknown) {
  if (is.null(unknown)) return(cohort)
  rest <- c(cohort$rest, numeric(NCOL(unknown)))
  new_cohort(cohort$x, cbind(cohort$w, unknown = unknown), cohort$opportunities, rest)
}

# The share of the mean spectrum that the factors of the features move.
moved_share <- function(spectrum, adjustment) {
  if (sum(spectrum) == 0) return(0)
  sum(abs(proportions(spectrum / adjustment) - proportions(spectrum))) / 2
}

mean_spectrum <- function(x) as.vector(x %*% (1 / pmax(Matrix::colSums(x), 1e-300)))

# The Poisson counts that would tell as much as these do, with the variance mean + mean^2 / size.
poisson_worth <- function(x, size) with_values(x, x@x * size / (x@x + size))

# The misfit that noise alone would show if the factors had no prior.
chance_misfit <- function(x, spectrum, size) {
  information <- Matrix::rowSums(poisson_worth(x, size))
  sum(proportions(spectrum) / sqrt(2 * pi * pmax(information, 1)))
}

# The `unknown` components that short chains find, and whether the catalogue is `wrong` even with
# those.
find_faults <- function(cohort, running, search) {
  spectrum <- mean_spectrum(cohort$x)
  pilot <- function(cohort, warmup, ...) {
    control <- bnmf_control(chains = 1, warmup = warmup, draws = 25, thin = 1)
    run <- sample_activities(cohort, starting_parameters(cohort), running, control, ...)
    run$fit <- mean(run$trace[-seq_len(warmup)])
    run$misfit <- moved_share(spectrum, run$adjustment)
    c(run, wrong = run$misfit > max(most_misfit, chance_misfit(cohort$x, spectrum, run$size) / 2))
  }
  unknown <- NULL
  best <- pilot(cohort, 55, adjust = TRUE)
  for (found in seq_len(if (search) most_unknown else 0)) {
    guess <- guess_unknown(cohort, best)
    if (is.null(guess)) break
    # The factors would take the place of a component that every sample has.
    learnt <- pilot(with_unknown(cohort, guess), 100, discover = TRUE)
    if (learnt$fit - best$fit < nrow(cohort$w) / 2) break
    wider <- with_unknown(cohort, learnt$last)
    tried <- pilot(wider, 55, adjust = TRUE)
    if (!is_new_component(learnt$last, cohort, tried, best)) break
    unknown <- cbind(unknown, learnt$last)
    cohort <- wider
    best <- tried
  }
  list(unknown = unknown, wrong = best$wrong)
}

# The spectrum of the samples that fit worst, or NULL if all is well: the factors are near one, and
# the residuals have no more in common than noise has.
guess_unknown <- function(cohort, run) {
  counts <- as.matrix(cohort$x)
  means <- cohort$w %*% run$share * (cohort$opportunities %||% 1)
  means <- normalise_columns(means) * by_column(colSums(counts), nrow(counts))
  residuals <- (counts - means) / sqrt(means + means^2 / run$size + 1)
  edge <- sum(sqrt(dim(counts)))
  if (!run$wrong && norm(residuals, "2") < 1.1 * edge) return(NULL)
  worst <- order(colSums(residuals^2), decreasing = TRUE)[seq_len(ceiling(ncol(counts) / 20))]
  proportions(rowSums(normalise_columns(counts[, worst, drop = FALSE])) + 0.01 / nrow(counts))
}

# Noise alone gains a free component about one nat for each feature. Where every entry is a little
# wrong, it also gains a few for each sample, by becoming a truer copy of the commonest. So it needs
# more if it is like a mixture of entries, and less if it is not and also mends the misfit.
is_new_component <- function(spectrum, cohort, after, before) {
  gain <- after$fit - before$fit
  features <- nrow(cohort$w)
  mended <- !after$wrong || after$misfit < before$misfit / 2
  if (closest_mixtures(cbind(spectrum), cohort$w)$mixture_cosine < 0.85) {
    return(gain > 2 * features || (before$wrong && mended))
  }
  mended && gain > features + max(features, 3 * ncol(cohort$x))
}

# What the cohort shares is learnt first and then held. Under a wrong catalogue, several sets of
# components explain a cohort about as well, and a chain keeps to one of them: the mean over the
# chains leaves each sample to choose.
sample_cautiously <- function(cohort, running, adjust) {
  control <- bnmf_control(chains = 4, warmup = 150, draws = 30, thin = 1)
  # The size is the bound of src/attribution/caution.h.
  start <- starting_parameters(cohort, size = 12)
  learnt <- sample_activities(cohort, start, running, control, adjust = adjust, cautious = TRUE)
  # What stood out in no sample is left only the chance that strong evidence can overcome.
  unseen <- learnt$prevalence * sum(Matrix::colSums(cohort$x) > 0) < 0.5
  learnt$prevalence[unseen] <- 1e-5
  # Most of a large catalogue is in no sample, and would take most of the time.
  likeliest <- apply(learnt$probability, 1, max)
  offered <- which(likeliest >= min(0.1, max(likeliest)))
  sampled <- sample_until_mixed(
    cohort_components(cohort, offered), held_parameters(learnt, offered), running,
    learn = FALSE, cautious = TRUE
  )
  shared <- c("prevalence", "mean", "spread", "trace")
  c(replace(sampled, shared, learnt[shared]), list(components = offered))
}

held_parameters <- function(learnt, components) {
  list(
    prevalence = pmin(pmax(learnt$prevalence[components], 1e-12), 1 - 1e-12),
    mean = learnt$mean[components], spread = learnt$spread[components],
    adjustment = learnt$adjustment, size = learnt$size
  )
}
