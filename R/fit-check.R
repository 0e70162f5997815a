fit_format_version <- 3L

is_non_negative <- function(values, count = length(values)) {
  is.double(values) && length(values) == count && count > 0 &&
    native("is_non_negative", list(values = values))$all
}

# `whole` says of each field of a stored model whether it is valid.
require_whole <- function(whole, arg) {
  if (all(whole)) return(invisible())
  abort(
    "fit", "{.arg {arg}} has been edited: its {.field {names(whole)[!whole][1]}} is not valid.",
    "Fit it again."
  )
}

# Gives a fit in today's format. Users can edit it, so what reaches native code is checked.
check_fit <- function(fit, arg = "fit") {
  if (missing(fit)) abort("fit", "{.arg {arg}} is missing. Give a result of {.fn bnmf}.")
  if (!is.list(fit) || !inherits(fit, "bnmf_fit")) {
    abort("fit", "{.arg {arg}} must be a result of {.fn bnmf}, not {describe(fit)}.")
  }
  if (isTRUE(fit$format_version > fit_format_version)) {
    abort("fit", "{.arg {arg}} was made by a newer version of bnmf. Update the package.")
  }
  rank <- NCOL(fit[["w"]])
  features <- NROW(fit[["w"]])
  samples <- NCOL(fit[["h"]])
  sizes <- c(
    w = 1 * features * min(rank, 1024), h = 1 * rank * samples, size = samples, totals = samples,
    tokens = rank, features * noise_columns(fit)
  )
  require_whole(mapply(\(name, size) is_non_negative(fit[[name]], size), names(sizes), sizes), arg)
  batched <- if (is.null(fit[["batch_effects"]])) 0 else samples
  require_whole(c(batch = length(fit[["batch"]]) == batched && !anyNA(fit[["batch"]])), arg)
  invisible(upgrade_fit(fit))
}

# Format 1 was Poisson, and did not say whether the prior's rate was the default. That implies the
# observed tokens, which a fit with missing cells does not hold apart from those expected there.
upgrade_fit <- function(fit) {
  if (isTRUE(fit$format_version == 1)) {
    implied <- fit$prior$shape / fit$prior$rate * ncol(fit$h)
    complete <- fit$cells == as.double(nrow(fit$w)) * ncol(fit$h)
    tokens <- if (complete) sum(fit$totals) else min(round(implied), sum(fit$totals))
    fit[c("family", "default_rate")] <- list("poisson", isTRUE(abs(implied / tokens - 1) < 1e-12))
  }
  if (is_attribution(fit) && isTRUE(fit$format_version == 2)) fit <- upgrade_attribution(fit)
  replace(fit, "format_version", fit_format_version)
}
