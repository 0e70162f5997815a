#' The log probability of an allocation
#'
#' Scores an *allocation*: a split of every count among the components, as [bld()] makes. Higher is
#' better. The score is log p(S), with the components, the proportions and the sizes integrated out.
#'
#' @param s An array of features by samples by components, or a list with a matrix for each
#'   component, such as the `allocation` from [bld()]. Fractions are allowed.
#' @inheritParams bnmf
#' @return One number.
#' @examples
#' fit <- bld(austen$counts[, 1:20], rank = 2, seed = 1)
#' c(fit$log_joint, log_joint(fit$allocation, fit$prior))
#' @export
log_joint <- function(s, prior = bnmf_prior()) {
  parts <- allocation_parts(s, resolve_threads(NULL), "s")
  gather <- function(field) do.call(rbind, lapply(parts, `[[`, field))
  prior <- resolve_prior(prior, dim(parts[[1]]$x), length(parts), sum(gather("tokens")))
  margin_terms(gather("feature_totals"), gather("sample_totals"), prior) -
    sum(gather("log_factorials"))
}

# F(N, M), from margins with the components in rows.
margin_terms <- function(by_feature, by_sample, prior) {
  args <- list(
    by_feature = by_feature, by_sample = by_sample, rank = nrow(by_sample), prior = prior
  )
  native("margin_terms", args)$value
}

# Each component's matrix, checked as counts.
allocation_parts <- function(s, threads, arg) {
  if (missing(s)) s <- NULL
  if (is.array(s) && length(dim(s)) == 3) s <- asplit(s, 3)
  if (!is.list(s) || is.data.frame(s) || length(s) == 0 || inherits(s, "bnmf_fit")) {
    abort(
      "counts",
      "{.arg {arg}} must be an array with three dimensions or a list of matrices, such as",
      "the {.field allocation} from {.fn bld}, not {describe(s)}."
    )
  }
  parts <- lapply(seq_along(s), function(k) {
    name <- sprintf("%s[[%d]]", arg, k)
    suppressMessages(prepare_counts(s[[k]], "columns", threads, "allow", name))
  })
  if (length(unique(lapply(parts, function(part) dim(part$x)))) > 1) {
    abort("counts", "The matrices in {.arg {arg}} must all have the same size.")
  }
  parts
}
