#' Compare components with a catalogue
#'
#' Finds the entry of a catalogue that is most like each component of a fit, and the most similar
#' mixture of a few entries. A component with a low `cosine` but a high `mixture_cosine` is likely
#' to be known processes that occur together; one with both low may be new.
#'
#' Mixtures are fitted by non-negative least squares. Every pair of entries is tried, and a third
#' entry is tried with each of the 50 best pairs. An entry is added only if it raises the cosine by
#' 0.005. A partial catalogue, from [label_profiles()], is compared on its own features.
#'
#' @param fit A `bnmf_fit`, or components in any form that `catalogue` may have, such as a matrix.
#' @inheritParams attribute_counts
#' @return A data frame with a row for each `component`: the name of its `match` and their `cosine`;
#'   the `mixture` of up to three entries as text, such as `"62% SBS2 + 38% SBS13"`, and its
#'   `mixture_cosine`.
#' @examples
#' fit <- bnmf(austen$counts, rank = 5, seed = 1)
#' match_components(fit, label_profiles(austen$counts, austen$label))
#' @export
match_components <- function(fit, catalogue) {
  if (missing(fit) || inherits(fit, "bnmf_fit")) {
    w <- check_fit(fit)$w
    components <- component_labels(fit)
  } else {
    given <- as_catalogue(fit, "fit")
    w <- given$w
    rownames(w) <- Find(Negate(anyDuplicated), given$labels)
    components <- factor(colnames(w), colnames(w))
  }
  catalogue <- as_catalogue(catalogue, "catalogue")
  aligned <- align_catalogue(catalogue, rownames(w), nrow(w), "catalogue", "fit")
  rows <- aligned$listed | !aligned$partial
  data.frame(
    component = components,
    closest_mixtures(w[rows, , drop = FALSE], aligned$w[rows, , drop = FALSE])
  )
}

closest_mixtures <- function(w, entries) {
  lengths <- sqrt(colSums(entries^2))
  gram <- crossprod(entries) / outer(lengths, lengths)
  cosines <- crossprod(entries, w) / outer(lengths, pmax(sqrt(colSums(w^2)), 1e-300))
  mixtures <- lapply(seq_len(ncol(w)), function(k) best_mixture(gram, cosines[, k]))
  best <- max.col(t(cosines), ties.method = "first")
  data.frame(
    match = colnames(entries)[best],
    cosine = pmin(cosines[cbind(best, seq_along(best))], 1),
    mixture = vapply(mixtures, describe_mixture, "", lengths),
    mixture_cosine = pmin(vapply(mixtures, `[[`, 0, "cosine"), 1)
  )
}

# The `entries`, `weights` and `cosine` of a mixture, from the entries' cosines with each other and
# with the target.
best_mixture <- function(gram, cosines) {
  best <- list(entries = which.max(cosines), weights = 1, cosine = max(cosines))
  sets <- as.list(seq_along(cosines))
  for (size in 2:3) {
    grown <- Filter(Negate(is.null), lapply(sets, grow_mixture, gram, cosines))
    if (length(grown) == 0) break
    grown <- grown[order(vapply(grown, `[[`, 0, "cosine"), decreasing = TRUE)]
    if (grown[[1]]$cosine >= best$cosine + 0.005 * (size - length(best$entries))) best <- grown[[1]]
    sets <- utils::head(unique(lapply(grown, function(mixture) sort(mixture$entries))), 50)
  }
  best
}

# The best mixture of a set and one more entry, among those whose weights are all positive.
grow_mixture <- function(set, gram, cosines) {
  inverse <- solve(gram[set, set, drop = FALSE])
  own <- drop(inverse %*% cosines[set])
  explained <- inverse %*% gram[set, , drop = FALSE]
  left <- 1 - colSums(explained * gram[set, , drop = FALSE])
  added <- (cosines - drop(own %*% gram[set, , drop = FALSE])) / left
  weights <- rbind(own - explained * by_column(added, length(set)), added)
  usable <- which(left > 1e-8 & colSums(weights <= 0) == 0)
  if (length(usable) == 0) return(NULL)
  gain <- added^2 * left
  entry <- usable[which.max(gain[usable])]
  list(
    entries = unname(c(set, entry)), weights = weights[, entry],
    cosine = sqrt(sum(own * cosines[set]) + gain[[entry]])
  )
}

describe_mixture <- function(mixture, lengths) {
  shares <- proportions(mixture$weights / lengths[mixture$entries])
  parts <- sprintf("%.0f%% %s", 100 * shares, names(lengths)[mixture$entries])
  paste(parts[order(shares, decreasing = TRUE)], collapse = " + ")
}
