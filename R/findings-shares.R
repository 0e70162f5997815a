# The shares that component_effects() regresses, which no prior has shrunk.

# Samples by components: the weighted least squares of each sample's observed counts on the `w` of
# its batch. A count's variance is taken as its factor, times its mean weight, times 1 + phi. The
# factor then cancels from the sums, so one pass serves all batches.
unbiased_shares <- function(fit, counts) {
  reserve_memory(48 * ncol(fit$w) * ncol(counts$x))
  weighted <- fit$w / pmax(rowMeans(fit$w) * (1 + feature_phi(fit)), .Machine$double.xmin)
  of_features <- for_features(weighted, counts)
  tokens <- do.call(cbind, map_blocks(counts$x, function(block, samples) {
    as.matrix(Matrix::crossprod(of_features, block))
  }))
  sums <- tokens
  solve_for <- function(samples, w, norms, unseen, name = NULL) {
    w[unseen, ] <- 0
    solved <- solve_shares(crossprod(weighted, w), cbind(colSums(w) * norms, sums[, samples]), name)
    # The constraint that the fitted counts have the sample's total. Under Poisson they already do.
    totals <- drop(colSums(w) %*% solved)
    short <- (counts$totals[samples] - totals[-1]) / totals[1]
    tokens[, samples] <<- solved[, -1, drop = FALSE] + outer(solved[, 1], short)
  }
  gaps <- counts$missing
  map_batches(fit, counts, function(samples, w, norms) {
    solve_for(samples, w, norms, counts$unseen)
    for (j in if (!is.null(gaps)) samples[diff(gaps@p)[samples] > 0 & counts$totals[samples] > 0]) {
      missing <- stats::na.omit(counts$rows[gaps@i[seq(gaps@p[j] + 1, gaps@p[j + 1])] + 1])
      solve_for(j, w, norms, c(counts$unseen, missing), colnames(counts$x)[j] %||% j)
    }
  })
  t(tokens) / (counts[["sizes"]] %||% pmax(colSums(tokens), counts$totals))
}

solve_shares <- function(gram, sums, sample = NULL) {
  if (rcond(gram) < 1e-10) {
    abort(
      "fit", "The components cannot be told apart: one is a mixture of the others",
      if (is.null(sample)) "in {.field w}." else "in the observed cells of sample {.val {sample}}.",
      if (is.null(sample)) "Fit a lower rank." else "Leave that sample out, or fit a lower rank."
    )
  }
  solve(gram, sums)
}
