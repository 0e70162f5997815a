x <- austen$counts[1:800, 1:90]
folder <- tempfile()
shards <- write_shards(x, folder, block_size = 1000)

test_that("shards hold the matrix exactly, and can be appended to", {
  expect_gt(nrow(shards$blocks), 4)
  expect_identical(as_counts(count_shards(folder)), x)
  expect_output(print(shards), "samples +90")
  other <- withr::local_tempdir()
  odd <- cbind(x[, 1:3] * 1e5, x[, 4:5] / 3, 0)
  write_shards(x[, 1:10], other)
  expect_refusal(write_shards(odd, other), "file", "append = TRUE")
  write_shards(Matrix::t(odd[800:1, ]), other, TRUE, samples_in = "rows", block_size = 1)
  both <- count_shards(c(other, folder))
  expect_identical(as_counts(both), cbind(x[, 1:10], odd, x))
  expect_warning(bnmf(both, 2, control = exactly(1)), class = "bnmf_warning_fractional")
  expect_refusal(bnmf(both, 2, "gibbs"), "counts", "whole counts")
})

test_that("any samples of shards are read without the rest of their blocks", {
  ends <- cumsum(shards$blocks$samples)
  for (wanted in list(1, 90, ends[2] + 0:1, c(2, 3, 47, 89), 1:90)) {
    expect_equal(unlist(map_blocks(shards, \(block, samples) samples, wanted)), wanted)
    expected <- unname(as.matrix(x[c(700, 3, 9), wanted, drop = FALSE]))
    expect_identical(dense_cells(list(x = shards), c(700, 3, 9), wanted), expected)
  }
})

test_that("a folder of format 1 opens whole", {
  stored <- count_shards(test_path("fixtures", "shards-format-1"))
  expect_equal(as.matrix(as_counts(stored)), planted()$x * rep(c(1, 1e5), c(1160, 40)))
})

test_that("files of other kinds become shards", {
  paths <- file.path(withr::local_tempdir(), c("a.rds", "b.rds", "c.mtx", "d.mtx"))
  saveRDS(x[, 1:20], paths[1])
  saveRDS(as.matrix(x[800:1, 21:90]), paths[2])
  expect_identical(as_counts(count_shards(paths[1:2])), x)
  Matrix::writeMM(x[, 1:20], paths[3])
  Matrix::writeMM(x[, 21:90], paths[4])
  expect_equal(as.matrix(as_counts(count_shards(paths[3:4]))), as.matrix(x), ignore_attr = TRUE)
  saveRDS(x[-1, ], paths[2])
  expect_refusal(count_shards(paths[1:2]), "shard", "b.rds.*799, not 800")
  expect_refusal(count_shards(c(paths[1], "nowhere.rds")), "shard", "nowhere.rds.*not exist")
  writeLines("text", paths[2])
  expect_refusal(count_shards(paths[2]), "shard", "b.rds")
  withr::local_dir(dirname(paths[1]))
  Matrix::writeMM(x[-1, ], "e")
  expect_refusal(count_shards(c("c.mtx", "e")), "shard", "^In e: .*799, not 800")
  Matrix::writeMM(-x, "e")
  expect_refusal(count_shards("e"), "counts", "^In e: .*negative")
})

test_that("a DelayedMatrix is read in blocks, sparse or dense", {
  skip_if_not_installed("HDF5Array")
  path <- withr::local_tempfile(fileext = ".h5")
  on_disk <- HDF5Array::writeHDF5Array(x, path, "counts", with.dimnames = TRUE, as.sparse = TRUE)
  expect_identical(as_counts(count_shards(on_disk)), x)
  dense <- DelayedArray::DelayedArray(as.matrix(x))
  expect_identical(as_counts(write_shards(dense, withr::local_tempdir(), block_size = 999)), x)
  before <- list.files(tempdir())
  fit <- bnmf(on_disk, 3, seed = 1, device = "cpu", control = exactly(5))
  expect_identical(fit, bnmf(x, 3, seed = 1, device = "cpu", control = exactly(5)))
  expect_identical(predict(fit, on_disk), predict(fit, x))
  expect_identical(list.files(tempdir()), before)
  x[2, 2] <- NA
  expect_refusal(count_shards(DelayedArray::DelayedArray(x)), "counts", "NA in row 2")
})

