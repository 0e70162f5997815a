# Least squares with robust or clustered errors, which estimatr supplies. The design is made
# orthonormal, as q with x = q r, so that a row's leverage is its sum of squares. Columns that
# follow from the others have no column in q.

orthonormal <- function(matrix) {
  # The rows' names would be spelled out, which takes longer than all the rest.
  rownames(matrix) <- NULL
  decomposed <- qr(matrix)
  kept <- seq_len(decomposed$rank)
  list(
    q = qr.Q(decomposed)[, kept, drop = FALSE], kept = decomposed$pivot[kept],
    r = qr.R(decomposed)[kept, order(decomposed$pivot), drop = FALSE]
  )
}

# Rows of contrasts of the coefficients, as columns of contrasts in terms of q.
turn_contrasts <- function(basis, contrasts) {
  kept <- basis$kept
  backsolve(basis$r[, kept, drop = FALSE], t(contrasts[, kept, drop = FALSE]), transpose = TRUE)
}

# Whether the design has no answer for each contrast.
is_aliased <- function(basis, contrasts) {
  scale <- pmax(sqrt(colSums(basis$r^2)), 1e-12)
  lost <- (crossprod(basis$r, turn_contrasts(basis, contrasts)) - t(contrasts)) / scale
  colSums(abs(lost)) > 1e-6 * colSums(abs(t(contrasts)) / scale)
}

# Regresses each column of y on q. Gives the `coefficients`, their `variances`, the directions that
# rest on one replicate `alone`, and the degrees of `freedom` of contrasts that are tested together.
regress <- function(design, q, y) {
  if (!is.null(design$time)) return(series_regression(design, q, y))
  rows <- replicate_rows(q, unname(y), design$replicate)
  variances <- lapply(seq_len(ncol(y)), function(k) {
    estimatr::lm_robust(
      y ~ 0 + q, list(y = rows$y[, k], q = rows$q),
      clusters = rows$replicate, ci = FALSE
    )$vcov
  })
  list(
    coefficients = crossprod(q, y), variances = variances, alone = rows_alone(rows),
    freedom = function(turned) rep(robust_freedom(turned, rows), ncol(y))
  )
}

# CR2 needs a square matrix as wide as a replicate, and a donor can have 100,000 cells. Turning a
# replicate's rows to its singular vectors changes no result, and leaves no more rows than columns.
replicate_rows <- function(q, y, replicate) {
  rows <- list(q = q, y = y)
  if (!is.null(replicate)) {
    members <- split(seq_along(replicate), replicate)
    turns <- lapply(members, function(own) {
      turn <- svd(q[own, , drop = FALSE], nv = 0)
      turn$u[, seq_len(max(1, sum(turn$d > 1e-7 * turn$d[1]))), drop = FALSE]
    })
    replicate <- rep(seq_along(turns), vapply(turns, ncol, 0L))
    slots <- list(
      i = unlist(members[replicate], use.names = FALSE) - 1L,
      p = c(0L, cumsum(lengths(members, FALSE)[replicate])), x = unlist(turns, use.names = FALSE)
    )
    turn <- Matrix::t(as_simulated(slots, c(nrow(q), length(replicate)), list(NULL, NULL)))
    turned <- \(values) unname(as.matrix(turn %*% values))
    rows <- list(q = turned(q), y = turned(y), replicate = replicate)
  }
  leverage <- rowSums(rows$q^2)
  # A row with a leverage of one has no residual, and so says nothing about the error.
  c(rows, list(inflation = ifelse(leverage < 1 - 1e-8, 1 / sqrt(abs(1 - leverage)), 0)))
}

rows_alone <- function(rows) rows$q[rows$inflation == 0, , drop = FALSE]

# Whether each contrast could not be estimated without one of the replicates.
rests_on_one <- function(alone, turned) colSums((alone %*% turned)^2) > 1e-10 * colSums(turned^2)

# The degrees of freedom of the Wishart law whose total variance is that of the contrasts' estimated
# variance (Pustejovsky and Tipton, 2018); for one contrast, Bell and McCaffrey's. The variance of
# element s, t is tr(P[s, t]^2) + tr(P[s, s] P[t, t]), with P[s, t] = diag(own) - S[s] S[t]'.
# Libraries build P, which is replicates by replicates.
robust_freedom <- function(turned, rows) {
  count <- ncol(turned)
  weights <- (rows$q %*% qr.Q(qr(turned))) * rows$inflation
  by_replicate <- \(values) if (is.null(rows$replicate)) values else rowsum(values, rows$replicate)
  # Among thousands of replicates, the terms between two of them are slow and add next to nothing.
  size <- count * ncol(rows$q)
  if (is.null(rows$replicate) && nrow(weights) * size^2 > 1e9) {
    return(count * (count + 1) / (2 * sum((rowSums(weights^2) * (1 - rowSums(rows$q^2)))^2)))
  }
  shared <- lapply(seq_len(count), \(s) by_replicate(rows$q * weights[, s]))
  pairs <- which(upper.tri(diag(count), TRUE), arr.ind = TRUE)
  squares <- by_replicate(weights^2)
  lost <- vapply(shared, \(one) rowSums(one^2), squares[, 1])
  variances <- apply(pairs, 1, function(pair) {
    own <- by_replicate(weights[, pair[1]] * weights[, pair[2]])
    cross <- crossprod(shared[[pair[1]]], shared[[pair[2]]])
    sum(own^2 - 2 * own * rowSums(shared[[pair[1]]] * shared[[pair[2]]])) + sum(cross * t(cross)) +
      sum(squares[, pair[1]] * squares[, pair[2]]) - sum(squares[, pair] * lost[, rev(pair)]) +
      sum(cross^2)
  })
  count * (count + 1) / sum(variances * (2 - (pairs[, 1] == pairs[, 2])))
}

# A row for each contrast and column of y, with the latter running faster.
contrast_errors <- function(regression, turned) {
  variances <- lapply(regression$variances, function(v) colSums(turned * (v %*% turned)))
  list(
    estimate = c(crossprod(regression$coefficients, turned)),
    se = sqrt(pmax(c(do.call(rbind, variances)), 0))
  )
}

contrast_freedom <- function(regression, turned) {
  c(apply(turned, 2, function(one) regression$freedom(cbind(one))))
}

test_contrasts <- function(regression, turned, level) {
  found <- as.data.frame(contrast_errors(regression, turned))
  freedom <- contrast_freedom(regression, turned)
  reach <- stats::qt((1 + level) / 2, freedom) * found$se
  cbind(
    found,
    lower = found$estimate - reach, upper = found$estimate + reach,
    p = 2 * stats::pt(-abs(found$estimate) / pmax(found$se, 1e-12), freedom)
  )
}
