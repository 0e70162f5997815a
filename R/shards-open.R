#' Counts on disk
#'
#' For counts that are too large for memory. Shards are a matrix on disk, in blocks of samples:
#' `write_shards()` writes them, and `count_shards()` opens them or makes them from files. [bnmf()],
#' [predict()][predict.bnmf_fit], [select_rank()], [component_markers()], [component_effects()],
#' [component_quality()] and `component_counts(by = )` take them as they take a matrix, whatever
#' their size. Other functions first read them into memory.
#'
#' A write that fails or is killed leaves the shards as they were. Processes that append to one
#' folder take turns. Shards hold no `NA`, and at most 2^31 - 1 samples.
#'
#' `count_shards()` converts an HDF5 file block by block, so its memory follows `block_size`, at
#' about 100 bytes a non-zero, and not the size of the file. Other files are read whole, one at a
#' time. Each gets a folder in `dir` that is named after its contents, and which `count_shards()`
#' opens again at once. A conversion that is killed leaves a folder whose name begins with
#' `unfinished-`, which can be deleted.
#'
#' @inheritParams common-arguments
#' @param x Counts, as for [bnmf()]. A `DelayedMatrix` is read block by block.
#' @param dir For `write_shards()`, the folder, which is made if need be. For `count_shards()`,
#'   where to put what has to be converted: name a shared folder if other machines are to read it.
#' @param append Add the samples to the shards that are already there?
#' @param block_size About the most non-zeros in a block. Streaming holds two blocks in memory,
#'   at 12 bytes a non-zero.
#' @param paths Folders of shards, `.rds` files that hold counts, or whatever [read_counts()] reads,
#'   all with the same features. Their samples go side by side. Or a `DelayedMatrix`.
#' @param columns,layer,feature_type As for [read_counts()].
#' @return A `bnmf_shards`, which has a `dim()` and `dimnames()`, and holds no counts.
#' @seealso `vignette("large-data", package = "bnmf")`
#' @examples
#' folder <- tempfile()
#' write_shards(austen$counts[, 1:100], folder)
#' write_shards(austen$counts[, 101:269], folder, append = TRUE)
#' bnmf(count_shards(folder), rank = 6, seed = 1)
#' @export
write_shards <- function(x, dir, append = FALSE, ..., block_size = 8e6,
                         samples_in = c("columns", "rows"), threads = NULL) {
  check_dots_empty(...)
  dir <- check_path(dir)
  append <- check_flag(append)
  block_size <- check_whole(block_size, 1, 1e9)
  if (!missing(samples_in)) samples_in <- check_choice(samples_in)
  threads <- resolve_threads(threads)
  if (missing(x)) abort("counts", "{.arg x} is missing. Give a matrix of counts.")
  force(x)
  hold_lock(file.path(make_folder(dir), ".lock"), Inf)
  earlier <- if (file.exists(index_path(dir))) read_index(dir)
  if (!is.null(earlier) && !append) {
    abort(
      "file", "{.file {dir}} already holds shards.",
      "Add to them with {.code append = TRUE}, or choose another folder."
    )
  }
  invisible(write_blocks(x, dir, earlier, block_size, samples_in, threads))
}

#' @rdname write_shards
#' @export
count_shards <- function(paths, dir = tempfile("shards"), ..., threads = NULL, block_size = 8e6,
                         columns = NULL, layer = NULL, feature_type = NULL) {
  check_dots_empty(...)
  dir <- check_path(dir)
  threads <- resolve_threads(threads)
  block_size <- check_whole(block_size, 1, 1e9)
  if (!missing(paths) && is_delayed(paths)) {
    return(convert_to_shards(paths, dir, 1, block_size, threads, NULL))
  }
  paths <- check_paths(paths)
  how <- how_to_read(paths, NULL, NULL, columns, layer, feature_type)
  labels <- file_labels(paths)
  open <- function(part, like) {
    path <- paths[[part]]
    sharded <- is_shard_folder(path)
    if (!sharded) make_folder(dir) # A bad folder should not wait for a long read.
    found <- if (sharded) read_index(path) else open_part(path, c(how, label = labels[part]))
    naming_file(path, {
      if (!sharded) found <- convert_to_shards(found, dir, part, block_size, threads, like)
      if (!is.null(like)) check_same_features(found, like)
      found
    })
  }
  parts <- vector("list", length(paths))
  each_message_once(for (part in cli::cli_progress_along(paths, "Opening shards")) {
    parts[[part]] <- open(part, parts[[1]])
  })
  check_shards(join_shards(parts), "paths")
}

check_paths <- function(paths) {
  if (missing(paths) || !is_names(paths)) {
    abort("argument", "{.arg paths} must be the names of files or folders, or a DelayedMatrix.")
  }
  for (absent in paths[!file.exists(paths)]) abort("shard", "{.file {absent}} does not exist.")
  paths
}

is_shard_folder <- function(path) {
  file.exists(index_path(path)) || length(list.files(path, "^block-[0-9]+[.]bin$")) > 0
}

open_part <- function(path, how, frame = parent.frame()) {
  if (!grepl("[.]rds$", path, ignore.case = TRUE)) return(open_counts(path, how, frame))
  stored <- first_problem(readRDS(attr(unpack(path), "unpacked")))
  if (!is.null(stored$problem)) abort("shard", "Cannot read {.file {path}}: {stored$problem}")
  stored$value
}

naming_file <- function(path, code) {
  tryCatch(code, bnmf_error = function(e) {
    e$message <- paste0("In ", path, ": ", conditionMessage(e))
    stop(e)
  })
}

is_delayed <- function(x) isS4(x) && methods::is(x, "DelayedMatrix")

check_same_features <- function(x, like) {
  if (nrow(x) == nrow(like) && identical(rownames(x), rownames(like))) return(invisible())
  other <- which(rownames(x)[seq_len(nrow(like))] != rownames(like))[1]
  abort(
    "shard", "These counts do not have the features of the earlier ones:",
    if (nrow(x) != nrow(like)) "they have {nrow(x)}, not {nrow(like)}.",
    if (!is.na(other)) "Feature {other} is {describe(rownames(x)[other])}.",
    "Give the same features, with the same names."
  )
}
