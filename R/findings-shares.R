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
  maps <- map_batches(fit, counts, \(samples, w, norms) solver(w, norms, counts$unseen))
  # A sample with missing cells keeps its sums, for a solver of its own.
  gaps <- counts$missing
  gappy <- if (!is.null(gaps)) which(diff(gaps@p) > 0 & counts$totals > 0)
  batch <- counts$batches$of_sample %||% rep(1L, ncol(counts$x))
  map <- replace(cumsum(tabulate(batch) > 0)[batch], gappy, 0L)
  args <- list(
    w_by_feature = t(for_features(weighted, counts)), rank = rank, count = length(maps) + 1,
    maps = c(cbind(0, diag(rank)), unlist(maps, use.names = FALSE)), threads = threads
  )
  blocks <- map_blocks(counts$x, function(block, at) {
    native("project", c(args, list(x = block, map = map[at], totals = counts$totals[at])))$lines
  })
  tokens <- if (length(blocks) == 1) blocks[[1]] else do.call(rbind, blocks)
  if (length(gappy) > 0) map_batches(fit, counts, function(samples, w, norms) {
    for (j in intersect(samples, gappy)) {
      missing <- stats::na.omit(counts$rows[gaps@i[seq(gaps@p[j] + 1, gaps@p[j + 1])] + 1])
      own <- solver(w, norms, c(counts$unseen, missing), colnames(counts$x)[j] %||% j)
      tokens[j, ] <<- own %*% c(counts$totals[j], tokens[j, ])
    }
  })
  tokens / (counts[["sizes"]] %||% pmax(rowSums(tokens), counts$totals))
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
