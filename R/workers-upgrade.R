# A checkpoint of an earlier format, as today's. Nothing else knows their differences.
upgrade_checkpoint <- function(saved, path) {
  if (saved$format_version == 1) {
    if (!has_format_1_names(saved)) abort_damaged(path)
    saved$fingerprint[c("batch", "clumping", "keywords")] <- list(checksum(NULL))
    saved$fingerprint$family <- "poisson"
  }
  if (saved$format_version < 3) {
    saved$fingerprint[c("neighbours", "trend")] <- list(NULL, FALSE)
  }
  # Format 2 gave known components a batch of all the samples, under the negative binomial.
  if (saved$format_version == 2) {
    lone <- identical(saved$fingerprint$batch, checksum(integer(saved$fingerprint$x[2])))
    if (lone) saved$fingerprint$batch <- checksum(NULL)
  }
  # Format 2 noted whether the call had begun in format 1.
  if ((saved[["begun_as"]] %||% saved$format_version) == 1) {
    saved$defaults <- list(prior = bnmf_prior(w = 0.1, h = 0.25), staged = FALSE)
    saved$progress <- with_summed_estimates(saved$progress, saved$fingerprint)
  }
  saved
}

# Its checksum leaves out the names of the fields, and a solver passes over an array that it does
# not know.
has_format_1_names <- function(saved) {
  names_in <- function(x) if (is.list(x)) c(names(x), unlist(lapply(x, names_in)))
  known <- c(
    "done", "point_fit", "gibbs", "features", "samples", "trace", "moved", "objective", "discarded",
    "converged", "log_lik", "scores", "runs", "device", "means", "w", "h", "size", "snapshot",
    "stage", "streak", "momentum", "now", "before", "extra", "draws"
  )
  settings <- names_in(saved[["fingerprint"]])
  all(names_in(saved[["progress"]]) %in% known, "seed" %in% settings, validEnc(c(settings, "")))
}

# A Gibbs chain of format 1 summed only its margins, so its estimates are those of their means.
with_summed_estimates <- function(progress, call) {
  w_of <- function(features) proportions(features + call$prior$w, 2)
  h_of <- function(samples) proportions(samples + call$prior$h, 2)
  for (at in seq_along(progress$done$gibbs$means)) {
    chain <- progress$done$gibbs$means[[at]]
    progress$done$gibbs$means[[at]][c("w", "h")] <- list(w_of(chain$features), h_of(chain$samples))
  }
  run <- progress$snapshot
  draws <- if (!is.null(run[["draws"]])) (length(run$trace$moved) - call$warmup) %/% call$thin
  if (isTRUE(draws > 0)) {
    progress$snapshot$features$estimates <- draws * t(w_of(t(run$features$extra) / draws))
    progress$snapshot$samples$estimates <- draws * h_of(run$samples$extra / draws)
  }
  progress
}
