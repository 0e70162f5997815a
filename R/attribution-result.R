# The components that are more likely present than not, at their mean shares when present. Where
# several look alike, a sample can surely have one of them and probably none, so the next largest
# join until most of it is explained. A sample without counts has a column of zeros.
estimate_shares <- function(share, probability) {
  kept <- array(0, dim(share))
  likely <- which(probability > 0.5)
  kept[likely] <- share[likely] / probability[likely]
  short <- which(colSums(kept) < 0.7)
  repeat {
    waiting <- share[, short, drop = FALSE] * (kept[, short, drop = FALSE] == 0)
    open <- colSums(kept[, short, drop = FALSE]) < 0.7 & colSums(waiting) > 0
    short <- short[open]
    if (length(short) == 0) break
    joining <- cbind(max.col(t(waiting[, open, drop = FALSE]), ties.method = "first"), short)
    kept[joining] <- share[joining] / probability[joining]
  }
  kept / by_column(pmax(colSums(kept), 1e-300), nrow(kept))
}

# Shares each count of a run's cohort among the components of `h`, by what each is expected to give.
# The factors of a feature are the same for all of them, so they only decide what a share is worth.
share_counts <- function(cohort, h, adjustment) {
  for (samples in dense_runs(cohort$x)) {
    factors <- if (!is.null(cohort$opportunities)) cohort$opportunities[, samples, drop = FALSE]
    seen <- pmax(c(crossprod(cohort$w, adjustment * (factors %||% 1))), 1e-30)
    activity <- h[, samples, drop = FALSE] / (seen + cohort$rest)
    ratios <- as.matrix(cohort$x[, samples, drop = FALSE]) / pmax(cohort$w %*% activity, 1e-100)
    # A component may have much of its weight in features that are not modelled.
    tokens <- activity * crossprod(cohort$w, ratios) * (1 + cohort$rest / seen)
    shared <- colSums(tokens) > 0
    h[, samples[shared]] <- normalise_columns(tokens[, shared, drop = FALSE])
  }
  h
}

# The samples, in runs that are small enough to make dense.
dense_runs <- function(x) {
  unname(split(seq_len(ncol(x)), (seq_len(ncol(x)) * as.double(nrow(x))) %/% 1e6))
}

# Adds the estimate `h` to a run. The counts themselves are shared, so that one which can only have
# come from one component goes to it.
with_estimate <- function(run, cohort, partial) {
  cohort <- cohort_components(cohort, run$components)
  run$h <- if (partial) {
    mixture_shares(run, cohort)
  } else {
    share_counts(cohort, estimate_shares(run$share, run$probability), run$adjustment)
  }
  run
}

# Cell types are many and alike, so a spot can surely have one of several and probably none. Their
# shares start from the posterior means, with ten counts spread over all the types, and follow the
# counts for a few steps. The adjustment counts by half, since it also takes up some of what all the
# samples are made of.
mixture_shares <- function(run, cohort) {
  doubt <- pmin(10 / pmax(Matrix::colSums(poisson_worth(cohort$x, run$size)), 1), 0.1)
  h <- run$share + by_column(doubt * colMeans(run$share), nrow(run$share))
  for (step in 1:8) h <- share_counts(cohort, h, sqrt(run$adjustment))
  h * (h > pmin(0.001, 0.5 / nrow(h)) | run$probability > 0.5)
}

others_row <- "(others)"

# The columns of an aligned catalogue on all the features, so that each sums to one.
whole_catalogue <- function(aligned, data) {
  w <- complete_catalogue(aligned, data$feature_totals)
  rest <- matrix(pmax(1 - colSums(w), 0), 1, dimnames = list(others_row, NULL))
  if (max(rest) > 1e-9) rbind(w, rest) else w
}

# `given` has the fit's `w`, `used`, `group` and `opportunities`.
new_attribution <- function(runs, given, data, running, partial) {
  w <- given$w
  joined <- join_groups(runs, list(colnames(w), colnames(data$x)), c(ncol(w), ncol(data$x)))
  totals <- stats::setNames(data$sample_totals, colnames(data$x))
  exposures <- joined$h * by_column(totals, ncol(w))
  longest <- runs[[which.max(vapply(runs, function(run) run$control$thin, 0))]]
  fit <- c(
    given, joined[c("h", "probability", "draws", "unexplained")], learnt_fields(runs, given),
    list(
      partial = partial, size = totals, exposures = exposures, tokens = rowSums(exposures),
      totals = totals, known = ncol(w), trace = joined_trace(runs),
      cells = prod(dim(data$x)), method = "attribution", family = "poisson",
      prior = resolve_prior(bnmf_prior(0.1, 0.25), dim(data$x), ncol(w), data$tokens, ncol(w)),
      control = longest$control, device = max(vapply(runs, `[[`, "", "device")),
      threads = running$threads, seed = running$seed, format_version = fit_format_version
    )
  )
  modelled <- vapply(runs, \(run) seq_len(nrow(w)) %in% given$used[run$features], logical(nrow(w)))
  # Counts that no entry explains are the catalogue's failing too, unless it is partial.
  features <- if (partial) given$used else seq_len(nrow(data$x))
  compared <- compare_counts(fit, data, features, matrix(modelled, nrow(w)))
  fit$size[] <- compared$size
  fit$similarity <- stats::setNames(compared$similarity, colnames(fit$h))
  fit$log_lik <- fit_log_lik(fold_adjustment(fit), data)
  report_misfit(fit, compared$poorly, partial)
  fit <- with_mixing(fit, joined$within, joined$between)
  structure(fit, class = c("bnmf_attribution", "bnmf_fit"))
}

