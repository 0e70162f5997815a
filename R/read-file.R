# What all the readers share. Their `path` comes from unpack().

abort_file <- function(path, ..., frame = parent.frame()) {
  raise("file", paste(describe(path), format_message(c(...), frame)))
}

# A reader's warning means that it left part of the file out. It is held until the reader returns,
# because fread() does not clean up after a jump.
read_or_abort <- function(path, read) {
  result <- first_problem(read)
  if (!is.null(result$problem)) abort_file(path, "could not be read: {result$problem}")
  result$value
}

require_utf8 <- function(text, path) {
  if (!all(validUTF8(text))) {
    abort_file(path, "is not text in the UTF-8 encoding. Save it as CSV in UTF-8.")
  }
}

first_lines <- function(path, n = 1000, bytes = 1e6) {
  connection <- read_or_abort(path, file(attr(path, "unpacked"), "rt"))
  on.exit(close(connection))
  lines <- character()
  while (length(lines) < n && (length(lines) < 10 || sum(nchar(lines, "bytes")) < bytes)) {
    more <- read_or_abort(path, readLines(connection, 10, warn = FALSE, encoding = "UTF-8"))
    if (length(more) == 0) break
    lines <- c(lines, more)
  }
  if (!any(grepl("\\S", lines, useBytes = TRUE))) abort_file(path, "is empty.")
  lines
}

read_fields <- function(path, ...) {
  read_or_abort(path, data.table::fread(
    file = attr(path, "unpacked"), header = FALSE, encoding = "UTF-8", blank.lines.skip = TRUE,
    data.table = FALSE, showProgress = FALSE, nThread = resolve_threads(NULL), ...
  ))
}

# `path`, with the name of its plain bytes as the attribute `unpacked`, until `frame` ends.
unpack <- function(path, frame = parent.frame()) {
  force(path)
  connection <- read_or_abort(path, file(path))
  packer <- summary(connection)$class
  close(connection)
  # A browser may unpack a file and leave its name, by which fread() would go.
  misnamed <- grepl("[.](b?gz|bz2|zip|tar)$", path)
  if (packer == "file" && !misnamed) return(structure(path, unpacked = path))
  unpacked <- scratch_path(frame)
  whole <- first_problem(
    if (packer == "file") file.copy(path, unpacked) else decompress(path, unpacked, get(packer))
  )
  if (!is.null(whole$problem)) {
    abort_file(path, "is cut short or corrupt, or could not be unpacked: {whole$problem}.")
  }
  structure(path, unpacked = unpacked)
}

# R's connections stop without a word where a compressed stream breaks off. So a second stream is
# put after a copy of the file: it comes out only if all that stands before it was sound.
decompress <- function(from, to, packer) {
  mark <- charToRaw("The end of the compressed streams.")
  copy <- scratch_path()
  ending <- scratch_path()
  connection <- packer(ending, "wb")
  writeBin(mark, connection)
  close(connection)
  stopifnot("the disk is full" = file.append(copy, from) && file.append(copy, ending))
  connection <- gzfile(copy, "rb")
  on.exit(close(connection), add = TRUE, after = FALSE)
  held <- raw()
  repeat {
    more <- readBin(connection, "raw", 2^22)
    if (length(more) < 2^22) break
    write_bytes(list(held), to, "ab")
    held <- more
  }
  held <- c(held, more)
  stopifnot("its data end too early" = identical(utils::tail(held, length(mark)), mark))
  write_bytes(list(readBin(held, "raw", length(held) - length(mark))), to, "ab")
}

# Empty rows and columns cost memory but no bytes of the file, so a header could claim any number.
check_claimed_size <- function(size, entries, path) {
  if (max(size) > min(1e8 + entries, .Machine$integer.max)) {
    abort_file(
      path, "claims {big_number(size[1])} rows and {big_number(size[2])} columns for",
      "{big_number(entries)} {cli::qty(min(entries, 2))}value{?s}.",
      "Its header must be damaged."
    )
  }
}
