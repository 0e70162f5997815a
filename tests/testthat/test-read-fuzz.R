# Damaged files give a classed error or a result, and a stored file never gives a wrong one. `make
# fuzz` runs many more trials, under AddressSanitizer.
skip_on_cran()
trials <- as.integer(Sys.getenv("BNMF_FUZZ_TRIALS", "40"))
seed <- as.integer(Sys.getenv("BNMF_FUZZ_SEED", "1"))

damage <- function(bytes) {
  at <- sample(length(bytes), 1)
  stretch <- at:min(at + rpois(1, 4), length(bytes))
  word <- (at - 1) %/% 4 * 4 + 1:4
  edge <- sample(c(-2L, -1L, 0L, 1L, 65536L, .Machine$integer.max), 1)
  marks <- c("\n", "\t", ",", ";", " ", '"', "%", "-", "{", "NA", "1e999", "99999999999", "\r", "")
  switch(sample(7, 1),
    replace(bytes, at, xor(bytes[at], as.raw(2^sample(0:7, 1)))),
    replace(bytes, stretch, as.raw(sample(0:255, length(stretch), TRUE))),
    replace(bytes, word, writeBin(edge, raw(), endian = sample(c("big", "little"), 1))),
    bytes[seq_len(at - 1)],
    bytes[-stretch],
    append(bytes, bytes[stretch], at),
    append(bytes[-at], charToRaw(sample(marks, 1)), at - 1)
  )
}

# What went wrong when use(path) met damaged copies of the `paths`, in their own places.
fuzz <- function(paths, use, times = 1) {
  withr::local_seed(seed)
  # The process that reads a damaged file is allowed to crash, which a sanitizer would report.
  withr::local_envvar(LD_PRELOAD = NA)
  unlist(lapply(seq_len(trials), function(trial) {
    path <- sample(paths, 1)
    whole <- readBin(path, "raw", 1e6)
    on.exit(writeBin(whole, path))
    bytes <- whole
    for (time in seq_len(sample(times, 1))) if (length(bytes) > 0) bytes <- damage(bytes)
    writeBin(bytes, path)
    unclassed(paste("trial", trial, "in", basename(path)), use(path))
  }))
}

copy_of <- function(paths, frame = parent.frame()) {
  dir <- withr::local_tempdir(.local_envir = frame)
  file.copy(paths, dir)
  file.path(dir, basename(paths))
}

test_that("a reader's complaint about bytes that are not text is still a message", {
  path <- withr::local_tempfile()
  writeBin(c(charToRaw("a\tb\nc\td\n"), as.raw(c(127, 255, 255, 99, 10))), path)
  expect_refusal(read_fields(unpack(path), sep = "\t"), "file", "<ff><ff>c")
})

test_that("damaged tables and Matrix Market files are read or refused", {
  paths <- list.files(input("."), "[.](csv|tsv|txt|sf|tab|shared|mtx)$", full.names = TRUE)
  use <- function(path) methods::validObject(read_counts(path))
  expect_null(fuzz(copy_of(paths), use, times = 3))
  folder <- copy_of(list.files(input("empty-symbol"), full.names = TRUE))
  expect_null(fuzz(folder, function(path) use(dirname(path))))
})

test_that("damaged shards give their counts or an error", {
  x <- planted()$x
  new <- dirname(write_shards(x, withr::local_tempdir(), block_size = 300)$blocks$path[1])
  old <- copy_of(list.files(test_path("fixtures", "shards-format-1"), full.names = TRUE))
  for (paths in list(list.files(new, full.names = TRUE), old)) {
    fit <- function(path) {
      shards <- count_shards(dirname(path))
      fit <- bnmf(shards, 2, seed = 1, threads = 1, device = "cpu", control = exactly(2))
      list(unname(fit$w), fit$log_lik, as_counts(shards)@x)
    }
    expected <- despite_large_cells(fit(paths[1]))
    expect_null(fuzz(paths, function(path) stopifnot(all.equal(fit(path), expected))))
  }
})

test_that("a damaged checkpoint resumes to the same fit, or gives an error", {
  for (method in c("vb", "gibbs")) {
    fit <- function(path, ...) short_fit(planted()$x, method, checkpoint = path, ...)
    new <- withr::local_tempfile()
    stop_after_checkpoints(3, fit(new, checkpoint_seconds = 0))
    old <- copy_of(test_path("fixtures", sprintf("checkpoint-%s-format-1.rds", method)))
    expected <- fit(NULL)$w
    same <- function(w) stopifnot(all.equal(w, expected, tolerance = 1e-6))
    expect_null(fuzz(new, function(path) same(fit(path)$w)))
    # A chain from format 1 keeps the estimate of that format.
    expected <- suppressMessages(fit(copy_of(old)))$w
    expect_null(fuzz(old, function(path) same(fit(path)$w)))
  }
})
