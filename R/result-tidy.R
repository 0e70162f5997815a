#' @importFrom generics tidy
#' @export
generics::tidy

#' @importFrom generics glance
#' @export
generics::glance

#' @importFrom generics augment
#' @export
generics::augment

#' A fit as data frames
#'
#' A fit's estimates, summary or expected counts, for your own tables and plots. Features and
#' samples without names are numbered, as text.
#'
#' @param x A `bnmf_fit`.
#' @param matrix Which field of the fit to give.
#' @param data The fitted counts, or others of the same samples, in any class that [as_counts()]
#'   takes.
#' @inheritParams common-arguments
#' @return
#' * `tidy()`: a row for each element of `w`, with its `component` (a factor), `feature` and
#'   `weight`; or of `h`, with its `component`, `sample` and `proportion`; of `phi`, with its
#'   `feature`; or of `batch_effects`, with its `batch`, `feature` and `effect`.
#' * `glance()`: one row, with `rank`, `method`, `features`, `samples`, `tokens`, `log_lik`,
#'   `sweeps`, `converged`, `device`, `family` and the number of `batches`.
#' * `augment()`: a row for each count in `data` that is not zero, with its `feature`, `sample` and
#'   `count`, the expected count `.fitted`, their difference `.resid`, the `.component` that
#'   explains most of it, and that component's `.share`. For zeros too, see [residuals.bnmf_fit()].
#' @examples
#' fit <- bnmf(austen$counts, rank = 6, seed = 1)
#' head(tidy(fit, "h"))
#' glance(fit)
#' head(augment(fit, austen$counts))
#' @method tidy bnmf_fit
#' @export
tidy.bnmf_fit <- function(x, matrix = c("w", "h", "phi", "batch_effects"), ...) {
  check_dots_empty(...)
  check_fit(x, "x")
  matrix <- check_choice(matrix)
  if (is.null(x[[matrix]])) abort("argument", "This fit has no {.field {matrix}}.")
  reserve_memory(28 * length(x[[matrix]]))
  if (matrix == "phi") return(list2DF(list(feature = feature_labels(x), phi = unname(x$phi))))
  if (matrix == "batch_effects") {
    return(list2DF(list(
      batch = rep(factor(levels(x$batch), levels(x$batch)), each = nrow(x$w)),
      feature = rep(feature_labels(x), nlevels(x$batch)), effect = c(x$batch_effects)
    )))
  }
  components <- component_labels(x)
  if (matrix == "w") {
    return(list2DF(list(
      component = rep(components, each = nrow(x$w)),
      feature = rep(feature_labels(x), length(components)), weight = c(x$w)
    )))
  }
  list2DF(list(
    component = rep(components, ncol(x$h)),
    sample = rep(sample_labels(x), each = length(components)), proportion = c(x$h)
  ))
}

#' @rdname tidy.bnmf_fit
#' @method glance bnmf_fit
#' @export
glance.bnmf_fit <- function(x, ...) {
  check_dots_empty(...)
  x <- check_fit(x, "x")
  data.frame(
    rank = ncol(x$w), method = x$method, features = nrow(x$w), samples = ncol(x$h),
    tokens = sum(x$totals), log_lik = x$log_lik,
    sweeps = nrow(x$trace), converged = x$converged, device = x$device, family = family_of(x),
    batches = nlevels(x[["batch"]])
  )
}

#' @rdname tidy.bnmf_fit
#' @method augment bnmf_fit
#' @export
augment.bnmf_fit <- function(x, data, ..., samples_in = c("columns", "rows")) {
  check_dots_empty(...)
  x <- observation_model(x, "x")
  counts <- observed_counts(data, samples_in, "data")
  reserve_memory(120 * length(counts@x))
  i <- match_fitted(x, counts, "data")[counts@i + 1L]
  j <- rep(seq_len(ncol(counts)), diff(counts@p))
  terms <- mean_terms(x, size = 1)
  total <- largest <- double(length(i))
  component <- rep(1L, length(i))
  for (k in seq_len(ncol(x$w))) {
    part <- unname(x$w[, k])[i] * unname(terms$tokens[k, ])[j]
    total <- total + part
    larger <- which(part > largest)
    largest[larger] <- part[larger]
    component[larger] <- k
  }
  component[total == 0] <- NA
  expected <- total * unname(x$size)[j]
  if (!is.null(terms$factors)) expected <- expected * terms$factors[cbind(i, terms$batch[j])]
  list2DF(list(
    feature = feature_labels(x)[i], sample = sample_labels(x)[j], count = counts@x,
    .fitted = expected, .resid = counts@x - expected, .component = component_labels(x)[component],
    .share = largest / total
  ))
}
