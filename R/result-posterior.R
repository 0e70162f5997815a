# The draws of a fit, in the formats of the package posterior.

#' @exportS3Method posterior::as_draws
as_draws.bnmf_fit <- function(x, what = c("h", "w", "size"), ...) { # nolint: object_name_linter.
  check_dots_empty(...)
  check_draws(x, "x")
  what <- check_choice(what)
  draws <- if (what == "h" && is_attribution(x)) dense_draws(x) else x$draws[[what]]
  if (length(draws) == 0) abort("fit", "Every component is known, so {.field w} has no draws.")
  size <- dim(draws)
  count <- size[length(size)]
  index <- arrayInd(seq_len(length(draws) / count), size[-length(size)])
  if (what == "w") index[, 2] <- index[, 2] + x$known
  names <- sprintf("%s[%s]", what, do.call(paste, c(asplit(index, 2), sep = ",")))
  shape <- c(count / x$draws$chains, x$draws$chains, length(names))
  posterior::as_draws_array(array(t(matrix(draws, ncol = count)), shape, list(NULL, NULL, names)))
}

# posterior's own methods would call as_draws() without `what`.
draws_as <- function(format) {
  function(x, what = c("h", "w", "size"), ...) {
    getExportedValue("posterior", format)(as_draws.bnmf_fit(x, what, ...))
  }
}

# nolint start: object_name_linter.
#' @exportS3Method posterior::as_draws_array
as_draws_array.bnmf_fit <- draws_as("as_draws_array")

#' @exportS3Method posterior::as_draws_df
as_draws_df.bnmf_fit <- draws_as("as_draws_df")

#' @exportS3Method posterior::as_draws_list
as_draws_list.bnmf_fit <- draws_as("as_draws_list")

#' @exportS3Method posterior::as_draws_matrix
as_draws_matrix.bnmf_fit <- draws_as("as_draws_matrix")

#' @exportS3Method posterior::as_draws_rvars
as_draws_rvars.bnmf_fit <- draws_as("as_draws_rvars")
# nolint end
