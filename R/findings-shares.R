# The shares that component_effects() regresses, which no prior has shrunk.

# Samples by components: the weighted least squares of each sample's observed counts on the `w` of
# its batch. A count's variance is taken as its factor, times its mean weight, times 1 + phi. The
# factor then cancels from the sums, so one pass serves all batches.
unbiased_shares <- function(fit, counts) {
  reserve_memory(48 * length(fit$h))
  w <- fit$w[counts$rows, , drop = FALSE]
  variance <- rowMeans(w) * (1 + (fit[["phi"]][counts$rows] %||% 0))
  weighted <- w / pmax(variance, .Machine$double.xmin)
  sums <- do.call(cbind, map_blocks(counts$x, function(block, samples) {
    as.matrix(Matrix::crossprod(weighted, block))
  }))
  tokens_of <- function(samples, seen, name = NULL) {
    batch <- counts$batch[samples[1]]
    own <- w[seen, , drop = FALSE] * counts$factors[counts$rows[seen], batch]
    gram <- crossprod(weighted[seen, , drop = FALSE], own)
    solved <- solve_shares(gram, cbind(colSums(own), sums[, samples, drop = FALSE]), name)
    # The constraint that the fitted counts have the sample's total. Under Poisson they already do.
    totals <- drop(colSums(own) %*% solved)
    short <- (counts$sample_totals[samples] - totals[-1]) / totals[1]
    (solved[, -1, drop = FALSE] + outer(solved[, 1], short)) * counts$norms[, batch]
  }
  tokens <- sums
  for (samples in split(seq_len(ncol(sums)), counts$batch)) {
    tokens[, samples] <- tokens_of(samples, seq_len(nrow(w)))
  }
  gaps <- counts$missing
  for (j in if (!is.null(gaps)) which(diff(gaps@p) > 0 & counts$sizes > 0)) {
    seen <- -(gaps@i[seq(gaps@p[j] + 1, gaps@p[j + 1])] + 1)
    tokens[, j] <- tokens_of(j, seen, sample_labels(fit)[j])
  }
  t(tokens) / counts$sizes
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
