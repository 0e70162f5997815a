#' Merge and name components
#'
#' A cell type or a theme is often spread over several components, so that its features mark none of
#' them. This makes them one, and gives components your own names, which every later table and plot
#' uses.
#'
#' Nothing is fitted again. The members' shares in `h` are added, and so are their priors and their
#' draws. Their columns of `w` are averaged by their tokens. The merged component stands where its
#' first member stood, and is `known` only if all of them were.
#'
#' The result is a coarser model, so its `log_lik` is `NA` and it has no `dispersion`, and
#' [predict()][predict.bnmf_fit] uses the averaged `w`. `bnmf(x, start = merged)` fits it again,
#' which may undo the merger.
#'
#' @param fit A `bnmf_fit`, or a result of [attribute_counts()].
#' @param groups A list of components, by name or position. Each entry becomes one component, with
#'   the entry's name, or else its members' names joined by `+`. An entry of one is only renamed.
#'   The other components stay as they are.
#' @return A fit of the same class.
#' @examples
#' fit <- bnmf(austen$counts, rank = 6, seed = 1)
#' merged <- merge_components(fit, list(first = "C1", rest = c("C4", "C5", "C6")))
#' summary(merged)
#' @export
merge_components <- function(fit, groups) {
  fit <- check_fit(fit)
  if (!is.null(fit[["draws"]])) check_draws(fit)
  into <- merged_places(fit, groups)
  merged <- fit
  add <- function(values) rowsum(values, into)
  for (field in intersect(c("h", "exposures", "neighbourhood"), names(fit))) {
    merged[[field]] <- add(fit[[field]])
  }
  merged$w <- merged_w(fit, into)
  merged$tokens <- add(fit$tokens)[, 1]
  merged$known <- sum(tapply(seq_along(into) <= sum(fit$known), into, all))
  merged$prior <- merged_prior(fit, into)
  for (field in intersect(c("stability", "support"), names(fit))) {
    merged[[field]] <- c(tapply(fit[[field]], into, \(own) if (length(own) == 1) own else NA_real_))
  }
  if (!is.null(fit[["allocation"]])) {
    merged$allocation <- lapply(split(fit$allocation, into), Reduce, f = `+`)
  }
  if (is_attribution(fit)) {
    merged <- with_merged_activities(merged, fit, into)
  } else if (!is.null(fit[["draws"]])) {
    merged$draws <- merged_draws(fit, into, merged$known)
    merged$diagnostics <- diagnose(merged$draws)
  }
  renamed <- function(names) as.character(into[match(names, component_labels(fit))])
  if (!is.null(fit[["copies"]])) {
    merged$copies <- stats::setNames(renamed(fit$copies), renamed(names(fit$copies)))
  }
  if (nlevels(into) < length(into)) {
    merged$log_lik <- NA_real_
    merged[c("dispersion", "log_joint", "supported", "copies")] <- NULL
    merged$choices <- fit[["choices"]][!fit[["choices"]]$what %in% c("rank", "h"), ]
  }
  merged
}

# A factor with the new component of each old one.
merged_places <- function(fit, groups) {
  listed <- !missing(groups) && (is.list(groups) || (is.atomic(groups) && !is.null(names(groups))))
  if (!listed || any(lengths(groups) == 0)) {
    abort(
      "argument", "{.arg groups} must be a list with some components in each entry, such as",
      '{.code list(`T cells` = c("C1", "C4"))}.'
    )
  }
  labels <- levels(component_labels(fit))
  members <- lapply(groups, resolve_index, labels, length(labels), "groups")
  all <- unlist(members)
  if (anyDuplicated(all)) {
    abort("argument", "{.arg groups} has {.val {labels[all[anyDuplicated(all)]]}} twice.")
  }
  rest <- setdiff(seq_along(labels), all)
  members <- c(members, rest)
  names <- names(members) %||% character(length(members))
  joined <- vapply(members, \(own) paste(labels[own], collapse = "+"), "")
  names <- ifelse(is.na(names) | !nzchar(names), joined, names)
  if (anyDuplicated(names)) {
    abort("argument", "Two components would be called {.val {names[anyDuplicated(names)]}}.")
  }
  # Known components stay in front of all that are learned.
  place <- vapply(members, \(own) c(sort(own[own > sum(fit$known)]), min(own))[1], 0)
  factor(rep(names, lengths(members))[order(unlist(members))], names[order(place)])
}

# Without batches, these weights keep each feature's expected total.
merged_w <- function(fit, into) {
  weights <- pmax(rowSums(mean_terms(fit)$tokens), 1e-100)
  if (is_attribution(fit) && !isTRUE(fit[["unadjusted"]])) {
    weights <- weights / colSums(fit$w * rowMeans(cbind(fit$adjustment)))
  }
  weights <- weights / stats::ave(weights, into, FUN = sum)
  t(rowsum(t(fit$w) * weights, into))
}

merged_prior <- function(fit, into) {
  prior <- fit$prior
  if (length(prior$h) > 1 || nlevels(into) < length(into)) {
    prior$h <- c(rowsum(rep_len(prior$h, length(into)), into))
  }
  if (!is.null(prior[["keywords"]])) {
    own <- into[sum(fit$known) + seq_along(prior$keywords)]
    joined <- split(unname(prior$keywords), own, drop = TRUE)
    prior$keywords <- lapply(joined, \(words) unique(unlist(words)))
  }
  prior
}

merged_draws <- function(fit, into, known) {
  draws <- fit$draws
  draws$h <- array(rowsum(matrix(draws$h, length(into)), into), c(nlevels(into), dim(draws$h)[-1]))
  learned <- seq_len(nlevels(into)) > known
  w <- vapply(seq_along(draws$paired), function(d) {
    c(merged_w(one_draw(fit, d), into)[, learned])
  }, double(nrow(fit$w) * sum(learned)))
  if (any(learned)) draws$w <- array(w, c(nrow(fit$w), sum(learned), length(draws$paired)))
  draws
}

# An attribution has each member present by its own chance, with a log-normal activity. The merged
# component is present if any is, and its activity has the first two moments of their sum.
with_merged_activities <- function(merged, fit, into) {
  adding <- Matrix::kronecker(Matrix::Diagonal(ncol(fit$h)), Matrix::fac2sparse(into))
  merged$draws$h <- as_counts(adding %*% fit$draws$h)
  merged$diagnostics <- data.frame(
    rhat = unname(c(tapply(fit$diagnostics$rhat, into, max))),
    ess = unname(c(tapply(fit$diagnostics$ess, into, min)))
  )
  chance <- pmin(pmax(fit$prevalence, 1e-12), 1 - 1e-12)
  first <- chance * exp(fit$meanlog + fit$sdlog^2 / 2)
  second <- chance * exp(2 * (fit$meanlog + fit$sdlog^2))
  prevalence <- -expm1(rowsum(log1p(-chance), into))
  mean <- rowsum(first, into) / prevalence
  spread <- log((rowsum(second - first^2, into) + rowsum(first, into)^2) / prevalence / mean^2)
  joint <- list(
    prevalence = prevalence * (rowsum(fit$prevalence, into) > 0),
    meanlog = log(mean) - spread / 2, sdlog = sqrt(pmax(spread, 1e-12)),
    probability = replace(merged$h, TRUE, sparse_presence(merged$draws$h, 0))
  )
  alone <- which(tabulate(into) == 1)
  for (field in names(joint)) {
    merged[[field]] <- joint[[field]]
    merged[[field]][alone, ] <- fit[[field]][match(alone, as.integer(into)), ]
  }
  merged
}
