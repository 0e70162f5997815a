# A limit on the size of a file makes a write fail part of the way through, as a full disk does.
skip_on_cran()
skip_on_os("windows")

# What `code` gives in another process, whose files cannot grow beyond so many bytes.
with_little_room <- function(bytes, code) {
  script <- withr::local_tempfile()
  writeLines(c("library(bnmf)", deparse(code)), script)
  # Not through Rscript: under qemu, a program that starts another loses the trap.
  r <- file.path(R.home("bin"), "R")
  limit <- sprintf("trap '' XFSZ; ulimit -f %d;", bytes %/% 512)
  system(paste(limit, shQuote(r), "--no-echo --no-restore -f", shQuote(script)), intern = TRUE)
}

test_that("a disk that fills loses neither shards nor a checkpoint", {
  x <- austen$counts
  dir <- withr::local_tempdir()
  write_shards(x[, 1:10], dir)
  path <- file.path(dir, "checkpoint")
  fit <- quote(
    bnmf(
      austen$counts, 4, "em",
      seed = 1, threads = 1, device = "cpu",
      control = bnmf_control(max_sweeps = 9, tol = 0, checkpoint = path, checkpoint_seconds = 0)
    )
  )
  stop_after_checkpoints(3, eval(fit))
  packed <- file.path(dir, "counts.csv.gz")
  write_file(c("gene,a", paste0("g", 1:2e4, ",1")), packed)
  before <- tools::md5sum(list.files(dir, full.names = TRUE))

  said <- with_little_room(5e4, bquote({
    path <- .(path)
    try_to <- \(code) writeLines(class(tryCatch(suppressMessages(code), error = identity))[1])
    try_to(write_shards(austen$counts, .(dir), TRUE))
    try_to(write_shards(austen$counts[, 1:2], .(dir), TRUE)) # The block fits, but not the index.
    try_to(count_shards(.(packed), .(dir)))
    try_to(.(fit))
  }))
  expect_identical(said, rep("bnmf_error_file", 4))
  expect_identical(tools::md5sum(list.files(dir, full.names = TRUE)), before)
  expect_identical(as_counts(write_shards(x[, 11:20], dir, TRUE)), x[, 1:20])
  resumed <- suppressMessages(quietly(eval(fit)))
  path <- NULL
  expect_identical(resumed, quietly(eval(fit)))
})
