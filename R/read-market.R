# Matrix::readMM() reads no dense files and few field types, and drops entries past the number in
# the header.

is_market <- function(lines) any(grepl("%MatrixMarket", lines, ignore.case = TRUE, useBytes = TRUE))

read_market <- function(path) {
  header <- market_header(path)
  size <- header$size
  entries <- market_entries(path, header)
  values <- entries[seq_along(entries) > 2 * !header$dense]
  if (length(values) == 2 && any(values[[2]] != 0)) {
    abort_file(path, "has complex values. Counts are real or whole numbers.")
  }
  values <- if (length(values) == 0) rep(1, header$entries) else values[[1]]
  if (header$dense) {
    stored <- array(TRUE, size)
    if (header$mirror != 0) stored <- lower.tri(stored, diag = header$mirror > 0)
    entries <- list(row(stored)[stored], col(stored)[stored])
  }
  i <- market_index(entries[[1]], size[1], path)
  j <- market_index(entries[[2]], size[2], path)
  if (header$mirror == 0) return(from_triplets(i, j, values, size))
  if (any(i < j) && any(i > j)) abort_file(path, "is called symmetric, but has both triangles.")
  from_triplets(c(i, j), c(j, i), c(values, header$mirror * values * (i != j)), size)
}

# The numbers in a value of each field, and the factor from one triangle to the other.
market_fields <- c(
  pattern = 0, real = 1, double = 1, integer = 1, "unsigned-integer" = 1, complex = 2
)
market_mirrors <- c(general = 0, symmetric = 1, hermitian = 1, "skew-symmetric" = -1)

market_header <- function(path) {
  connection <- file(attr(path, "unpacked"), "rt")
  on.exit(close(connection))
  lines <- 0
  next_words <- function(wanted) {
    repeat {
      line <- read_or_abort(path, readLines(connection, 1, warn = FALSE))
      lines <<- lines + 1
      if (length(line) == 0) return(character())
      if (grepl(wanted, line, useBytes = TRUE)) break
    }
    strsplit(trimws(tolower(iconv(line, "latin1", "ASCII", ""))), "\\s+")[[1]]
  }
  banner <- next_words("\\S")
  dense <- banner[3] %in% "array"
  width <- unname(market_fields[banner[4]]) + 2 * !dense
  mirror <- unname(market_mirrors[banner[5]])
  known <- c(is_market(banner[1]), banner[2] == "matrix", dense | banner[3] == "coordinate")
  if (!isTRUE(all(known, width > 0, !is.na(mirror)))) {
    abort_file(
      path, "starts with {describe(strtrim(paste(banner, collapse = ' '), 80))}.",
      'It must start like "%%MatrixMarket matrix coordinate integer general".'
    )
  }
  size <- suppressWarnings(as.numeric(next_words("^\\s*[^%[:space:]]")))
  entries <- market_size(size, dense, mirror, path)
  list(
    dense = dense, width = width, mirror = mirror, size = size[1:2], entries = entries,
    lines = lines
  )
}

# The number of entries. Nothing is allocated for a size that the file could not fill.
market_size <- function(size, dense, mirror, path) {
  whole <- !anyNA(size) && all(size == round(size) & size >= 0 & size <= .Machine$integer.max)
  if (!whole || length(size) != 3 - dense || (mirror != 0 && size[1] != size[2])) {
    abort_file(path, "has no valid size after its comments. Each number must be below 2^31.")
  }
  cells <- if (mirror == 0) prod(size) else size[1] * (size[1] + mirror) / 2
  entries <- if (dense) cells else size[3]
  if (2 * entries > file.size(attr(path, "unpacked"))) {
    abort_file(path, "is too small for {big_number(entries)} entries. It may have been cut short.")
  }
  check_claimed_size(size[1:2], entries, path)
  reserve_memory(16 * sum(size[1:2]) + 40 * entries)
  entries
}

# fread() is several times faster than scan(), but needs one separator and no comments.
market_entries <- function(path, header) {
  entries <- tryCatch(
    read_fields(path, skip = header$lines, fill = TRUE, integer64 = "double"),
    bnmf_error_file = function(e) NULL
  )
  clean <- function(column) is.numeric(column) && !is.object(column) && !anyNA(column)
  if (length(entries) != header$width || !all(vapply(entries, clean, NA))) {
    entries <- read_or_abort(path, scan(
      attr(path, "unpacked"), rep(list(""), header$width),
      skip = header$lines, fill = TRUE, quote = "", comment.char = "%", quiet = TRUE
    ))
    # Fortran writes D for the exponent of a double.
    number <- function(text) as.numeric(sub("[dD]", "e", iconv(text, "UTF-8", "ASCII")))
    entries <- suppressWarnings(lapply(entries, number))
  }
  complete_entries(entries, header$entries, path)
}

complete_entries <- function(entries, count, path) {
  if (!isTRUE(length(entries[[1]]) == count)) {
    abort_file(
      path, "should have {big_number(count)} entries, but has",
      "{big_number(length(entries[[1]]))}. It may have been cut short."
    )
  }
  for (column in Filter(anyNA, entries)) {
    abort_file(path, "lacks a number in entry {which(is.na(column))[1]}.")
  }
  unclass(entries)
}

market_index <- function(index, count, path) {
  if (length(index) > 0 && (!is.integer(index) || min(index) < 1 || max(index) > count)) {
    bad <- which(index < 1 | index > count | index != floor(index))[1]
    if (!is.na(bad)) {
      abort_file(
        path, "has the index {index[bad]} in entry {bad}.",
        "Indices must run from 1 to the size in its header, {big_number(count)}."
      )
    }
  }
  as.integer(index)
}

# The format of the UCI repository: the numbers of documents, words and entries, each on a line, and
# then a document, a word and a count on each. Gives its first row, below any title, or NULL.
bag_of_words_row <- function(cells) {
  if (length(cells) != 3) return(NULL)
  shapes <- apply(array(is_numeral(first_rows(cells)), c(min(lengths(cells), 100), 3)), 1, sum)
  at <- which(shapes > 0)[1]
  if (identical(shapes[at + 0:3], c(1L, 1L, 1L, 3L)) && all(cells[[2]][at + 0:2] == "")) at
}

read_bag_of_words <- function(cells, top, path) {
  numbers <- function(text) parse_counts(text, path, \(at) "its triplets")
  size <- numbers(cells[[1]][top + c(1, 0, 2)])
  entries <- lapply(cells, function(column) numbers(column[-seq_len(top + 2)]))
  complete_entries(entries, size[3], path)
  market_size(size, FALSE, 0, path)
  inform("Read a bag of words: {size[2]} document{?s}, now in columns, and {size[1]} word{?s}.")
  words <- market_index(entries[[2]], size[1], path)
  from_triplets(words, market_index(entries[[1]], size[2], path), entries[[3]], size[1:2])
}
