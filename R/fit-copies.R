# Components that are copies of others. A strong prior makes them where the counts support fewer.

# For each component, the earlier one that it copies, or NA. The first few are `apart` and never do.
# Two are copies if their weights are alike, and telling them apart gains no more than noise would.
copied_components <- function(fit, apart) {
  rank <- ncol(fit$w)
  copied <- rep(NA_integer_, rank)
  some <- sqrt(normalise_columns(fit$w[spaced(nrow(fit$w), 500), , drop = FALSE]))
  alike <- crossprod(some) > 0.97
  samples <- spaced(ncol(fit$h), 2000)
  noise <- (sqrt(nrow(fit$w)) + sqrt(ncol(fit$h)))^2 * length(samples) / ncol(fit$h)
  for (k in setdiff(which(colSums(alike) > 1), seq_len(apart))) {
    is_copy <- function(l) {
      apart <- (sqrt(fit$w[, k]) - sqrt(fit$w[, l]))^2
      both <- fit$h[k, samples] + fit$h[l, samples] + 1e-300
      tokens <- both * fit$totals[samples]
      share <- fit$h[k, samples] / both
      spread <- sum(tokens * (share - sum(tokens * share) / (sum(tokens) + 1e-300))^2)
      sum(apart) < 0.02 && 4 * sum(apart / (1 + feature_phi(fit))) * spread < 1.5 * noise
    }
    copied[k] <- Find(is_copy, which(alike[, k] & is.na(copied) & seq_len(rank) < k)) %||% NA
  }
  copied
}

# The fit, with how many components the counts have `supported` if that is fewer than it has.
note_copies <- function(fit, apart, supported) {
  copied <- if (isTRUE(fit$converged)) copied_components(fit, apart)
  copies <- which(!is.na(copied))
  if (length(copies) > 0) {
    fit$copies <- stats::setNames(colnames(fit$w)[copied[copies]], colnames(fit$w)[copies])
    supported <- min(supported, ncol(fit$w) - length(copies))
  }
  if (is.null(supported)) return(fit)
  fit$supported <- as.integer(supported)
  inform(
    "The counts support only {supported} of the {ncol(fit$w)} components.",
    if (length(copies) > 0) "{.val {names(fit$copies)}} {?is a copy/are copies} of the others.",
    "Without a {.arg rank}, and any {.arg prior}, they are chosen to suit the counts."
  )
  fit
}

# A start with each copy added to its original.
merged_copies <- function(fit, copied, model) {
  state <- continued_state(fit, seq_len(nrow(fit$w)), model)
  into <- ifelse(is.na(copied), seq_along(copied), copied)
  state$features <- t(rowsum(t(state$features), into))
  state$samples <- rowsum(state$samples, into)
  replace(state, "lent", NULL)
}
