# The point fits in plain R: dense, in double, and straight from the formulas. Margins are
# list(n, m), and a prior is list(w, h, shape, rate) with full-length vectors.

twin_prior <- function(x, rank, w = 0.1, h = 0.25, shape = 1, rate = shape / mean(colSums(x))) {
  list(w = rep_len(w, nrow(x)), h = rep_len(h, rank), shape = shape, rate = rate)
}

# log p(S) without its sum of lgamma(S + 1).
twin_f <- function(s, prior) {
  dirichlet <- function(counts, p) {
    sum(lgamma(sum(p)) - lgamma(sum(p) + colSums(counts))) + sum(lgamma(p + counts) - lgamma(p))
  }
  a <- prior$shape
  n <- colSums(s$m)
  dirichlet(s$n, prior$w) + dirichlet(s$m, prior$h) +
    sum(lgamma(a + n) - lgamma(a) + a * log(prior$rate) - (a + n) * log(prior$rate + 1))
}

twin_log_lik <- function(x, mean) sum(ifelse(x > 0, x * log(mean), 0) - mean - lgamma(x + 1))

# Shares the counts in proportion to weight(k), an I by J matrix.
twin_share <- function(x, rank, weight) {
  weights <- lapply(seq_len(rank), weight)
  total <- Reduce(`+`, weights)
  shares <- lapply(weights, function(w) ifelse(x > 0, x * w / total, 0))
  list(
    n = do.call(cbind, lapply(shares, rowSums)), m = do.call(rbind, lapply(shares, colSums)),
    total = total
  )
}

twin_plain <- function(x, s, prior) {
  twin_share(x, ncol(s$n), function(k) {
    outer(prior$w + s$n[, k], prior$h[k] + s$m[k, ]) / sum(prior$w + s$n[, k])
  })
}

twin_collapsed <- function(x, s, prior) {
  first <- twin_plain(x, s, prior)$total
  twin_share(x, ncol(s$n), function(k) {
    total <- sum(prior$w + s$n[, k])
    own <- pmin(x, 1) * outer(prior$w + s$n[, k], prior$h[k] + s$m[k, ]) / total / first
    (prior$w + pmax(s$n[, k] - own, 0)) * (prior$h[k] + pmax(s$m[k, col(x)] - own, 0)) / total
  })
}

twin_vb <- function(x, s, prior) {
  n <- colSums(s$m)
  log_w <- sweep(digamma(prior$w + s$n), 2, digamma(colSums(prior$w + s$n)))
  log_v <- sweep(
    digamma(prior$h + s$m), 2,
    digamma(sum(prior$h) + n) - digamma(prior$shape + n) + log(prior$rate + 1)
  )
  out <- twin_share(x, ncol(s$n), function(k) exp(outer(log_w[, k], log_v[k, ], `+`)))
  out$objective <- twin_f(out, prior) + sum((x * log(out$total) - lgamma(x + 1))[x > 0]) -
    sum(out$n * log_w) - sum(out$m * log_v)
  out
}

twin_em <- function(x, s, prior) {
  out <- twin_share(x, ncol(s$n), function(k) outer(s$n[, k], s$m[k, ]) / sum(s$n[, k]))
  out$objective <- twin_log_lik(x, out$total)
  out
}

twin_start <- function(x, prior, seed) {
  rank <- length(prior$h)
  n <- twin_random_lines(nrow(x), rank, seed, 0)
  twin_plain(x, list(n = n, m = t(twin_random_lines(ncol(x), rank, seed, 1))), prior)
}

# The margins after `sweeps` sweeps with momentum, and the trace.
twin_fit <- function(x, now, prior, method, sweeps) {
  rule <- list(collapsed = twin_collapsed, vb = twin_vb, em = twin_em)[[method]]
  before <- now
  streak <- 0
  recorded <- NA_real_
  trace <- NULL
  for (sweep in seq_len(sweeps)) {
    momentum <- max(0, min(0.9, (streak - 3) / streak))
    ahead <- function(a, b) pmax(a + momentum * (a - b), a / 4)
    out <- rule(x, list(n = ahead(now$n, before$n), m = ahead(now$m, before$m)), prior)
    moved <- sum(abs(out$m - now$m)) / (2 * sum(x))
    discarded <- momentum > 0 && isTRUE(out$objective < recorded)
    streak <- if (discarded) 0 else streak + 1
    if (!discarded) {
      before <- now
      now <- out
      recorded <- c(out$objective, NA_real_)[1]
    }
    trace <- rbind(trace, data.frame(moved = moved, objective = recorded, discarded = discarded))
  }
  list(n = now$n, m = now$m, trace = trace)
}

expect_twin <- function(fit, twin, prior, tolerance = 2e-4) {
  by_weight <- order(colSums(twin$n), decreasing = TRUE)
  if (fit$method == "em") prior$w <- prior$h <- 0
  info <- sprintf("(%s, rank %d, sweep %d)", fit$method, ncol(fit$w), nrow(fit$trace))
  expect_close(fit$w, proportions(twin$n + prior$w, 2)[, by_weight], tolerance, info)
  expect_close(fit$h, proportions(twin$m + prior$h, 2)[by_weight, ], tolerance, info)
  expect_close(fit$trace$moved, twin$trace$moved, tolerance, info)
  testthat::expect_identical(fit$trace$discarded, twin$trace$discarded)
  testthat::expect_equal(fit$trace$objective, twin$trace$objective, tolerance = 1e-6)
}
