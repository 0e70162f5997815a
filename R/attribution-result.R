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

# The `h`, `probability` and `draws` of a run. An empty sample gets the shares `otherwise`.
summarise_activities <- function(sampled, names, otherwise = NULL) {
  h <- estimate_shares(sampled$share, sampled$probability)
  h[, colSums(h) == 0] <- otherwise %||% proportions(rowSums(h))
  dimnames(h) <- dimnames(sampled$probability) <- names
  list(h = h, probability = sampled$probability, draws = sampled$draws)
}

# The sums of src/attribution/exposures.h, and `exposures` that add up to the samples' `totals`.
share_counts <- function(counts, w, adjustment, h, totals, threads) {
  shared <- native("share_counts", list(
    x = counts, w_by_feature = t(w), adjustment = adjustment, h = h, rank = ncol(w),
    threads = threads
  ))
  # A component may have much of its weight in features that were left out.
  tokens <- shared$tokens / colSums(w)
  bare <- colSums(tokens) == 0
  tokens[, bare] <- h[, bare]
  shared$exposures <- tokens * by_column(totals / colSums(tokens), nrow(h))
  dimnames(shared$exposures) <- dimnames(h)
  shared
}

others_row <- "(others)"

# `counts` are the `used` rows of the data.
new_attribution <- function(sampled, data, counts, aligned, used, group, running) {
  w <- complete_catalogue(aligned, data$feature_totals)
  rest <- matrix(pmax(1 - colSums(w), 0), 1, dimnames = list(others_row, NULL))
  if (max(rest) > 1e-9) w <- rbind(w, rest)
  fit <- c(list(w = w), summarise_activities(sampled, list(colnames(w), colnames(counts))))
  totals <- stats::setNames(data$sample_totals, colnames(counts))
  modelled <- w[used, , drop = FALSE]
  shared <- share_counts(counts, modelled, sampled$adjustment, fit$h, totals, running$threads)
  by_group <- function(values) matrix(values, ncol(w), dimnames = list(colnames(w), levels(group)))
  fit <- c(fit, list(
    size = Matrix::colSums(counts) / drop(crossprod(sampled$adjustment, modelled) %*% fit$h),
    exposures = shared$exposures, group = group, used = used,
    adjustment = stats::setNames(replace(rep(1, nrow(w)), used, sampled$adjustment), rownames(w)),
    prevalence = by_group(sampled$prevalence), meanlog = by_group(sampled$mean),
    sdlog = by_group(sampled$spread), shape = sampled$size, tokens = rowSums(shared$exposures),
    totals = totals, known = ncol(w),
    trace = data.frame(
      sweep = seq_along(sampled$trace), moved = NA_real_,
      objective = sampled$trace - log_factorials(counts, data, running$threads), discarded = FALSE
    ),
    cells = prod(dim(data$x)), method = "attribution",
    prior = resolve_prior(bnmf_prior(), dim(data$x), ncol(w), data$tokens, ncol(w)),
    control = running$control, device = sampled$device, threads = running$threads,
    seed = running$seed, format_version = fit_format_version
  ))
  # Features that the counts lack have no part in their likelihood.
  seen <- seq_len(nrow(data$x))
  plain <- replace(fit, c("w", "adjustment"), list(w[seen, , drop = FALSE], fit$adjustment[seen]))
  fit$log_lik <- fit_log_lik(fold_adjustment(plain), data)
  if (!aligned$partial) {
    # Counts that no entry explains are the catalogue's failing too.
    others <- if (length(used) < nrow(data$x)) Matrix::colSums(data$x[-used, , drop = FALSE]^2)
    shared$squares <- shared$squares + others %||% 0
    report_adjustment(fit)
  }
  fit$similarity <- check_similarity(fit, shared$products, shared$squares)
  structure(fit, class = c("bnmf_attribution", "bnmf_fit"))
}

log_factorials <- function(counts, data, threads) {
  if (nrow(counts) < nrow(data$x)) data <- native("census", list(x = counts, threads = threads))
  data$log_factorials
}

# An ordinary fit with the same expected counts, whose `w` includes the adjustment.
fold_adjustment <- function(fit) {
  w <- fit$w * fit$adjustment
  h <- fit$h * colSums(w)
  fit$w <- normalise_columns(w)
  fit$h <- normalise_columns(h)
  fit$size <- fit$size * colSums(h)
  fit$adjustment <- NULL
  structure(fit, class = "bnmf_fit")
}

is_attribution <- function(fit) inherits(fit, "bnmf_attribution")

# As check_fit(), with the other arrays that reach native code.
check_attribution <- function(fit, arg) {
  fit <- check_fit(fit, arg)
  cells <- ncol(fit$w) * max(nlevels(fit[["group"]]), 1)
  sizes <- c(adjustment = nrow(fit$w), prevalence = cells, meanlog = cells, sdlog = cells, shape = 1)
  whole <- function(values, size) is.double(values) && length(values) == size && !anyNA(values)
  require_whole(mapply(\(name, size) whole(fit[[name]], size), names(sizes), sizes), arg)
  require_whole(c(shape = min(fit$shape) > 0), arg)
  invisible(fit)
}
