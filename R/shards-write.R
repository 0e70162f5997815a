# Writes `x` after the blocks of `earlier`, and then the index, which makes them part of the shards.
# The features must be those of `like`.
write_blocks <- function(x, dir, earlier, block_size, samples_in, threads, like = earlier) {
  dir <- make_folder(dir)
  parts <- if (!is.null(earlier)) list(earlier)
  written <- character()
  on.exit(unlink(written))
  cli::cli_progress_bar("Writing blocks")

  write_block <- function(block) {
    data <- block_data(block, threads)
    if (!is.null(rownames(like)) && setequal(rownames(data$x), rownames(like))) {
      rows <- match_rows(data$x, like, "x")
      if (is.unsorted(rows)) data <- block_data(data$x[order(rows), , drop = FALSE], threads)
    }
    if (!is.null(like)) check_same_features(data$x, like)
    path <- file.path(dir, sprintf("block-%06d.bin", NROW(earlier$blocks) + length(written) + 1))
    written <<- c(written, path)
    checksum <- native("write_block", list(x = data$x, path = enc2native(path)))$checksum
    parts[[length(parts) + 1]] <<- block_index(data, path, checksum)
    if (length(parts) > 64) parts <<- list(join_shards(parts)) # Each has a total for every feature.
    cli::cli_progress_update(.envir = parent.env(environment()))
  }
  each_message_once(if (is_stream(x)) {
    cut_stream(x, block_size, dir, write_block)
  } else {
    cut_blocks(x, block_size, samples_in, threads, write_block)
  })

  index <- join_shards(parts)
  suspendInterrupts({
    write_index(index, dir)
    written <- character()
  })
  index
}

# Shards in a folder of `dir` that is named after what they hold. So other counts never replace
# them, and the same counts take no more room when they come again.
convert_to_shards <- function(x, dir, part, block_size, threads, like) {
  unfinished <- scratch_path(dir = make_folder(dir))
  write_blocks(x, unfinished, NULL, block_size, "columns", threads, like)
  digest <- substr(tools::md5sum(index_path(unfinished)), 1, 16)
  folder <- make_folder(file.path(dir, sprintf("part-%05d-%s", part, digest)))
  for (name in c(list.files(unfinished, "^block"), "index.rds")) {
    move_file(file.path(unfinished, name), file.path(folder, name))
  }
  read_index(folder)
}
