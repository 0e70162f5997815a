# What new samples share with a fit, and whether the features that they lack can be zeros.

# A default is marked by its name, since only that is checked against the counts.
check_absent <- function(absent) {
  chosen <- check_choice(absent, c("zero", "unobserved"))
  if (length(absent) > 1) c(assumed = chosen) else chosen
}

# `rows` has each feature of the new `data` among the fit's, or NA.
report_overlap <- function(fit, data, rows, absent, arg = "newdata") {
  shared <- !is.na(rows)
  if (!any(shared)) {
    abort(
      "counts", "{.arg {arg}} has none of the fit's features, such as",
      "{describe(rownames(fit$w)[1])}. Check its names, and {.arg samples_in}."
    )
  }
  lacking <- nrow(fit$w) - sum(shared)
  if (lacking > 0 && (is.null(absent) || !is.null(names(absent)))) {
    check_zeros(fit, data, rows, has_choice = !is.null(absent), arg)
  }
  report_empty_samples(data, rows, arg)
  if (all(shared) && lacking == 0) return(invisible())
  used <- if (data$tokens > 0) sum(data$feature_totals[shared]) / data$tokens else 1
  inform(
    sprintf("Using {sum(shared)} of the {length(shared)} features of {.arg {arg}}, with %.1f%%",
            floor(1000 * used) / 10),
    "of its counts.",
    if (lacking > 0) "The fit's other {lacking} {?is/are} taken as {unname(absent) %||% 'zero'}.",
    if (lacking > 0 && isTRUE(absent == "zero")) {
      'For features that were not measured, as outside a panel, say {.code absent = "unobserved"}.'
    }
  )
}

# A text lacks most words, and a new book lacks the names of the old ones. So zeros are incredible
# only if they hold a quarter of what the samples' own mixture expects, or a fiftieth of what even
# the least favourable component and batch would; and far more than chance explains.
check_zeros <- function(fit, data, rows, has_choice, arg) {
  totals <- data$feature_totals[!is.na(rows)]
  rows <- rows[!is.na(rows)]
  if (sum(totals) == 0 || ncol(fit$w) == 1) return(invisible())
  w <- fit$w[rows, , drop = FALSE]
  h <- rep(1, ncol(w))
  for (step in 1:20) h <- h * drop(crossprod(w, totals / pmax(w %*% h, least_weight)))
  least <- function(values) values[cbind(seq_len(nrow(values)), max.col(-values, "first"))]
  factors <- if (is.null(fit[["batch"]])) 1 else pmin(least(fit$batch_effects), 1)
  incredible <- function(chances, share) {
    # Minus the log of the chance of a zero in every sample, were each count as bursty as a
    # geometric one.
    surprise <- ncol(data$x) * log1p(chances * sum(totals) / ncol(data$x))
    usual <- sum(surprise * exp(-surprise))
    sum(chances[-rows]) > share && sum(surprise[-rows]) > 3 * usual + 30
  }
  expected <- drop(fit$w %*% normalise_columns(cbind(h)))
  if (incredible(expected * factors, 0.25) || incredible(least(fit$w) * factors, 0.02)) {
    abort(
      "counts", "{.arg {arg}} lacks {nrow(fit$w) - length(rows)} of the fit's features, such as",
      "{describe(feature_labels(fit)[-rows][which.max(expected[-rows])])}, and has too many counts",
      "to have missed them by chance. If they were not measured or were filtered out,",
      if (has_choice) 'say {.code absent = "unobserved"};' else "fit again without them;",
      "if they never occurred,",
      if (has_choice) 'say {.code absent = "zero"}.' else "add them as zeros."
    )
  }
}

report_empty_samples <- function(data, rows, arg) {
  totals <- known_totals(data$x, rows, data$sample_totals)
  empty <- which(totals == 0)
  if (length(empty) == 0) return(invisible())
  inform(
    "In {.arg {arg}}, {length(empty)} sample{?s} ha{?s/ve} no counts in the fit's features, and",
    "get{?s/} the proportions of the prior. The first is",
    "{label_or_number(colnames(data$x), empty[1])}."
  )
}
