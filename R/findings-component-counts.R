#' Split the counts by component
#'
#' Which genes respond to a drug in T cells? How do two parties speak of one topic? Which signature
#' made this mutation? This gives each component its own part of the counts, so that it can be
#' compared between groups of samples. [component_effects()] asks instead how much of each component
#' there is.
#'
#' With `by`, every group learns its own version of each component, while its samples keep their
#' proportions. So a feature that rises in one component does not seem to rise in the others. That
#' takes samples whose proportions differ within each group: a group of one or two cannot show where
#' a change lies. Give the replicates, such as donors, as `by`, and hand a component's matrix to
#' edgeR or DESeq2. The values are not whole, so round them for DESeq2.
#'
#' Without `by`, each count is shared by the fit's `w` and `h`. A component's matrix divided by the
#' counts is then the chance that a token, such as a mutation, came from that component.
#'
#' @param fit A `bnmf_fit`, or a result of [attribute_counts()].
#' @param x The counts that were fitted. Features that were not fitted may be there too, and are
#'   shared as well.
#' @param by A label for each sample, in any form that `batch` takes in [bnmf()], or `NULL`.
#' @inheritParams common-arguments
#' @return A list with a sparse matrix for each component, of features by groups, or by samples
#'   without `by`. The matrices add up to the groups' counts, leaving out any `NA`.
#' @examples
#' fit <- bnmf(austen$counts, rank = 4, batch = austen$label, seed = 1)
#' parts <- component_counts(fit, austen$counts, by = austen$label)
#' round(parts$C1[c("letter", "ball", "father"), ])
#' @export
component_counts <- function(fit, x, by = NULL, ..., samples_in = c("columns", "rows"),
                             threads = NULL) {
  check_dots_empty(...)
  fit <- observation_model(fit)
  threads <- resolve_threads(threads)
  data <- fitted_counts(fit, x, samples_in, threads)
  group <- resolve_batch(by, x, data, "by")
  # The floors share a count that no component expects, and one of a sample with no other counts.
  data$sizes <- pmax(data$sizes, 1e-9)
  theta <- component_tokens(fit, data)
  w <- pmax(for_features(fit$w, data), 1e-100)
  more <- which(is.na(data$rows))
  if (length(more) > 0) {
    w[more, ] <- pmax(data$feature_totals[more] / sum(theta), 1e-100)
    pooled <- share_by_group(data, more, w, theta, factor(character(ncol(theta))), threads)
    w[more, ] <- pmax(mapply(\(n, all) as.vector(n) / (all + 1e-9), pooled, rowSums(theta)), 1e-100)
  }
  parts <- if (is.null(group)) {
    share_by_sample(data$x, w, theta)
  } else {
    share_by_group(data, seq_len(nrow(w)), w, theta, group, threads)
  }
  names <- list(
    rownames(data$x) %||% rownames(fit$w)[data$rows],
    levels(group) %||% colnames(data$x) %||% colnames(fit$h)
  )
  stats::setNames(lapply(parts, `dimnames<-`, names), component_labels(fit))
}

share_by_sample <- function(x, w, theta) {
  reserve_memory((12 * ncol(w) + 48) * non_zeros(x))
  x <- as_counts(x)
  i <- x@i + 1L
  j <- rep.int(seq_len(ncol(x)), diff(x@p))
  expected <- function(k) unname(w[, k])[i] * unname(theta[k, ])[j]
  ratio <- x@x / Reduce(\(total, k) total + expected(k), seq_len(ncol(w)), 0)
  lapply(seq_len(ncol(w)), \(k) with_values(x, ratio * expected(k)))
}

# For each component, the ascending `rows` by the groups. See src/markers/sharing.h.
share_by_group <- function(data, rows, w, theta, group, threads) {
  rank <- ncol(w)
  size <- rank * nlevels(group)
  reserve_memory(24 * rank * min(1 * nlevels(group) * length(rows), non_zeros(data$x)))
  counts <- with_source(data)
  pieces <- lapply(unname(split(rows, (1 * seq_along(rows) * size) %/% 2e7)), function(some) {
    shared <- native("share_by_group", list(
      data = counts, features = some - 1L, theta = theta, rank = rank, groups = nlevels(group),
      group = as.integer(group) - 1L, start = t(w[some, , drop = FALSE]),
      exposure = group_exposures(data, some, theta, group), threads = threads
    ))$shared
    dim(shared) <- c(rank, nlevels(group), length(some))
    lapply(seq_len(rank), \(k) as_counts(matrix(shared[k, , ], nlevels(group))))
  })
  lapply(seq_len(rank), function(k) {
    Matrix::t(bind_blocks(lapply(pieces, `[[`, k), c(nlevels(group), length(rows)), NULL))
  })
}

# Components by groups by features: theta times the feature's factor, summed over observed cells.
group_exposures <- function(data, rows, theta, group) {
  batch <- data$batches$of_sample %||% rep(1L, ncol(theta))
  factors <- matrix(1, length(rows), max(batch))
  if (!is.null(data[["batches"]])) {
    factors <- for_features(data$batches$factors, data, 1)[rows, , drop = FALSE]
  }
  rank <- nrow(theta)
  members <- methods::new(
    "dgCMatrix",
    i = by_column((as.integer(group) - 1L) * rank, rank) + seq_len(rank) - 1L,
    p = rank * 0:ncol(theta), x = c(theta), Dim = c(rank * nlevels(group), ncol(theta))
  )
  of_batch <- Matrix::fac2sparse(factor(batch, seq_len(ncol(factors))), drop.unused.levels = FALSE)
  exposures <- as.matrix(Matrix::tcrossprod(Matrix::tcrossprod(members, of_batch), factors))
  if (is.null(data$missing)) return(exposures)
  gaps <- take_columns(data$missing_by_feature, rows)
  gaps@x <- factors[cbind(rep(seq_along(rows), diff(gaps@p)), batch[gaps@i + 1])]
  pmax(exposures - as.matrix(members %*% gaps), 0)
}
