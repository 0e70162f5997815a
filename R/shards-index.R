# A `bnmf_shards` is the index of one folder or of several. docs/formats.md describes it.

shards_format_version <- 1L

is_shards <- function(x) inherits(x, "bnmf_shards")

index_path <- function(dir) file.path(dir, "index.rds")

read_index <- function(dir) {
  path <- index_path(dir)
  opened <- function(index) {
    check_shards(index, path, files = FALSE)
    index$blocks$path <- file.path(normalizePath(dir), basename(index$blocks$path))
    index
  }
  opened(read_rds(path, "shard", upgrade = \(index) check_sums(opened(index), path)))
}

# An index without a seal is compared with what its blocks hold.
check_sums <- function(index, arg) {
  found <- NULL
  map_blocks(check_shards(index, arg), function(block, samples) {
    part <- block_index(block_data(block, 1L), "", 0)
    part$sample_names <- NULL
    found <<- if (is.null(found)) part else join_shards(list(found, part))
    NULL
  })
  sums <- c("feature_totals", "sample_totals", "log_factorials", "whole")
  same <- function(a, b) all(abs(a - b) <= 1e-12 * abs(b) + 1e-9)
  if (!all(mapply(same, unclass(index)[sums], unclass(found)[sums]))) {
    abort("shard", "{.file {arg}} does not agree with its blocks. Restore it, or write them again.")
  }
  index
}

write_index <- function(index, dir) {
  index$blocks$path <- basename(index$blocks$path)
  write_rds(index, index_path(dir))
}

block_index <- function(data, path, checksum) {
  x <- data$x
  index <- list(
    blocks = data.frame(
      path = path, samples = ncol(x), non_zeros = length(x@x), checksum = checksum
    ),
    feature_names = rownames(x), sample_names = colnames(x),
    feature_totals = data$feature_totals, sample_totals = data$sample_totals,
    log_factorials = data$log_factorials, whole = data$first_fraction == 0,
    format_version = shards_format_version
  )
  index$repeated <- repeated_names(x)
  structure(index, class = "bnmf_shards")
}

join_shards <- function(parts) {
  each <- function(field) lapply(parts, `[[`, field)
  if (sum(as.double(lengths(each("sample_totals")))) > .Machine$integer.max) {
    abort("size", "Shards can hold at most 2^31 - 1 samples.")
  }
  joined <- parts[[1]]
  joined$blocks <- do.call(rbind, each("blocks"))
  if (any(lengths(each("sample_names")) > 0)) {
    joined$sample_names <- unlist(lapply(parts, \(part) colnames(part) %||% character(ncol(part))))
  }
  joined$feature_totals <- Reduce(`+`, each("feature_totals"))
  joined$sample_totals <- unlist(each("sample_totals"))
  joined$log_factorials <- sum(unlist(each("log_factorials")))
  joined$whole <- all(unlist(each("whole")))
  joined
}

is_block_table <- function(blocks) {
  columns <- c(path = "character", samples = "integer", non_zeros = "integer", checksum = "double")
  is.data.frame(blocks) && identical(vapply(blocks, typeof, ""), columns) && nrow(blocks) > 0 &&
    all(lengths(blocks) == nrow(blocks)) && !anyNA(blocks) &&
    all(validEnc(blocks$path), blocks$samples >= 1, blocks$non_zeros >= 0)
}

is_index <- function(x) {
  is_block_table(x$blocks) && all(
    is_non_negative(x$feature_totals), is_non_negative(x$sample_totals, sum(1 * x$blocks$samples)),
    is_number(x$log_factorials), isTRUE(x$whole) || isFALSE(x$whole),
    lengths(dimnames(x)) == 0 | lengths(dimnames(x)) == dim(x),
    vapply(dimnames(x), function(names) is.null(names) || is.character(names), NA)
  ) && isTRUE(all.equal(sum(x$feature_totals), sum(x$sample_totals), tolerance = 1e-9))
}

# With `files`, also that each block is there and has the size and the header that it should.
check_shards <- function(x, arg, files = TRUE) {
  version <- if (is.list(x) && is_shards(x)) x[["format_version"]]
  if (is_number(version) && version > shards_format_version) {
    abort("shard", "{.arg {arg}} was written by a newer version of bnmf. Update the package.")
  }
  if (!is_number(version) || !is_index(x)) {
    abort("shard", "{.arg {arg}} is not a valid index of shards. Open or write them again.")
  }
  if (files) native("check_blocks", list(blocks = x$blocks, features = nrow(x)))
  x
}

#' @export
dim.bnmf_shards <- function(x) c(length(x$feature_totals), length(x$sample_totals))

#' @export
dimnames.bnmf_shards <- function(x) list(x$feature_names, x$sample_names)

#' @export
print.bnmf_shards <- function(x, ...) {
  check_shards(x, "x", files = FALSE)
  print_fields("<bnmf_shards>", list(
    features = big_number(nrow(x)), samples = big_number(ncol(x)),
    "non-zeros" = big_number(non_zeros(x)), blocks = big_number(nrow(x$blocks))
  ))
  invisible(x)
}
