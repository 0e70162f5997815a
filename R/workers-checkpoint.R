checkpoint_format_version <- 3L

checksum <- function(...) native("checksum", list(...))$value

# What a checkpoint must share with the call that resumes from it. Threads, devices and the cluster
# may change.
fingerprint <- function(data, model, plan, start) {
  x <- data$x
  cells <- if (is_shards(x)) checksum(x$blocks$checksum) else checksum(x@i, x@p, x@x)
  gaps <- if (!is.null(data$missing)) checksum(data$missing@i, data$missing@p)
  graph <- data[["neighbours"]]
  settings <- c("max_sweeps", "tol", "momentum", "start_sweeps")
  if (plan$method == "gibbs") {
    settings <- c(settings, "chains", "warmup", "draws", "thin", "draw_memory")
  }
  c(
    list(
      x = c(dim(x), cells, gaps), rank = model$rank, method = plan$method,
      prior = unclass(model$prior)[c("w", "h", "shape", "rate")], known = checksum(model$known),
      start = if (is.list(start)) checksum(start$w, start$h) else paste0("", start),
      restarts = plan$restarts, seed = plan$seed, family = model$family,
      batch = checksum(if (model$batches > 1) data$batch),
      clumping = checksum(model$prior[["clumping"]]),
      keywords = checksum(unlist(model[["keywords"]][1:2])), batch_labels = levels(model$labels),
      trend = model$trend, strength = model$prior[["strength"]],
      neighbours = if (!is.null(graph)) checksum(graph@i, graph@p, graph@x)
    ),
    unclass(plan$control)[settings]
  )
}

# Batches are numbered as their labels sort, which depends on the locale. The stored order holds.
resumed_batches <- function(batch, resumed) {
  labels <- resumed$fingerprint[["batch_labels"]]
  if (is.null(batch) || !setequal(levels(batch), labels)) return(batch)
  stats::setNames(factor(unname(batch), labels), names(batch))
}

# The checkpoint at `path`, or NULL if there is none yet. It is this process's until `frame` ends.
read_checkpoint <- function(path, frame = parent.frame()) {
  if (is.null(path)) return(NULL)
  if (!hold_lock(file.path(dirname(path), paste0(".", basename(path), ".lock")), 0, frame)) {
    abort(
      "checkpoint", "Another process is using {.file {path}}.",
      "Wait until it ends, or give each fit a checkpoint of its own."
    )
  }
  if (!file.exists(path)) return(NULL)
  saved <- read_rds(path, "checkpoint")
  if (!is.list(saved) || !inherits(saved, "bnmf_checkpoint") || !is_number(saved$format_version)) {
    abort("checkpoint", "{.file {path}} is not a checkpoint. Choose another path.")
  }
  if (saved$format_version > checkpoint_format_version) {
    abort(
      "checkpoint", "{.file {path}} was written by a newer version of bnmf. Update the package."
    )
  }
  if (!identical(saved$checksum, progress_checksum(saved$progress))) abort_damaged(path)
  upgrade_checkpoint(saved, path)
}

abort_damaged <- function(path) {
  abort("checkpoint", "{.file {path}} is damaged. Remove it to start again.")
}

progress_checksum <- function(progress) do.call(checksum, leaves(progress))

leaves <- function(x) {
  if (is.list(x)) do.call(c, c(list(list()), lapply(unname(x), leaves))) else list(x)
}

# A fit's progress: `done` holds each task's finished runs, merged; `runs` counts them; and
# `snapshot` is of the run under way. This one is not `kept` in a file.
no_journal <- function() {
  list2env(list(
    done = list(), runs = list(), snapshot = NULL, kept = FALSE, save = \() NULL, due = \() FALSE
  ))
}

# The journal of a call, which goes on from the checkpoint that was `resumed`, if any.
open_journal <- function(way, resumed, fingerprint, chosen) {
  journal <- no_journal()
  path <- way$checkpoint
  if (is.null(path)) return(journal)
  list2env(c(resumed$progress, list(kept = TRUE, saved_at = Sys.time())), journal)
  journal$save <- function() {
    progress <- mget(c("done", "runs", "snapshot"), journal)
    saved <- list(
      fingerprint = fingerprint, progress = progress, checksum = progress_checksum(progress),
      defaults = resumed[["defaults"]], format_version = checkpoint_format_version
    )
    saved <- c(saved, chosen)
    write_rds(structure(saved, class = "bnmf_checkpoint"), path)
    journal$saved_at <- Sys.time()
  }
  journal$due <- \() as.double(Sys.time() - journal$saved_at, "secs") >= way$save_every
  # A path that cannot be written must fail now, not after hours.
  if (is.null(resumed)) journal$save() else check_same_call(resumed$fingerprint, fingerprint, path)
  journal
}

check_same_call <- function(theirs, ours, path) {
  same <- vapply(names(theirs), \(name) identical(theirs[[name]], ours[[name]]), NA)
  if (!all(same)) {
    abort(
      "checkpoint", "{.file {path}} was made with another {.arg {names(same)[!same][1]}}.",
      "Repeat the same call to resume, or remove the file to start again."
    )
  }
  inform("Resuming from {.file {path}}.")
}
