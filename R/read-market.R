# Matrix::readMM() reads no dense files, and drops entries past the number in the header.

is_market <- function(lines) any(grepl("%MatrixMarket", lines, ignore.case = TRUE))

read_market <- function(path) {
  header <- market_header(path)
  size <- header$size
  width <- if (header$dense) 1 else if (header$pattern) 2 else 3
  entries <- if (header$entries == 0 && header$last) {
    rep(list(double()), width)
  } else {
    read_fields(path, skip = header$lines, sep = header$sep, fill = TRUE, integer64 = "double")
  }
  if (length(entries) != width || length(entries[[1]]) != header$entries) {
    abort_file(
      path, "should have {big_number(header$entries)} entries of {width} number{?s}, but has",
      "{big_number(length(entries[[1]]))} of {length(entries)}. It may have been cut short."
    )
  }
  values <- if (header$pattern) rep(1, header$entries) else market_values(entries[[width]], path)
  if (header$dense) {
    stored <- if (header$symmetric) lower.tri(diag(size[1]), TRUE) else array(TRUE, size)
    entries <- list(row(stored)[stored], col(stored)[stored])
  }
  i <- market_index(entries[[1]], size[1], path)
  j <- market_index(entries[[2]], size[2], path)
  reserve_memory(16 * sum(size))
  if (!header$symmetric) return(from_triplets(i, j, values, size))
  from_triplets(c(i, j), c(j, i), c(values, values * (i != j)), size)
}

market_header <- function(path) {
  lines <- trimws(first_lines(path))
  words <- function(line) strsplit(line, "[ \t]+")[[1]]
  kind <- paste(words(tolower(lines[1]))[-1], collapse = " ")
  known <- "^matrix (coordinate pattern|(coordinate|array) (real|integer)) (general|symmetric)$"
  if (!is_market(lines) || !grepl(known, kind)) {
    abort_file(
      path, "starts with {describe(strtrim(lines[1], 80))}.",
      "It must be a Matrix Market matrix of real or whole numbers, general or symmetric."
    )
  }
  has <- function(word) grepl(word, kind, fixed = TRUE)
  content <- setdiff(which(nzchar(lines) & !startsWith(lines, "%")), 1)
  size <- suppressWarnings(as.numeric(words(lines[content[1]])))
  whole <- !anyNA(size) && all(size == round(size) & size >= 0 & size <= .Machine$integer.max)
  if (!whole || length(size) != 3 - has("array") || (has("symmetric") && size[1] != size[2])) {
    abort_file(path, "has no valid size after its comments. Each number must be below 2^31.")
  }
  all_cells <- if (has("symmetric")) choose(size[1] + 1, 2) else prod(size)
  list(
    dense = has("array"), pattern = has("pattern"), symmetric = has("symmetric"), size = size[1:2],
    entries = if (has("array")) all_cells else size[3], lines = content[1],
    last = length(content) == 1, sep = if (grepl("\t", lines[content[2]])) "\t" else " "
  )
}

market_values <- function(values, path) {
  if (is.numeric(values) && !anyNA(values)) return(values)
  numbers <- suppressWarnings(as.numeric(if (is.object(values)) format(values) else values))
  bad <- which(is.na(numbers))[1]
  if (!is.na(bad)) abort_file(path, "has no number in entry {bad}, but {describe(values[bad])}.")
  numbers
}

market_index <- function(index, count, path) {
  index <- market_values(index, path)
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