# What each group has learnt, in a column or an element of its own.
learnt_fields <- function(runs, given) {
  w <- given$w
  groups <- levels(given$group)
  each <- function(value) stats::setNames(unlist(lapply(runs, value)), groups)
  found <- vapply(runs, function(run) length(run$unknown) / length(run$features), 0)
  names <- c(colnames(w), sprintf("unknown%d", seq_len(sum(found))))
  # A component that a group was not offered has no prevalence there.
  priors <- Map(function(field, otherwise) {
    values <- matrix(otherwise, length(names), length(runs), dimnames = list(names, groups))
    for (n in seq_along(runs)) {
      own <- ncol(w) + sum(found[seq_len(n - 1)]) + seq_len(found[n])
      values[c(runs[[n]]$offered, own), n] <- runs[[n]][[field]]
    }
    values
  }, c(prevalence = "prevalence", meanlog = "mean", sdlog = "spread"), c(0, 0, 1))
  on_features <- function(field, otherwise, names) {
    columns <- lapply(runs, function(run) {
      values <- matrix(otherwise, nrow(w), length(run[[field]]) / length(run$features))
      values[given$used[run$features], ] <- run[[field]] %||% numeric()
      values
    })
    structure(do.call(cbind, columns), dimnames = list(rownames(w), names))
  }
  adjustment <- on_features("adjustment", 1, groups)
  listed <- seq_len(ncol(w))
  c(lapply(priors, function(values) values[listed, , drop = FALSE]), list(
    adjustment = if (is.null(groups)) adjustment[, 1] else adjustment,
    shape = each(function(run) run$size), cautious = each(function(run) run$cautious),
    misfit = each(function(run) run$misfit),
    unknown = if (sum(found) > 0) {
      c(
        list(w = on_features("unknown", 0, names[-listed])),
        lapply(priors, function(values) values[-listed, , drop = FALSE])
      )
    }
  ))
}

# The log-likelihood of all groups after each sweep. One that has ended keeps its last value.
joined_trace <- function(runs) {
  sweeps <- seq_len(max(vapply(runs, function(run) length(run$trace), 0L)))
  objective <- Reduce(`+`, lapply(runs, function(run) {
    c(0, run$trace)[pmin(sweeps, length(run$trace)) + 1] - run$log_factorials
  }))
  data.frame(
    sweep = sweeps, moved = rep(NA_real_, length(sweeps)), objective,
    discarded = logical(length(sweeps))
  )
}

# An ordinary fit with the same expected counts. Factors that all the samples share go into `w`, and
# others act as those of batches do.
fold_adjustment <- function(fit) {
  factors <- as.matrix(fit$adjustment)
  if (isTRUE(fit[["unadjusted"]])) {
    tokens <- fit$h * colSums(fit$w * factors[, 1])
    fit[c("h", "size")] <- list(normalise_columns(tokens), fit$size * colSums(tokens))
  }
  batch <- fit[["group"]]
  given <- fit[["opportunities"]]
  relative <- if (is.matrix(given)) relative_opportunities(given, rowMeans(given), ncol(given))
  if (!is.null(relative)) {
    factors <- factors[, batch %||% rep(1, ncol(fit$h)), drop = FALSE]
    factors[seq_len(nrow(relative)), ] <- factors[seq_len(nrow(relative)), ] * pmax(relative, 1e-30)
    batch <- factor(seq_len(ncol(fit$h)))
  }
  if (all(factors == factors[, 1])) {
    fit$w <- normalise_columns(fit$w * factors[, 1])
  } else {
    colnames(factors) <- levels(batch)
    fit[c("batch", "batch_effects")] <- list(batch, factors)
  }
  fit[c("adjustment", "unadjusted")] <- NULL
  structure(fit, class = "bnmf_fit")
}

is_attribution <- function(fit) inherits(fit, "bnmf_attribution")

# In format 2 the groups shared one adjustment and shape, and `h` and its draws were shares before
# the adjustment. They stay as they were stored.
upgrade_attribution <- function(fit) {
  groups <- ncol(fit$prevalence)
  fit$unadjusted <- TRUE
  fit$adjustment <- drop(matrix(fit$adjustment, nrow(fit$w), groups))
  fit[c("shape", "cautious")] <- list(rep(fit$shape, groups), logical(groups))
  fit
}

# As check_fit(), with the other arrays that reach native code.
check_attribution <- function(fit, arg) {
  fit <- check_fit(fit, arg)
  rank <- ncol(fit$w)
  sizes <- c(adjustment = nrow(fit$w), prevalence = rank, meanlog = rank, sdlog = rank, shape = 1)
  sizes <- sizes * max(nlevels(fit[["group"]]), 1)
  whole <- function(values, size) is.double(values) && length(values) == size && !anyNA(values)
  require_whole(mapply(\(name, size) whole(fit[[name]], size), names(sizes), sizes), arg)
  require_whole(c(shape = min(fit$shape) > 0), arg)
  invisible(fit)
}
