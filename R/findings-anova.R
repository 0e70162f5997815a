#' Test each term of the effects as a whole
#'
#' Does a topic change over time at all? Do the five sites differ? A spline or a factor has several
#' coefficients, and this tests them together, for each component.
#'
#' A term is tested after all the others, except the interactions that it is part of (a type II
#' test), so neither the order of the terms nor the reference level matters. The errors are those of
#' [component_effects()], with its replicates and series. Levels that have one replicate only are
#' left out. A term with about as many coefficients as there are replicates cannot be tested, and
#' has `NA`.
#'
#' @param object A result of [component_effects()].
#' @param ... Must be empty.
#' @return A data frame with a row for each `component` and `term`: the F `statistic`, its degrees
#'   of freedom `df` and `df_error`, `p`, and `q`, the false discovery rate over that term's
#'   components.
#' @references Pustejovsky and Tipton (2018). Small-sample methods for cluster-robust variance
#'   estimation and hypothesis testing in fixed effects models. Journal of Business and Economic
#'   Statistics 36, 672-683.
#' @examplesIf requireNamespace("estimatr", quietly = TRUE)
#' fit <- bnmf(austen$counts, rank = 6, batch = austen$label, seed = 1)
#' novel <- austen$label
#' progress <- ave(1:269, novel, FUN = function(at) seq_along(at) / length(at))
#' anova(component_effects(fit, austen$counts, ~ splines::ns(progress, 2), replicate = novel))
#' @importFrom stats anova
#' @export
anova.bnmf_effects <- function(object, ...) {
  check_dots_empty(...)
  tests <- attr(object, "tests")
  if (!is.data.frame(tests)) {
    abort("argument", "{.arg object} holds no joint tests. Run {.fn component_effects} again.")
  }
  tests[tests$component %in% object$component, ]
}

joint_tests <- function(design, basis, regression, components) {
  assign <- attr(design$matrix, "assign")
  labels <- c("(Intercept)", labels(attr(design$frame, "terms")))
  constant <- colSums(basis$q)
  has_constant <- sum(constant^2) > (1 - 1e-9) * nrow(basis$q)
  tests <- lapply(unique(assign[design$reported]), function(term) {
    variables <- design$involved[, match(term, assign)]
    containing <- colSums(design$involved[variables, , drop = FALSE]) == sum(variables)
    others <- cbind(basis$r[, !containing, drop = FALSE], if (has_constant && term > 0) constant)
    turned <- added_directions(others, basis$r[, assign == term, drop = FALSE])
    # Directions that rest on one replicate, by a tenth or more, have no error to speak of.
    if (ncol(turned) > 0) {
      resting <- eigen(crossprod(regression$alone %*% turned), symmetric = TRUE)
      turned <- turned %*% resting$vectors[, resting$values < 0.1, drop = FALSE]
    }
    tests <- wald_tests(regression, turned, is.null(design$time))
    data.frame(component = components, term = labels[term + 1], tests)
  })
  with_q(do.call(rbind, tests))
}

# An orthonormal basis of what the columns of `more` add to the span of `held`.
added_directions <- function(held, more) {
  decomposed <- qr(cbind(held, more))
  added <- which(decomposed$pivot[seq_len(decomposed$rank)] > ncol(held))
  qr.Q(decomposed)[, added, drop = FALSE]
}

# Where each element of the variance is estimated apart, the statistic follows Hotelling's law.
wald_tests <- function(regression, turned, hotelling) {
  count <- ncol(turned)
  tests <- data.frame(statistic = NA_real_, df = count, df_error = NA_real_, p = NA_real_)
  if (count == 0) return(tests)
  freedom <- regression$freedom(turned)
  spare <- freedom - hotelling * (count - 1)
  statistic <- vapply(seq_along(freedom), function(k) {
    estimate <- crossprod(turned, regression$coefficients[, k])
    variance <- crossprod(turned, regression$variances[[k]] %*% turned)
    if (spare[k] <= 0 || rcond(variance) < 1e-12) NA else sum(estimate * solve(variance, estimate))
  }, 0) * spare / freedom / count
  spare[is.na(statistic)] <- NA
  p <- stats::pf(statistic, count, spare, lower.tail = FALSE)
  data.frame(statistic = statistic, df = count, df_error = spare, p = p)
}

with_q <- function(tests) {
  tests$q <- stats::ave(tests$p, tests$term, FUN = function(p) stats::p.adjust(p, "BH"))
  tests
}