test_backends("shards give the fit of the matrix, held or streamed", backends = devices, {
  for (method in c(point_methods, "gibbs")) {
    whole <- short_fit(x, method, device = device)
    held <- short_fit(shards, method, device = device)
    expect_same_fit(held, whole)
    for (memory in c(0, 6e4)) {
      expect_identical(short_fit(shards, method, device = device, block_memory = memory), held)
    }
  }
  expect_equal(held$dispersion, whole$dispersion, tolerance = 1e-3)
  known <- whole$w[, 1:2]
  expect_same_fit(
    bnmf(shards, 4, "vb", known = known, restarts = 3, seed = 1, device = device),
    bnmf(x, 4, "vb", known = known, restarts = 3, seed = 1, device = device)
  )
})

test_backends("predict() and select_rank() take shards", backends = devices, {
  fit <- bnmf(x, 3, seed = 1)
  expect_identical(predict(fit, shards), predict(fit, x))
  choose <- function(counts) {
    select_rank(counts, 2:3, 3, seed = 1, device = device, control = exactly(20))
  }
  expect_equal(choose(shards)$scores, choose(x)$scores, tolerance = 1e-5)
  small <- write_shards(planted(size = 200)$x, withr::local_tempdir(), block_size = 400)
  expect_message(bnmf(small, seed = 1, device = device), "Chose rank 3")
})

test_that("a missing, truncated, damaged or mismatched shard is named", {
  damage <- function(change, pattern) {
    copy <- withr::local_tempdir()
    file.copy(list.files(folder, full.names = TRUE), copy)
    opened <- count_shards(copy)
    path <- opened$blocks$path[3]
    change(path, readBin(path, "raw", 1e6))
    expect_refusal(
      bnmf(opened, 2, control = exactly(1)), "shard", paste("block-000003.bin", pattern)
    )
    expect_refusal(as_counts(count_shards(copy)), "shard", paste("block-000003.bin", pattern))
  }
  flip <- function(at) function(path, bytes) writeBin(replace(bytes, at, !bytes[at]), path)
  damage(function(path, bytes) unlink(path), "is missing")
  damage(function(path, bytes) writeBin(bytes[1:500], path), "is truncated")
  damage(function(path, bytes) writeBin(raw(), path), "is truncated")
  damage(function(path, bytes) file.copy(shards$blocks$path[2], path, TRUE), "does not match")
  damage(flip(1), "is not a shard")
  damage(flip(9), "was written by a newer")
  for (at in c(54, 2000, file.size(shards$blocks$path[3]))) damage(flip(at), "is damaged")
  expect_refusal(bnmf(replace(shards, "sample_totals", 1), 2), "shard", "not a valid index")
})

test_that("a write that fails leaves the earlier shards whole", {
  copy <- withr::local_tempdir()
  write_shards(x[, 1:10], copy)
  files <- list.files(copy)
  expect_refusal(write_shards(x[-1, ], copy, TRUE), "shard", "799, not 800")
  expect_refusal(write_shards(replace(x, 1, NA), copy, TRUE), "counts", "Shards cannot hold")
  skip_if_not(file.exists("/dev/full"))
  for (full in c("block-000003.bin", "index.rds.partial")) {
    file.symlink("/dev/full", file.path(copy, full))
    expect_refusal(write_shards(x, copy, TRUE, block_size = 5000), "file", "Cannot write")
    expect_identical(list.files(copy), files)
  }
  expect_identical(as_counts(count_shards(copy)), x[, 1:10])
})

test_that("a block with good sums but a feature out of range is refused", {
  path <- withr::local_tempfile()
  for (at in c(1, 300, length(x@i))) {
    for (feature in c(-1L, nrow(x), .Machine$integer.max)) {
      wrong <- x
      wrong@i[at] <- feature
      block <- data.frame(path = path, samples = ncol(x), non_zeros = length(x@i))
      block$checksum <- native("write_block", list(x = wrong, path = path))$checksum
      expect_refusal(native("read_block", list(blocks = block, features = nrow(x))), "shard", "dam")
    }
  }
})
