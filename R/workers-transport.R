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
  exchange <- function(receive) {
    Map(\(node, own) send_call(node, worker_entry, list(own, name, version)), cluster, arguments)
    lapply(cluster, function(node) receive(node)$value)
  }
  tryCatch(
    if (has_sockets(cluster)) {
      # Unlike clusterApply(), this tells sending, which must end, from waiting, which may not.
      exchange(\(node) unserialize(node$con))
    } else if (inherits(cluster, "MPIcluster")) {
      # Under clusterApply(), Rmpi would collect all garbage after the message to each worker.
      suspendInterrupts(exchange(\(node) Rmpi::mpi.recv.Robj(node$rank, node$RECVTAG, node$comm)))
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

# The message that clusterApply() would send. Rmpi's type 4 is raw bytes.
send_call <- function(node, fun, arguments) {
  call <- list(type = "EXEC", data = list(fun = fun, args = arguments, return = TRUE))
  if (!has_sockets(list(node))) {
    return(Rmpi::mpi.send(serialize(call, NULL), 4, node$rank, node$SENDTAG, node$comm))
  }
  hold_interrupts(serialize(call, node$con, xdr = !inherits(node, "SOCK0node")))
}

# R lets an interrupt into a socket's writes, whatever is suspended, and the worker would wait for
# the rest for ever. So Ctrl-C takes effect after `code`, unless it is repeated ten seconds later.
hold_interrupts <- function(code) {
  held <- NULL
  withCallingHandlers(code, interrupt = function(e) {
    held <<- held %||% list(condition = e, until = Sys.time() + 10)
    if (Sys.time() < held$until) tryInvokeRestart("resume")
  })
  if (is.null(held)) return(invisible())
  signalCondition(held$condition)
  invokeRestart("abort")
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
