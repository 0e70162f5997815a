#' Settings of the solvers
#'
#' @param max_sweeps The most passes over the counts. `NULL` means 1,000.
#' @param tol A fit stops when a sweep moves less than this share of the tokens to another
#'   component, or a tenth of it in the 20 sweeps that momentum takes to build up. Zero runs
#'   exactly `max_sweeps`.
#' @inheritParams common-arguments
#' @param momentum Extrapolate from each sweep to the next? It cuts the number of sweeps to about a
#'   third on large data.
#' @param start_sweeps The most sweeps of `"collapsed"` that the other methods of [bnmf()] start
#'   from. They count neither towards `max_sweeps` nor in the trace.
#' @return A `bnmf_control`.
#' @examples
#' bnmf(austen$counts, rank = 3, seed = 1, control = bnmf_control(max_sweeps = 20, tol = 0))
#' @export
bnmf_control <- function(max_sweeps = NULL, tol = 1e-3, ..., momentum = TRUE, start_sweeps = 50) {
  check_dots_empty(...)
  control <- list(
    max_sweeps = if (!is.null(max_sweeps)) check_whole(max_sweeps, 1),
    tol = check_number(tol, 0, 1),
    momentum = check_flag(momentum),
    start_sweeps = check_whole(start_sweeps, 0),
    format_version = 1L
  )
  structure(control, class = "bnmf_control")
}

# Checks the settings again, since users can edit them. One that a stored object lacks, because it
# is newer than the object, takes its default.
resolve_control <- function(control, max_sweeps = 1000) {
  if (!is.list(control) || !inherits(control, "bnmf_control")) {
    abort(
      "argument", "{.arg control} must come from {.fn bnmf_control}, not be {describe(control)}."
    )
  }
  control <- do.call(bnmf_control, control_settings(control), quote = TRUE)
  control$max_sweeps <- control$max_sweeps %||% max_sweeps
  control
}

control_settings <- function(control) unclass(control)[names(control) != "format_version"]

#' @export
print.bnmf_control <- function(x, ...) {
  shown <- lapply(control_settings(x), function(value) format(value %||% "default"))
  print_fields("<bnmf_control>", shown)
  invisible(x)
}
