# Counts that come with a fit must be of its samples, in their order, and raw. Names cannot always
# vouch for that, and a fit does not hold its counts, so the evidence is in its totals and in `h`.

require_same_columns <- function(fit, x, arg = "x") {
  named <- !is.null(colnames(x)) && !is.null(colnames(fit$h))
  if (ncol(x) != ncol(fit$h) || (named && !identical(colnames(x), colnames(fit$h)))) {
    abort(
      "counts", "{.arg {arg}} must have the fit's {ncol(fit$h)} sample{?s}, in the same order.",
      if (nrow(x) == ncol(fit$h)) 'If they are its rows, say {.code samples_in = "rows"}.',
      "Use {.fn predict} for new samples."
    )
  }
}

# `x` is a dgCMatrix or shards, whose features are the `rows` of `w`, or NA.
require_same_samples <- function(fit, x, rows, arg = "x", totals = known_totals(x, rows)) {
  fitted <- unname(fit$totals)
  agree <- function(a, b) all(abs(a - b) <= 1e-5 * b)
  same <- agree(totals, fitted)
  named <- !is.null(colnames(x)) && !is.null(colnames(fit$h))
  # Rarefied samples have the same totals in any order.
  if (same && (named || mean(totals == stats::median(totals)) < 0.5)) return(invisible())
  probe <- probe_samples(x)
  if (!same) require_raw(fit, x, totals, arg, probe)
  if (named) return(invisible())
  if ((!same && agree(sort(totals), sort(fitted))) || contradicts_h(fit, probe, rows)) {
    abort(
      "counts", "The samples of {.arg {arg}} are not the fit's, or not in the same order.",
      "Give them as they were fitted. New samples need names of their own."
    )
  }
}

# Up to 400 evenly spaced `samples` and their counts `x`, from at most three blocks of shards.
probe_samples <- function(x) {
  samples <- seq_len(ncol(x))
  if (is_shards(x)) {
    block <- rep(seq_along(x$blocks$samples), x$blocks$samples)
    samples <- which(block %in% unique(block)[spaced(length(unique(block)), 3)])
  }
  samples <- samples[spaced(length(samples), 400)]
  x <- gather_samples(list(x = x), samples)
  x@x[is.na(x@x)] <- 0
  list(x = x, samples = samples)
}

# Fractions where whole counts were fitted, or totals that were made alike by other means than
# rarefying, which only takes tokens away.
require_raw <- function(fit, x, totals, arg = "x", probe = probe_samples(x)) {
  fractional <- any(probe$x@x != round(probe$x@x))
  spread <- function(values) stats::sd(values[values > 0]) / mean(values[values > 0])
  levelled <- isTRUE(spread(totals) < spread(fit$totals) / 20) && sum(totals > 0) >= 5
  was_whole <- all(abs(fit$totals - round(fit$totals)) < 1e-3)
  if (if (fractional) was_whole || levelled else levelled && mean(totals) > max(fit$totals)) {
    abort("counts", "{.arg {arg}} has been normalised. Give raw counts, as the fit had.")
  }
}

# Whether the samples clearly differ in their components, and yet not as `h` says. The first is seen
# in the agreement of two halves of the features, so that counts which say little always pass.
contradicts_h <- function(fit, probe, rows) {
  x <- probe$x[!is.na(rows), , drop = FALSE]
  w <- fit$w[rows[!is.na(rows)], , drop = FALSE]
  overall <- drop(w %*% fit$tokens) / sum(fit$tokens)
  contrast <- w / pmax(overall, 1e-300) - 1
  half <- rank(overall, ties.method = "first") %% 2
  sizes <- as.matrix(Matrix::crossprod(x, cbind(half, 1 - half)))
  used <- which(sizes[, 1] > 0 & sizes[, 2] > 0)
  samples <- probe$samples[used]
  batch <- as.integer(factor(fit[["batch"]][samples] %||% rep(1, length(used))))
  freedom <- length(used) - length(unique(batch)) - 2
  if (freedom < 3 || ncol(w) < 2) return(FALSE)
  scores <- function(kept) {
    as.matrix(Matrix::crossprod(x[, used], contrast * kept)) / as.vector(kept %*% x[, used])
  }
  # Ranks, within each batch, since its factors move the scores and not `h`.
  standard <- function(values) {
    ranks <- apply(signif(values, 10), 2, rank)
    ranks - (rowsum(ranks, batch) / tabulate(batch))[batch, , drop = FALSE]
  }
  likeness <- function(a, b) {
    a <- standard(a)
    b <- standard(b)
    sum(a * b) / max(sqrt(sum(a^2) * sum(b^2)), 1e-300)
  }
  expected <- crossprod(fit$h[, samples, drop = FALSE], crossprod(w, contrast))
  halves <- likeness(scores(half), scores(1 - half))
  with_h <- likeness(scores(half * 0 + 1), expected)
  errors <- function(correlation) atanh(0.999 * correlation) * sqrt(freedom)
  errors(halves) > 4 && errors(with_h) < 3 && with_h < halves / 2
}
