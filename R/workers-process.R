# What one worker does, and holds between calls. Without a cluster it is the caller's own process.
worker <- new.env()

worker_host <- function() Sys.info()[["nodename"]]

# Takes this worker's counts, and gives its device. The workers of one host divide its cores and its
# memory, and take its GPUs in turn.
worker_open <- function(data, partition, way, seconds, turn, neighbours) {
  worker_close()
  worker$threads <- way$given_threads %||% max(1L, resolve_threads(NULL) %/% neighbours)
  if (!is.null(data$blocks)) {
    data$source <- native("open_source", list(
      blocks = data$blocks, features = length(data$feature_totals), weights = data[["weights"]],
      budget = way$block_memory %||% (native("cpu_info")$memory / 2 / neighbours),
      gpu_budget = way$block_memory %||% Inf
    ))$source
  }
  worker$data <- data
  worker$partition <- partition
  choose_device(way$device, seconds, turn)
}

worker_start <- function(asked, device) {
  worker_stop()
  own <- c(mget(c("data", "partition", "threads"), worker), gpu = gpu_number(device))
  worker$session <- native("start_session", c(asked, own))$session
  NULL
}

worker_step <- function(reply, checkpoint) {
  request <- native(
    "step_session", list(session = worker$session, reply = reply, checkpoint = checkpoint)
  )
  if (request$kind == "done") worker_stop()
  request
}

worker_stop <- function() {
  if (!is.null(worker$session)) native("stop_session", list(session = worker$session))
  worker$session <- NULL
}

worker_close <- function() {
  worker_stop()
  if (!is.null(worker$data$source)) native("close_source", worker$data["source"])
  worker$data <- NULL
}

# A solver's thread must not outlive R.
.onLoad <- function(libname, pkgname) {
  reg.finalizer(worker, function(worker) worker_close(), onexit = TRUE)
}
