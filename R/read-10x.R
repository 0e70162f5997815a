# A Matrix Market file with the names that 10x Genomics writes beside it, or its folder.
read_10x <- function(path, feature_type) {
  in_folder <- dir.exists(path)
  folder <- if (in_folder) path else dirname(path)
  if (in_folder) path <- unpack(only_file(folder, "matrix.mtx", "matrix[.]mtx"))
  features <- beside_matrix(path, "features|genes|peaks")
  barcodes <- beside_matrix(path, "barcodes")
  if (in_folder) {
    features <- features %||% only_file(
      folder, "features.tsv, genes.tsv or peaks.bed", "(features|genes)[.]tsv|peaks[.]bed"
    )
    barcodes <- barcodes %||% only_file(folder, "barcodes.tsv", "barcodes[.]tsv")
  }
  size <- market_header(path)$size
  features <- read_10x_names(features, size[1], "rows", in_folder)
  barcodes <- read_10x_names(barcodes, size[2], "columns", in_folder)
  kept <- kept_features(if (length(features) > 2) features[[3]], feature_type, path)
  counts <- read_market(path)
  symbols <- symbols_or_ids(features[[min(2, length(features))]], features[[1]])
  counts@Dimnames <- list(symbols, barcodes[[1]])
  if (is.null(kept)) counts else counts[kept, , drop = FALSE]
}

# Of a file and its compressed copy, the file.
list_files <- function(folder, pattern) {
  found <- sort(list.files(folder, sprintf("(%s)([.](gz|bz2|xz))?$", pattern)), method = "radix")
  found[!duplicated(sub("[.](gz|bz2|xz)$", "", found))]
}

only_file <- function(folder, name, pattern) {
  found <- list_files(folder, pattern)
  if (length(found) == 1) return(file.path(folder, found))
  abort_file(
    folder, "must hold one {name}, and holds",
    if (length(found) > 1) "{.val {found}}. Give one matrix as the path, or several to join them.",
    if (length(found) == 0) "none. Give files, or a folder such as filtered_feature_bc_matrix."
  )
}

# The file whose name has `word` where that of the matrix has "matrix".
beside_matrix <- function(path, word) {
  stem <- function(name, word) {
    pattern <- sprintf("(.*)(?:%s)(.*)[.](mtx|tsv|txt|bed)([.](gz|bz2|xz))?$", word)
    sub(pattern, "\\1/\\2", name, perl = TRUE)
  }
  found <- list_files(dirname(path), sprintf("(%s).*[.](tsv|txt|bed)", word))
  found <- found[stem(found, word) == stem(basename(path), "matrix")]
  if (length(found) > 0) file.path(dirname(path), found[1])
}

# The columns of a file of names. Unless they are `needed`, those that do not fit are passed over.
read_10x_names <- function(path, count, side, needed) {
  if (is.null(path)) return(NULL)
  path <- unpack(path)
  names <- read_fields(path, sep = "\t", colClasses = "character", na.strings = NULL, fill = TRUE)
  require_utf8(as.character(unlist(names, use.names = FALSE)), path)
  if (grepl("[.]bed([.][a-z2]+)?$", path) && length(names) > 2) {
    names <- data.frame(sprintf("%s:%s-%s", names[[1]], names[[2]], names[[3]]))
  }
  if (nrow(names) == count) return(names)
  misfit <- "has {nrow(names)} line{?s}, but the matrix has {count} {side}."
  if (needed) abort_file(path, misfit, "It needs a line for each, and no header.")
  warn("names", "{describe(path)}", misfit, "Its names were not used.")
  NULL
}

symbols_or_ids <- function(symbols, ids) {
  blank <- !nzchar(symbols)
  if (any(blank)) {
    inform("{sum(blank)} feature{?s} had no symbol, and took {?its/their} identifier{?/s}.")
    symbols[blank] <- ids[blank]
  }
  symbols
}

# The rows of the kinds that are wanted, or NULL for all. Antibodies, guides and peaks are counted
# on scales of their own, so by default the genes are taken alone.
kept_features <- function(kinds, feature_type, path) {
  if (is.null(feature_type)) {
    if (length(unique(kinds)) < 2) return(NULL)
    feature_type <- kinds[grepl("^gene", kinds, ignore.case = TRUE)][1]
    inform(
      "The features are of several kinds: {.val {unique(kinds)}}.",
      if (!is.na(feature_type)) "Took only {describe(feature_type)}.",
      "Choose with {.code feature_type =}."
    )
    if (is.na(feature_type)) return(NULL)
  }
  for (unknown in setdiff(feature_type, kinds)) {
    abort(
      "argument", "{.arg feature_type} is {describe(unknown)}, but {describe(path)} has",
      if (is.null(kinds)) "no kinds of feature." else "only {.val {unique(kinds)}}."
    )
  }
  which(kinds %in% feature_type)
}
