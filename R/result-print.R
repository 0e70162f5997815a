fit_fields <- function(fit) {
  count <- function(n, unit) paste0(big_number(n), " ", unit, if (n != 1) "s")
  runs <- length(fit$scores)
  fields <- list(
    counts = paste0(
      count(nrow(fit$w), "feature"), " by ", count(ncol(fit$h), "sample"), ", ",
      count(round(sum(fit$totals), 2), "token")
    ),
    rank = paste0(ncol(fit$w), if (fit$known > 0) sprintf(" (%d known)", fit$known)),
    method = paste0(fit$method, if (runs > 1) paste(", best of", count(runs, "run"))),
    consensus = sprintf("%s runs at rank %s", fit[["consensus"]]$runs, fit[["consensus"]]$rank),
    family = describe_family(fit),
    batches = if (!is.null(fit[["batch"]])) nlevels(fit$batch),
    device = fit$device,
    sweeps = paste0(
      big_number(nrow(fit$trace)),
      c(", not converged", ", converged", "")[match(fit$converged[1], c(FALSE, TRUE), 3)]
    ),
    "log p(S)" = if (!is.null(fit$log_joint)) big_number(fit$log_joint),
    dispersion = if (!is.null(fit$dispersion)) describe_dispersion(fit)
  )
  fields$neighbours <- if (!is.null(fit[["neighbours"]])) {
    paste("strength", spell_value(fit$prior$strength))
  }
  fields$supported <- if (!is.null(fit[["supported"]])) {
    paste0(fit$supported, if (length(fit[["copies"]]) > 0) "; the others are copies")
  }
  with_choices(fields[lengths(fields) > 0], fit[["choices"]])
}

# Each choice follows the counts, with its reason, in the place of its plain field.
with_choices <- function(fields, choices) {
  if (NROW(choices) == 0) return(fields)
  names <- sub("strength", "neighbours", sub("^([wh])$", "prior \\1", choices$what))
  shown <- mapply(\(name, value) fields[[name]] %||% value, names, choices$value)
  fields[names] <- sprintf("%s (chosen: %s)", shown, choices$reason)
  fields[union(intersect(c("counts", "rank", "family", names), names(fields)), names(fields))]
}

#' @export
print.bnmf_fit <- function(x, ...) {
  print_fields("<bnmf_fit>", fit_fields(check_fit(x, "x")))
  invisible(x)
}

#' Summarise a fit
#'
#' How the fit was made, and a row for each component: how large it is, how well it is determined,
#' and what it is about.
#'
#' @param object A `bnmf_fit`.
#' @param ... Must be empty.
#' @return A `bnmf_summary`. Its `components` is a data frame with each component's `tokens`, its
#'   `share` of all tokens, the number of `samples` in which it is the largest, and its most
#'   distinctive `features`. It also holds the `log_lik`, and the lines of the `overview`.
#'
#'   With restarts each component has a `stability` from 0 to 1: its mean similarity to the nearest
#'   component of each other run. Similarity is the cosine between two components' departures from
#'   the overall feature frequencies, on the scale of square roots. Above 0.9, every run found much
#'   the same component. About 0.5 is one that other runs fuse with another, or find half the time.
#'
#'   A result of [bnmf_consensus()] has each component's `support`.
#'
#'   A Gibbs fit adds `rhat` and `ess`: the 90th percentile of split R-hat, and the median effective
#'   sample size, over the component's proportions in up to 500 samples. An `rhat` above 1.1 means
#'   that the chains disagree.
#' @examples
#' summary(bnmf(austen$counts, rank = 6, seed = 1))
#' @export
summary.bnmf_fit <- function(object, ...) {
  check_dots_empty(...)
  object <- check_fit(object, "object")
  rank <- ncol(object$w)
  top <- top_features(object, n = 5)
  largest <- max.col(t(object$h), ties.method = "first")
  components <- data.frame(
    component = levels(top$component),
    tokens = unname(object$tokens),
    share = unname(object$tokens / sum(object$tokens)),
    samples = tabulate(largest[object$totals > 0], rank)
  )
  components$stability <- unname(object$stability)
  components$support <- unname(object[["support"]])
  components$rhat <- object$diagnostics$rhat
  components$ess <- object$diagnostics$ess
  features <- vapply(split(with_taxa(top$feature, top[["taxon"]]), top$component), toString, "")
  components$features <- unname(features)
  result <- list(
    overview = fit_fields(object), log_lik = object$log_lik, components = components,
    format_version = 1L
  )
  structure(result, class = "bnmf_summary")
}

#' @export
print.bnmf_summary <- function(x, ...) {
  table <- x$components
  print_fields("<bnmf_summary>", c(x$overview, "log-likelihood" = big_number(x$log_lik)))
  table$tokens <- format(big_number(round(table$tokens)), justify = "right")
  table$share <- sprintf("%4.1f%%", 100 * table$share)
  cat("\n")
  print(table, row.names = FALSE, right = FALSE, digits = 3)
  invisible(x)
}
