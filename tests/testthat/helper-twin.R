# The point fits in plain R: dense, in double, and straight from the formulas. Margins are
# list(n, m), and a prior is list(w, h, shape, rate) with full-length vectors.

twin_prior <- function(x, rank, w = 0.1, h = 0.25, shape = 1,
                       rate = shape / mean(colSums(x, na.rm = TRUE))) {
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

twin_log_lik <- function(x, mean) {
  sum((ifelse(x > 0, x * log(mean), 0) - mean - lgamma(x + 1))[!is.na(x)])
}

# Shares the counts in proportion to weight(k), an I by J matrix. A missing cell gets expected(k).
twin_share <- function(x, rank, weight, expected = weight) {
  weights <- lapply(seq_len(rank), weight)
  total <- Reduce(`+`, weights)
  shares <- lapply(seq_len(rank), function(k) {
    share <- ifelse(x > 0, x * weights[[k]] / total, 0)
    if (anyNA(x)) ifelse(is.na(x), expected(k), share) else share
  })
  list(
    n = do.call(cbind, lapply(shares, rowSums)), m = do.call(rbind, lapply(shares, colSums)),
    total = total
  )
}

# `prior$known`, if there, holds the first columns of W.
twin_known <- function(prior) seq_len(if (is.null(prior$known)) 0 else ncol(prior$known))
with_fixed <- function(w, prior, f = identity) {
  if (!is.null(prior$known)) w[, twin_known(prior)] <- f(prior$known)
  w
}

# The function that gives component k's W H L, at the posterior means.
twin_means <- function(s, prior) {
  w <- with_fixed(proportions(prior$w + s$n, 2), prior)
  h <- proportions(prior$h + s$m, 2)
  function(k) outer(w[, k], h[k, ] * (prior$shape + colSums(s$m)) / (prior$rate + 1))
}

twin_plain <- function(x, s, prior) twin_share(x, ncol(s$n), twin_means(s, prior))

twin_collapsed <- function(x, s, prior) {
  means <- twin_means(s, prior)
  first <- twin_plain(x, s, prior)$total
  twin_share(x, ncol(s$n), expected = means, function(k) {
    own <- pmin(x, 1) * means(k) / first
    w <- (prior$w + pmax(s$n[, k] - own, 0)) / sum(prior$w + s$n[, k])
    if (k %in% twin_known(prior)) w <- prior$known[, k]
    w * (prior$h[k] + pmax(s$m[k, col(x)] - own, 0))
  })
}

twin_vb <- function(x, s, prior) {
  n <- colSums(s$m)
  log_w <- sweep(digamma(prior$w + s$n), 2, digamma(colSums(prior$w + s$n)))
  log_w <- with_fixed(log_w, prior, log)
  log_v <- sweep(
    digamma(prior$h + s$m), 2,
    digamma(sum(prior$h) + n) - digamma(prior$shape + n) + log(prior$rate + 1)
  )
  out <- twin_share(x, ncol(s$n), function(k) exp(outer(log_w[, k], log_v[k, ], `+`)))
  learned <- with_fixed(out$n, prior, function(known) 0)
  out$objective <- twin_f(list(n = learned, m = out$m), prior) + sum(out$total[is.na(x)]) +
    sum((x * log(out$total) - lgamma(x + 1))[which(x > 0)]) -
    sum(learned * log_w) - sum(out$m * log_v)
  out
}

twin_em <- function(x, s, prior) {
  w <- with_fixed(proportions(s$n, 2), prior)
  out <- twin_share(x, ncol(s$n), function(k) outer(w[, k], s$m[k, ]))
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
    moved <- sum(abs(out$m - now$m)) / (2 * sum(out$m))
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

# The same for the sweeps after the default start, which begin with a streak of 10.
twin_bold_fit <- function(x, now, prior, sweeps) {
  before <- read <- now
  moved <- numeric(sweeps)
  for (sweep in seq_len(sweeps)) {
    momentum <- if (sweep > 1) min(0.9, 1 - 3 / (9 + sweep)) else 0
    ahead <- function(side, added) {
      weight <- now[[side]] + added
      earlier <- (before[[side]] + read[[side]]) / 2 + added
      log_ratio <- pmin(pmax(4 * momentum * (weight - earlier) / (weight + earlier), -1), 1)
      pmax(weight * (2 + log_ratio) / (2 - log_ratio) - added, now[[side]] / 4)
    }
    read <- list(n = ahead("n", prior$w), m = ahead("m", prior$h))
    before <- now
    now <- twin_collapsed(x, read, prior)
    moved[sweep] <- sum(abs(now$m - before$m)) / (2 * sum(now$m))
  }
  list(n = now$n, m = now$m, trace = data.frame(moved, objective = NA_real_, discarded = FALSE))
}

expect_twin <- function(fit, twin, prior, tolerance = 2e-4) {
  by_weight <- order(-replace(colSums(twin$n), twin_known(prior), Inf))
  if (fit$method == "em") prior$w <- prior$h <- 0
  info <- sprintf("(%s, rank %d, sweep %d)", fit$method, ncol(fit$w), nrow(fit$trace))
  expect_close(
    fit$w, with_fixed(proportions(twin$n + prior$w, 2), prior)[, by_weight], tolerance, info
  )
  expect_close(fit$h, proportions(twin$m + prior$h, 2)[by_weight, ], tolerance, info)
  expect_close(fit$trace$moved, twin$trace$moved, tolerance, info)
  testthat::expect_identical(fit$trace$discarded, twin$trace$discarded)
  testthat::expect_equal(fit$trace$objective, twin$trace$objective, tolerance = 1e-6)
}
