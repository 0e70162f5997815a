check_path <- function(path, arg = deparse(substitute(path))) {
  if (missing(path) || !is_string(path) || !nzchar(path)) {
    abort("argument", "{.arg {arg}} must be one path.")
  }
  path.expand(path)
}

# What write_rds() puts after an object, where readRDS() does not look.
seal <- function(bytes) {
  sum <- native("checksum", list(bytes))$value
  c(charToRaw("BNMFSEAL"), writeBin(sum, raw(), endian = "little"))
}

# The `value` in a file of write_rds(), and whether it was `sealed`. R trusts the lengths that it
# unserialises, and can crash on a wrong one, so the bytes are checked first.
read_stored <- function(path, kind) {
  read <- function() {
    plain <- attr(unpack(path), "unpacked")
    reserve_memory(2 * file.size(plain))
    connection <- file(plain, "rb")
    on.exit(close(connection), add = TRUE, after = FALSE)
    bytes <- readBin(connection, "raw", max(file.size(plain) - 16, 0))
    end <- readBin(connection, "raw", 16)
    sealed <- identical(end, seal(bytes))
    if (!sealed) bytes <- c(bytes, end)
    if (!sealed && !native("is_plain_rds", list(bytes = bytes))$value) {
      stop("it is damaged, or bnmf did not write it")
    }
    value <- unserialize(bytes)
    misshapen <- function(part) is.array(part) && !isTRUE(prod(dim(part)) == length(part))
    if (!sealed && any(rapply(list(value), misshapen))) stop("it is damaged")
    list(value = value, sealed = sealed)
  }
  result <- tryCatch(read(), error = identity, warning = identity)
  if (!inherits(result, "condition")) return(result)
  abort(kind, "Cannot read {.file {path}}: {sub('[.]$', '', conditionMessage(result))}.")
}

read_rds <- function(path, kind) read_stored(path, kind)$value

# Replaces the file in one step, so that a full disk or a kill leaves the old one whole. It is
# written as bytes because saveRDS() can miss an error in its last write.
write_rds <- function(object, path) {
  partial <- paste0(path, ".partial")
  on.exit(unlink(partial), add = TRUE)
  bytes <- serialize(object, NULL, version = 3)
  write_bytes(list(bytes, seal(bytes)), partial)
  move_file(partial, path)
}

check_writable <- function(path) {
  partial <- paste0(path, ".partial")
  on.exit(unlink(partial))
  write_bytes(list(), partial)
}

write_bytes <- function(pieces, path, mode = "wb") {
  size <- sum(if (mode == "ab") file.size(path), as.double(lengths(pieces)), na.rm = TRUE)
  write <- function() {
    connection <- file(path, mode, raw = TRUE)
    on.exit(close(connection))
    for (bytes in pieces) writeBin(bytes, connection)
  }
  write_or_abort(path, {
    write()
    stopifnot("the disk is full" = file.size(path) == size)
  })
}

move_file <- function(from, to) write_or_abort(to, stopifnot(file.rename(from, to)))

# A warning is held back, since one that interrupts close() leaves the connection open.
write_or_abort <- function(path, write) {
  problem <- first_problem(write)$problem
  if (!is.null(problem)) abort("file", "Cannot write {.file {path}}: {problem}.")
}

# The `value` of `code`, and the message of its first warning or error as the `problem`.
first_problem <- function(code) {
  problems <- NULL
  note <- function(condition) problems <<- c(problems, conditionMessage(condition))
  value <- tryCatch(
    withCallingHandlers(code, warning = function(w) {
      note(w)
      invokeRestart("muffleWarning")
    }),
    error = note
  )
  list(value = value, problem = problems[1])
}

make_folder <- function(dir) {
  dir.create(dir, showWarnings = FALSE, recursive = TRUE)
  if (!dir.exists(dir)) abort("file", "Cannot make the folder {.file {dir}}.")
  normalizePath(dir)
}

# Whether this process got the lock within `wait` milliseconds. It keeps it until `frame` ends, and
# the system frees that of a process that is killed.
hold_lock <- function(path, wait, frame = parent.frame()) {
  # filelock would make a file that only this user can open.
  if (!file.exists(path)) write_bytes(list(), path, "ab")
  lock <- tryCatch(filelock::lock(path, timeout = wait), error = identity)
  if (inherits(lock, "error")) {
    warn("lock", "Cannot lock {.file {path}}, so no other process may write there meanwhile.")
  } else if (!is.null(lock)) {
    do.call(on.exit, list(as.call(list(filelock::unlock, lock)), add = TRUE), envir = frame)
  }
  !is.null(lock)
}

# The name for a file or a folder that is removed when `frame` ends.
scratch_path <- function(frame = parent.frame(), dir = tempdir()) {
  path <- tempfile("unfinished-", dir)
  do.call(on.exit, list(call("unlink", path, recursive = TRUE), add = TRUE), envir = frame)
  path
}
