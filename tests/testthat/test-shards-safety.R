x <- austen$counts[1:300, 1:60]

test_that("processes that append to one folder take turns", {
  skip_without_fork()
  dir <- withr::local_tempdir()
  write_shards(x[, 1:20], dir)
  append <- function(samples) for (j in samples) write_shards(x[, j + 0:1], dir, TRUE, threads = 1)
  ends <- parallel::mclapply(list(seq(21, 39, 2), seq(41, 59, 2)), append, mc.cores = 2)
  expect_identical(ends, list(NULL, NULL))
  stored <- as_counts(count_shards(dir))
  expect_identical(dim(stored), dim(x))
  expect_identical(stored[, colnames(x)], x)
})

test_that("a writer that is killed leaves whole shards, and no lock", {
  skip_without_fork()
  withr::local_seed(1)
  dir <- withr::local_tempdir()
  write_shards(x, dir)
  for (delay in runif(3, 0, 0.1)) {
    before <- length(list.files(dir))
    kill_during(
      repeat write_shards(x, dir, TRUE, block_size = 500, threads = 1),
      function() length(list.files(dir)) > before, delay
    )
    stored <- as_counts(write_shards(x, dir, TRUE))
    expect_identical(stored, x[, rep_len(seq_len(ncol(x)), ncol(stored))])
  }
})

test_that("count_shards() never writes over other counts, and can be run again", {
  dir <- withr::local_tempdir()
  path <- withr::local_tempfile(fileext = ".rds")
  convert <- function(counts) {
    saveRDS(counts, path)
    count_shards(path, dir)
  }
  versions <- list(x, 2 * x, `colnames<-`(x, rev(colnames(x))))
  shards <- lapply(versions, convert)
  expect_identical(lapply(shards, as_counts), versions)
  unlink(shards[[1]]$blocks$path)
  expect_identical(convert(x), shards[[1]])
  expect_identical(as_counts(shards[[1]]), x)
  expect_length(list.files(dir), 3)
  expect_refusal(convert(-x), "counts", "negative")
  expect_length(list.files(dir), 3)
})

test_that("no change to the bytes of an index gives other counts", {
  dir <- withr::local_tempdir()
  write_shards(planted(3, 2)$x, dir)
  bytes <- readBin(index_path(dir), "raw", 1e5)
  refused <- function(at) {
    writeBin(replace(bytes, at, !bytes[at]), index_path(dir))
    inherits(tryCatch(count_shards(dir), error = identity), "bnmf_error_shard")
  }
  withr::local_seed(1)
  expect_true(all(vapply(c(sample(length(bytes) - 16, 100), length(bytes) - 0:7), refused, NA)))
  # Without its mark the seal is not found, and the index is compared with its blocks.
  expect_false(refused(length(bytes) - 8))
  expect_equal(as.matrix(as_counts(count_shards(dir))), planted(3, 2)$x)
})

test_that("an index without a checksum is compared with its blocks", {
  dir <- withr::local_tempdir()
  file.copy(list.files(test_path("fixtures", "shards-format-1"), full.names = TRUE), dir)
  index <- unclass(readRDS(index_path(dir)))
  bytes <- readBin(index_path(dir), "raw", 1e5)
  shifted <- function(totals) totals + c(1, -1, double(length(totals) - 2))
  changes <- list(
    feature_totals = shifted(index$feature_totals), sample_totals = shifted(index$sample_totals),
    feature_totals = 2 * index$feature_totals, sample_totals = index$sample_totals[-1],
    log_factorials = 1.001 * index$log_factorials, whole = !index$whole, sample_names = 1:30,
    blocks = index$blocks[3:1, ], blocks = transform(index$blocks, non_zeros = non_zeros + 1L)
  )
  for (at in seq_along(changes)) {
    changed <- replace(index, names(changes)[at], changes[at])
    saveRDS(structure(changed, class = "bnmf_shards"), index_path(dir))
    expect_error(count_shards(dir), class = "bnmf_error_shard")
  }
  # The length of a name, made negative, crashes readRDS(), which a sanitizer would report.
  withr::local_envvar(LD_PRELOAD = NA)
  at <- grepRaw("block-000001", bytes) - 4
  writeBin(replace(bytes, at, as.raw(0x80)), index_path(dir))
  expect_refusal(count_shards(dir), "shard", "damaged")
  writeBin(bytes, index_path(dir))
  write_shards(planted()$x, dir, TRUE)
  expect_s3_class(read_rds(index_path(dir), "shard", upgrade = stop), "bnmf_shards")
})
