# The shares that component_effects() regresses, which no prior has shrunk.

# Samples by components: the weighted least squares of each sample's observed counts on the `w` of
# its batch. A count's variance is taken as its factor, times its mean weight, times 1 + phi. The
# factor then cancels from the sums, so one pass serves all batches.
unbiased_shares <- function(fit, counts, threads) {
  rank <- ncol(fit$w)
  reserve_memory(48 * rank * ncol(counts$x))
  weighted <- fit$w / pmax(rowMeans(fit$w) * (1 + feature_phi(fit)), .Machine$double.xmin)
  # What takes a sample's total and its weighted sums to its tokens. The fitted counts are to have
  # that total, as under Poisson they do anyway.
  solver <- function(w, norms, unseen, name = NULL) {
    w[unseen, ] <- 0
    solved <- solve_shares(crossprod(weighted, w), cbind(colSums(w) * norms, diag(rank)), name)
    totals <- drop(colSums(w) %*% solved)
    cbind(0, solved[, -1]) + outer(solved[, 1], c(1, -totals[-1]) / totals[1])
  }
  # All is linear, so the `sizes` divide the sums as they are made.
  sizes <- counts[["sizes"]]
  project <- function(w) {
    args <- list(w_by_feature = t(for_features(w, counts)), rank = rank, threads = threads)
    blocks <- map_blocks(counts$x, function(block, samples) {
      native("project", c(args, list(x = block, sizes = sizes[samples])))$lines
    })
    if (length(blocks) == 1) blocks[[1]] else do.call(rbind, blocks)
  }
  gaps <- counts$missing
  if (is.null(gaps) && is.null(counts[["batches"]])) {
    tokens <- project(tcrossprod(cbind(1, weighted), solver(fit$w, 1, counts$unseen)))
  } else {
    tokens <- sums <- project(weighted)
    solve_for <- function(samples, ...) {
      own <- cbind(counts$totals[samples] / (sizes[samples] %||% 1), sums[samples, , drop = FALSE])
      tokens[samples, ] <<- tcrossprod(own, solver(...))
    }
    map_batches(fit, counts, function(samples, w, norms) {
      solve_for(samples, w, norms, counts$unseen)
      for (j in samples[if (!is.null(gaps)) diff(gaps@p)[samples] > 0]) {
        if (counts$totals[j] == 0) next
        missing <- stats::na.omit(counts$rows[gaps@i[seq(gaps@p[j] + 1, gaps@p[j + 1])] + 1])
        solve_for(j, w, norms, c(counts$unseen, missing), colnames(counts$x)[j] %||% j)
      }
      NULL
    })
  }
  if (is.null(sizes)) tokens / pmax(rowSums(tokens), counts$totals) else tokens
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
