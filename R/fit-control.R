#' Settings of the solvers
#'
#' How long a fit runs, how much memory it takes, and where it saves its progress. A sweep is one
#' pass over the counts. Under `method = "gibbs"`, `max_sweeps`, `tol` and `momentum` apply to the
#' fit that the chains start from.
#'
#' @section The size of a Gibbs fit:
#' Each stored draw takes about `8 * rank * (features + samples)` bytes, and by default there are
#' 1,000 of them: 4 `chains` of 250 `draws`. So 5,000 texts with 2,600 words at rank 6 make a fit of
#' about 400 MB, and no fit stores more than `draw_memory`, which is 500 MB. To cut it:
#' * Lower `draw_memory`. With `5e7` the same fit takes 50 MB. The estimates are unchanged, and the
#'   intervals rest on fewer draws; 200 or so place the ends of a 90% interval.
#' * Or take the intervals that you need, and save only those.
#'
#' @param max_sweeps The most sweeps after the start. `NULL` means 1,000, or 100 for `"ascent"` in
#'   [bld()].
#' @param tol The fit stops when less than this share of the counts change component in a sweep.
#'   Zero runs exactly `max_sweeps`. `NULL` means 1e-3, or 1e-6 in [bld()]. High counts show fainter
#'   components, so if the non-zeros average `m` > 4, [bnmf()] takes `2e-3 / sqrt(m)`.
#' @inheritParams common-arguments
#' @param momentum Speed the fit up by extrapolating from each sweep to the next? It saves most of
#'   the sweeps on large data.
#' @param start_sweeps The most sweeps of the warm-up that `"vb"`, `"em"` and `"ascent"` start from.
#'   They count neither towards `max_sweeps` nor in the trace. `NULL` means 100.
#' @param chains,warmup,draws,thin For sampling: each chain discards `warmup` sweeps, and then makes
#'   `draws` draws, `thin` sweeps apart. `NULL` means 4, 500, 250 and 4 in [bnmf()];
#'   [attribute_counts()] has defaults of its own.
#' @param draw_memory The most bytes of draws that a fit stores. Past it, evenly spaced draws are
#'   kept. The estimates always use every draw.
#' @param block_memory The most bytes of shards that each process holds in memory or on its GPU. The
#'   rest is read again in every sweep. `NULL` means half the free memory, shared among the workers
#'   of a host, or what fits on the GPU.
#' @param checkpoint A file in which [bnmf()] saves its progress. If the file is there, the same
#'   call resumes from it, with any threads, device or cluster; with the same ones the result is
#'   identical to that of an unbroken run. A call with other data or settings is refused. The file
#'   stays when the fit ends, so the same call then returns at once.
#' @param checkpoint_seconds The time between checkpoints.
#' @param polish For [bld()]: should `"ascent"` end with `"icm"`? That helps most under priors below
#'   one, but runs on one thread.
#' @param exact_digamma For [bld()]: should `"mult"`, `"add"` and `"appr"` take the digamma of each
#'   share in double precision? The fast one is within 3e-6.
#' @param add_rate For [bld()]: the step of `"add"`. `NULL` is one over the count. A number is
#'   divided by `(t + 1)^0.55` at step `t`; 0.1 is the published rate, which barely converges.
#' @return A `bnmf_control`.
#' @examples
#' bnmf(austen$counts, rank = 3, seed = 1, control = bnmf_control(max_sweeps = 20, tol = 0))
#' @export
bnmf_control <- function(max_sweeps = NULL, tol = NULL, ..., momentum = TRUE, start_sweeps = NULL,
                         chains = NULL, warmup = NULL, draws = NULL, thin = NULL, draw_memory = 5e8,
                         block_memory = NULL, checkpoint = NULL, checkpoint_seconds = 120,
                         polish = TRUE, exact_digamma = FALSE, add_rate = NULL) {
  check_dots_empty(...)
  control <- list(
    max_sweeps = if (!is.null(max_sweeps)) check_whole(max_sweeps, 1),
    tol = if (!is.null(tol)) check_number(tol, 0, 1),
    momentum = check_flag(momentum),
    start_sweeps = if (!is.null(start_sweeps)) check_whole(start_sweeps, 0),
    chains = if (!is.null(chains)) check_whole(chains, 1, 1e4),
    warmup = if (!is.null(warmup)) check_whole(warmup, 0, 1e8),
    draws = if (!is.null(draws)) check_whole(draws, 1, 1e5),
    thin = if (!is.null(thin)) check_whole(thin, 1, 1e4),
    draw_memory = check_number(draw_memory, 1, 1e15),
    block_memory = if (!is.null(block_memory)) check_number(block_memory, 0, 1e18),
    checkpoint = if (!is.null(checkpoint)) check_path(checkpoint),
    checkpoint_seconds = check_number(checkpoint_seconds, 0, 1e9),
    polish = check_flag(polish),
    exact_digamma = check_flag(exact_digamma),
    add_rate = if (!is.null(add_rate)) check_number(add_rate, 1e-12, 1e3),
    format_version = 1L
  )
  structure(control, class = "bnmf_control")
}

# Checks the settings again, since users can edit them. One that a stored object lacks, because it
# is newer than the object, takes its default.
resolve_control <- function(control, max_sweeps = 1000, tol = 1e-3, checkpoints = FALSE,
                            sampling = list(chains = 4, warmup = 500, draws = 250, thin = 4)) {
  if (!is.list(control) || !inherits(control, "bnmf_control")) {
    abort(
      "argument", "{.arg control} must come from {.fn bnmf_control}, not be {describe(control)}."
    )
  }
  control <- do.call(bnmf_control, control_settings(control), quote = TRUE)
  if (!checkpoints && !is.null(control[["checkpoint"]])) {
    abort("argument", "Only {.fn bnmf} writes a {.arg checkpoint}. Leave it out here.")
  }
  control$max_sweeps <- control$max_sweeps %||% max_sweeps
  control$tol <- control$tol %||% tol
  control$start_sweeps <- control$start_sweeps %||% 100
  for (name in names(sampling)) control[[name]] <- control[[name]] %||% sampling[[name]]
  control
}

control_settings <- function(control) unclass(control)[names(control) != "format_version"]

#' @export
print.bnmf_control <- function(x, ...) {
  shown <- lapply(control_settings(x), function(value) format(value %||% "default"))
  print_fields("<bnmf_control>", shown)
  invisible(x)
}
