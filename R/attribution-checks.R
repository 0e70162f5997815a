most_rhat <- 1.1

# Split R-hat. A spread of 0.01 is added to the one within, or a share that is nearly always zero
# would fail for one stray draw.
split_rhat <- function(between, within) sqrt(1 + between / (within + 1e-4))

# From the variances summed over each sample's shares.
sample_rhat <- function(sampled) {
  if (sampled$control$draws >= 6) split_rhat(colSums(sampled$between), colSums(sampled$within))
}

is_mixed <- function(rhat, filled) if (is.null(rhat)) NA else sum(rhat > most_rhat) <= 0.05 * filled

# Adds `converged`, each sample's `rhat` and each component's `diagnostics`.
with_mixing <- function(fit, within, between) {
  control <- fit$control
  fit$rhat <- sample_rhat(list(control = control, within = within, between = between))
  fit$converged <- is_mixed(fit[["rhat"]], sum(fit$totals > 0))
  if (is.na(fit$converged)) return(fit)
  ess <- 2 * control$chains * (1 + rowSums(within) / rowSums(between))
  fit$diagnostics <- data.frame(
    rhat = apply(split_rhat(between, within), 1, stats::quantile, 0.9, names = FALSE),
    ess = round(pmin(ess, control$chains * control$draws, na.rm = TRUE)), row.names = NULL
  )
  if (!fit$converged) {
    warn(
      "convergence", "The chains disagree about {sum(fit$rhat > most_rhat)} sample{?s}: R-hat is",
      "{format(max(fit$rhat), digits = 3)} in {describe(sample_labels(fit)[which.max(fit$rhat)])}.",
      "Offer fewer {.arg candidates}, or raise {.arg warmup} from {control$warmup} and {.arg thin}",
      "from {control$thin} in {.fn bnmf_control}."
    )
  }
  fit
}

# For each sample, from its counts in some `features`: the `size` at which those are expected in the
# `modelled` ones, their `similarity` with the expected counts, and whether they fit `poorly`.
compare_counts <- function(fit, data, features, modelled) {
  fit$size[] <- 1
  # So few samples would give a shape that takes any fault for noise.
  fit$shape <- pmax(fit$shape, 10 * (tabulate(fit[["group"]] %||% rep(1, ncol(fit$h))) < 5))
  model <- fold_adjustment(fit)
  count <- length(features)
  do.call(rbind, lapply(dense_runs(data$x), function(samples) {
    counts <- dense_cells(data, features, samples)
    means <- unname(expected_cells(model, features, samples))
    possible <- modelled[features, as.integer(fit[["group"]][samples] %||% rep(1, ncol(means)))]
    size <- colSums(counts * possible) / pmax(colSums(means * possible), 1e-300)
    similarity <- pmin(colSums(counts * means) / sqrt(colSums(counts^2) * colSums(means^2)), 1)
    low <- which(similarity < 0.9)
    means <- means[, low, drop = FALSE] * by_column(size[low], count) + 1e-3
    excess <- excess_variance(model, means, features, samples[low])
    deviance <- colSums(matrix(cell_deviances(counts[, low], means, excess), count))
    # A cell's mean deviance is 1.16 at most, and its variance about 2.
    poorly <- seq_along(samples) %in% low[deviance > 1.16 * count + 5 * sqrt(2 * count)]
    data.frame(size, similarity = replace(similarity, is.nan(similarity), NA), poorly)
  }))
}

report_misfit <- function(fit, poorly, partial) {
  if (any(fit$cautious)) {
    inform(
      "The catalogue is a little wrong for these counts, so a component needs more evidence.",
      "See {.field misfit}."
    )
  }
  poor <- which(poorly | fit$unexplained > 0)
  if (length(poor) > 0) {
    poor <- poor[order(fit$similarity[poor])]
    lacking <- c(
      "It lacks a component that makes {format(100 * mean(fit$unexplained[poor]), digits = 2)}%",
      "of their counts: see {.field unexplained}. {.field h} and {.field exposures} share those",
      "among the rest; to count them apart, add the result's {.code unknown$w} to the catalogue."
    )
    warn(
      "similarity", "The catalogue cannot rebuild {length(poor)} sample{?s}: the",
      "{.field similarity} of {describe(sample_labels(fit)[poor[1]])} is",
      "{format(fit$similarity[[poor[1]]], digits = 2)}.",
      if (max(fit$unexplained) > 0) lacking else "It may lack a component."
    )
  }
  if (!partial && max(fit$misfit) > 0.125) {
    warn(
      "adjustment", "The {.field adjustment} moves {round(100 * max(fit$misfit))}% of the",
      "catalogue's weight to other features. For exomes or panels, give {.arg opportunities}.",
      "Otherwise it may lack a component that most samples have."
    )
  }
}
