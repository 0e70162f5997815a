# Messages to and from the workers of a cluster. Ctrl-C must leave the cluster usable.

# It must be able to say that a worker lacks the package, so it does not belong to it.
worker_entry <- local(envir = new.env(parent = baseenv()), function(arguments, name, version) {
  tryCatch(
    {
      if (getNamespaceVersion(loadNamespace("bnmf")) != version) {
        stop("It has another version of bnmf.")
      }
      # A terminal sends Ctrl-C to the workers too, and the caller must still get its reply.
      withCallingHandlers(
        do.call(getNamespace("bnmf")[[name]], arguments, quote = TRUE),
        interrupt = function(e) tryInvokeRestart("resume")
      )
    },
    error = identity
  )
})

has_sockets <- function(cluster) all(vapply(cluster, inherits, NA, c("SOCKnode", "SOCK0node")))

ask_workers <- function(cluster, name, arguments) {
  version <- getNamespaceVersion("bnmf")
  tryCatch(
    if (has_sockets(cluster)) {
      ask_nodes(cluster, lapply(arguments, list, name, version), socket_wire)
    } else if (inherits(cluster, "MPIcluster")) {
      suspendInterrupts(ask_nodes(cluster, lapply(arguments, list, name, version), mpi_wire))
    } else {
      suspendInterrupts(parallel::clusterApply(cluster, arguments, worker_entry, name, version))
    },
    error = function(e) {
      abort(
        "cluster", "A worker has died or cannot be reached: {conditionMessage(e)}.",
        "Start a new cluster, of any size. The same call then resumes",
        "from its checkpoint, if it has one."
      )
    }
  )
}

# The message that clusterApply() would send.
call_bytes <- function(node, fun, arguments) {
  call <- list(fun = fun, args = arguments, return = TRUE, tag = NULL)
  serialize(list(type = "EXEC", data = call, tag = NULL), NULL, xdr = !inherits(node, "SOCK0node"))
}

# clusterApply() writes a message in many parts. R lets an interrupt in before each part, whatever
# is suspended, and a worker then waits for the rest for ever. So each goes in one write.
socket_wire <- list(
  send = function(node, bytes) writeBin(bytes, node$con),
  receive = function(node) unserialize(node$con)
)

# Under clusterApply(), Rmpi collects all garbage after the message to each worker, which can take
# longer than the sweep. Its type 4 is raw bytes.
mpi_wire <- list(
  send = function(node, bytes) Rmpi::mpi.send(bytes, 4, node$rank, node$SENDTAG, node$comm),
  receive = function(node) Rmpi::mpi.recv.Robj(node$rank, node$RECVTAG, node$comm)
)

send_call <- function(node, fun, arguments) socket_wire$send(node, call_bytes(node, fun, arguments))

ask_nodes <- function(cluster, arguments, wire) {
  last <- NULL
  for (worker in seq_along(cluster)) {
    node <- cluster[[worker]]
    # The sums of a sweep are the same for all.
    asked <- list(class(node), arguments[[worker]])
    if (!identical(asked, last, num.eq = FALSE)) bytes <- call_bytes(node, worker_entry, asked[[2]])
    last <- asked
    wire$send(node, bytes)
  }
  lapply(cluster, function(node) wire$receive(node)$value)
}

# The port on which the caller met each worker.
socket_ports <- function(cluster) {
  port <- function(node) strtoi(sub(".*:", "", summary(node$con)$description), 10)
  vapply(cluster, port, 0L)
}

# See src/r/sockets.cpp. Both ends of a socket call it.
send_promptly <- function(port) native("send_promptly", list(port = port))$sockets

# Reads what is left of the replies to a call that was cut short, and gives whether it could. That
# may be all of a reply, a part or nothing, so each worker is asked to echo a mark after it.
discard_replies <- function(cluster) {
  mark <- basename(tempfile("bnmf-mark-"))
  discard <- function(node) {
    patience <- socketTimeout(node$con, 0)
    on.exit(socketTimeout(node$con, patience))
    last <- raw()
    while (socketSelect(list(node$con), timeout = 30)) {
      bytes <- suppressWarnings(readBin(node$con, "raw", 1e6))
      if (length(bytes) == 0) break
      last <- utils::tail(c(last, bytes), 4096)
      # A reply ends with the name of its last field, and four more bytes.
      ended <- identical(utils::tail(last, 7)[1:3], charToRaw("tag"))
      if (ended && length(grepRaw(mark, last, fixed = TRUE)) > 0) return(TRUE)
    }
    FALSE
  }
  has_sockets(cluster) && tryCatch(
    {
      lapply(cluster, send_call, identity, list(mark))
      all(vapply(cluster, discard, NA))
    },
    error = function(e) FALSE
  )
}

raise_from_worker <- function(error, worker) {
  kind <- if (inherits(error, "bnmf_error")) sub("bnmf_error_", "", class(error)[1]) else "cluster"
  raise(kind, sprintf("On worker %d: %s", worker, conditionMessage(error)))
}
