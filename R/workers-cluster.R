check_cluster <- function(cluster) {
  if (!is.null(cluster) && (!inherits(cluster, "cluster") || length(cluster) == 0)) {
    abort(
      "argument", "{.arg cluster} must come from {.fn parallel::makeCluster}, not be",
      "{describe(cluster)}."
    )
  }
  cluster
}

# How a call is to compute: on what, and in which processes.
new_way <- function(device, threads, cluster = NULL, control = NULL) {
  list(
    device = check_device(device), threads = resolve_threads(threads),
    given_threads = if (!is.null(threads)) resolve_threads(threads),
    cluster = check_cluster(cluster), block_memory = control[["block_memory"]],
    checkpoint = control[["checkpoint"]], save_every = control[["checkpoint_seconds"]]
  )
}

# Hands the counts to the workers, which are a cluster's or else this process, and calls
# use(workers) for make_runs(). `runs` is the most runs of a task, and `seconds` about how long one
# CPU takes for all.
with_workers <- function(data, way, runs, seconds, use) {
  data <- weighed_counts(data)
  workers <- connect_workers(way$cluster)
  on.exit(try(workers$call("worker_close"), silent = TRUE))
  whole <- (runs > 1 || !is.null(data[["neighbours"]])) && !is_shards(data$x) &&
    is.null(way$checkpoint)
  workers$divide <- if (whole) "runs" else "samples"
  parts <- divide_samples(data, if (whole) 1 else workers$size)
  workers$samples <- lapply(parts, `[[`, "samples")
  if (whole) parts <- rep(parts, min(workers$size, runs))

  hosts <- if (is.null(way$cluster)) "" else unlist(workers$call("worker_host"))[seq_along(parts)]
  if (!is.null(way$cluster) && has_sockets(way$cluster)) {
    ports <- socket_ports(way$cluster)
    lapply(unique(ports), send_promptly)
    workers$call("send_promptly", lapply(ports, list))
  }
  way$cluster <- NULL
  workers$device <- way$device
  workers$devices <- unlist(workers$call("worker_open", lapply(seq_along(parts), function(worker) {
    near <- hosts == hosts[worker]
    part <- parts[[worker]]
    list(part$data, part$partition, way, seconds / length(parts), cumsum(near)[worker], sum(near))
  })))
  use(workers)
}

# call(name, arguments, which) calls a function of R/workers-process.R on some of the workers, each
# with its own list of arguments.
connect_workers <- function(cluster) {
  workers <- new.env()
  workers$size <- max(length(cluster), 1)
  workers$call <- function(name, arguments = rep(list(list()), workers$size),
                           which = seq_along(arguments)) {
    if (is.null(cluster)) return(list(do.call(name, arguments[[1]], quote = TRUE)))
    # After a lost reply, what comes back would belong to an earlier call.
    if (!is.null(workers$asked) && !discard_replies(cluster[workers$asked])) {
      return(inform("A worker no longer answers. Start a new cluster."))
    }
    workers$asked <- which
    replies <- ask_workers(cluster[which], name, arguments)
    workers$asked <- NULL
    failed <- match(TRUE, vapply(replies, inherits, NA, "error"))
    if (!is.na(failed)) raise_from_worker(replies[[failed]], which[failed])
    replies
  }
  workers
}
