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

# The object in a file of write_rds(). R trusts the lengths that it unserialises, and can crash on a
# wrong one, so the bytes are checked first. Version 0.1.0 wrote no seal: what such a file holds
# goes through `upgrade`.
read_rds <- function(path, kind, upgrade = identity) {
  sealed <- TRUE
  result <- first_problem({
    reserve_memory(3 * file.size(path))
    connection <- file(path, "rb", raw = TRUE)
    on.exit(close(connection))
    bytes <- readBin(connection, "raw", max(file.size(path) - 16, 0))
    end <- readBin(connection, "raw", 16)
    sealed <- identical(end[1:8], charToRaw("BNMFSEAL"))
    if (sealed && !identical(end, seal(bytes))) stop("it is damaged")
    if (sealed) unserialize(bytes) else read_unsealed(path)
  })
  if (is.null(result$problem)) return(if (sealed) result$value else upgrade(result$value))
  abort(kind, "Cannot read {.file {path}}: {sub('[.]$', '', result$problem)}.")
}

# Another process, which may crash, reads the file and builds its lists and vectors anew.
read_unsealed <- function(path) {
  paths <- c(script = scratch_path(), copy = scratch_path())
  dput(file = paths[1], control = NULL, quote({
    anew <- function(x) {
      if (is.null(x)) return(NULL)
      values <- if (is.atomic(x)) c(unclass(x)) else lapply(unclass(x), anew)
      `attributes<-`(values, lapply(attributes(x), anew))
    }
    paths <- commandArgs(TRUE)
    mem.maxVSize(200 + file.size(paths[1]) / 1e4)
    saveRDS(anew(readRDS(paths[1])), paths[2], compress = FALSE)
  }))
  call <- c("--vanilla", "--default-packages=NULL", shQuote(c(paths[1], path, paths[2])))
  status <- system2(file.path(R.home("bin"), "Rscript"), call, stdout = FALSE, stderr = FALSE)
  if (status != 0) stop("it is damaged, or bnmf did not write it")
  readRDS(paths[2])
}

# Replaces the file in one step, so that a full disk or a kill leaves the old one whole. It is
# written as bytes because saveRDS() can miss an error in its last write.
write_rds <- function(object, path) {
  partial <- paste0(path, ".partial")
  on.exit(unlink(partial), add = TRUE)
  bytes <- serialize(object, NULL, version = 3)
  write_bytes(list(bytes, seal(bytes)), partial)
  move_file(partial, path)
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
  # A reader's message can quote bytes that are not text.
  note <- function(condition) {
    problems <<- c(problems, iconv(enc2utf8(conditionMessage(condition)), "UTF-8", "UTF-8", "byte"))
  }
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
