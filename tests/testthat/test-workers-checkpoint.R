x <- austen$counts[1:800, 1:90]

test_backends("a fit that is stopped again and again ends as an unbroken one", backends = devices, {
  shards <- write_shards(x, withr::local_tempdir(), block_size = 2500)
  for (method in c(point_methods, "gibbs")) {
    for (counts in list(replace(x, 1:9, NA), shards)) {
      path <- withr::local_tempfile()
      fit <- function(...) short_fit(counts, method, restarts = 2, chains = 2, device = device, ...)
      resumed <- NULL
      stops <- -1
      while (is.null(resumed)) {
        # A GPU makes several sweeps between two checkpoints.
        written <- if (device == "cpu") 5 else 3
        resumed <- stop_after_checkpoints(written, fit(checkpoint = path, checkpoint_seconds = 0))
        stops <- stops + 1
      }
      expect_gt(stops, 1)
      expect_identical(resumed, fit())
    }
  }
})

test_that("a process killed at random moments resumes to the identical fit", {
  skip_on_cran()
  skip_on_os("windows")
  skip_if(has_gpu, "A forked child may not follow CUDA.")
  withr::local_seed(1)
  path <- withr::local_tempfile()
  # Under a sanitizer, choosing the priors would take longer than the wait for a first checkpoint.
  fit <- function(...) {
    suppressMessages(
      pinned(austen$counts, 6, "vb", seed = 1, threads = 1, control = exactly(300, ...))
    )
  }
  progress <- function() {
    if (file.exists(path)) length(readRDS(path)$progress$snapshot$trace$moved) else 0
  }
  for (kill in 1:6) {
    before <- progress()
    child <- parallel::mcparallel(fit(checkpoint = path, checkpoint_seconds = 0))
    deadline <- Sys.time() + 60
    while (progress() <= before && Sys.time() < deadline) Sys.sleep(0.002)
    Sys.sleep(stats::runif(1, 0, 0.02))
    tools::pskill(child$pid, tools::SIGKILL)
    suppressWarnings(parallel::mccollect(child))
    # Each child went on from the last, and was killed before the end.
    expect_gt(progress(), before)
  }
  expect_identical(fit(checkpoint = path), fit())

  # A resumed fit that began again would also be identical, so its snapshot must matter.
  unlink(path)
  stop_after_checkpoints(5, fit(checkpoint = path, checkpoint_seconds = 0))
  saved <- readRDS(path)
  saved$progress$snapshot$samples$now[, 1:100] <- 1
  saved$checksum <- progress_checksum(saved$progress)
  saveRDS(saved, path)
  expect_false(identical(fit(checkpoint = path)$trace, fit()$trace))
})

test_that("a GPU that lacks the memory gives way to the CPU, if the choice was ours", {
  package <- asNamespace("bnmf")
  lacking <- quote(if (name != "cpu") raise("memory", "This needs more than the GPU has."))
  present <- quote(choose_device <- function(...) "cuda:0")
  suppressMessages({
    trace("gpu_number", lacking, print = FALSE, where = package)
    trace("worker_open", present, print = FALSE, where = package)
  })
  withr::defer(suppressMessages(untrace(c("gpu_number", "worker_open"), where = package)))
  shards <- write_shards(x, withr::local_tempdir(), block_size = 2500)
  expect_identical(short_fit(shards, "vb", device = "auto")$device, "cpu")
  path <- withr::local_tempfile()
  expect_identical(short_fit(x, "gibbs", device = "auto", checkpoint = path)$device, "cpu")
  expect_refusal(short_fit(shards, "vb", device = "cuda"), "memory", "the GPU")
})

test_that("a checkpoint of other data or settings is refused, and kept", {
  path <- withr::local_tempfile()
  fit <- function(counts = x, rank = 3, sweeps = 5, ...) {
    bnmf(counts, rank, ..., control = exactly(sweeps, checkpoint = path))
  }
  first <- fit()
  expect_message(expect_identical(fit(), first), "Resuming")
  saved <- readBin(path, "raw", 1e7)
  expect_refusal(fit(x[, c(2, 1, 3:90)]), "checkpoint", "another `x`")
  expect_refusal(fit(rank = 4), "checkpoint", "another `rank`")
  expect_refusal(fit(sweeps = 6), "checkpoint", "another `max_sweeps`")
  expect_refusal(fit(seed = -1), "checkpoint", "another `seed`")
  expect_refusal(fit(prior = bnmf_prior(1)), "checkpoint", "another `prior`")
  expect_identical(readBin(path, "raw", 1e7), saved)

  writeBin(replace(saved, 9000, !saved[9000]), path)
  expect_refusal(fit(), "checkpoint", "is damaged")
  writeBin(saved[1:9000], path)
  expect_refusal(fit(), "checkpoint", "Cannot read")
  saveRDS(first, path)
  expect_refusal(fit(), "checkpoint", "not a checkpoint")
  expect_refusal(select_rank(x, control = bnmf_control(checkpoint = path)), "argument", "Only")
  path <- file.path(path, "nowhere")
  expect_refusal(fit(), "file", "Cannot write")
})

test_that("batches resume in whatever order their labels now sort", {
  path <- withr::local_tempfile()
  fit <- function(levels, ..., labels = rep(c("a", "B", "c"), 30)) {
    batch <- factor(labels, levels)
    bnmf(x, 3, family = "poisson", batch = batch, seed = 1, control = exactly(9, ...))
  }
  stop_after_checkpoints(4, fit(c("a", "B", "c"), checkpoint = path, checkpoint_seconds = 0))
  in_c <- c("B", "a", "c")
  expect_refusal(fit(in_c, checkpoint = path, labels = rep(in_c, 30)), "checkpoint", "`batch`")
  expect_message(resumed <- fit(in_c, checkpoint = path), "Resuming")
  expect_identical(resumed, fit(c("a", "B", "c")))
})

test_that("a checkpoint serves one process at a time", {
  skip_without_fork()
  skip_if(has_gpu, "A forked child may not follow CUDA.")
  path <- withr::local_tempfile()
  fit <- function() short_fit(x, "em", checkpoint = path, checkpoint_seconds = 0)
  refusal <- NULL
  kill_during(stop_after_checkpoints(2, fit(), \() Sys.sleep(60)), delay = 0, function() {
    if (file.exists(path)) refusal <<- tryCatch(fit(), error = identity)
    !is.null(refusal)
  })
  expect_refusal(stop(refusal), "checkpoint", "Another process is using")
  expect_identical(suppressMessages(fit()), short_fit(x, "em"))
})

test_that("a full disk leaves the last checkpoint whole", {
  skip_if_not(file.exists("/dev/full"))
  path <- withr::local_tempfile()
  fit <- function() short_fit(x, "em", checkpoint = path, checkpoint_seconds = 0)
  fill <- function() {
    unlink(paste0(path, ".partial"))
    file.symlink("/dev/full", paste0(path, ".partial"))
  }
  stop_after_checkpoints(2, fit())
  fill()
  expect_refusal(suppressMessages(fit()), "file", "Cannot write")
  expect_identical(suppressMessages(fit()), short_fit(x, "em"))
})

test_that("a checkpoint of format 1 resumes", {
  for (method in c("vb", "gibbs")) {
    path <- withr::local_tempfile()
    file.copy(test_path("fixtures", sprintf("checkpoint-%s-format-1.rds", method)), path)
    expect_false(is.null(readRDS(path)$progress$snapshot))
    expect_message(resumed <- short_fit(planted()$x, method, checkpoint = path), "Resuming")
    # The same call, with nothing done yet.
    saved <- readRDS(test_path("fixtures", sprintf("checkpoint-%s-format-1.rds", method)))
    run <- saved$progress$snapshot
    saved$progress <- list(done = list(), runs = list(), snapshot = NULL)
    saved$checksum <- progress_checksum(saved$progress)
    saveRDS(saved, path)
    unbroken <- suppressMessages(short_fit(planted()$x, method, checkpoint = path))
    if (method == "gibbs") {
      # Of three draws, the first has left only its margins, and the mean given those stands in.
      draws <- array(unbroken$draws$w, c(40, 5, 3))
      first <- proportions(t(run$features$now) + 0.1, 2)
      first <- first[, max.col(stats::cor(draws[, , 1], run$draws$w[, , 1]))]
      unbroken$w[] <- (first + draws[, , 2] + draws[, , 3]) / 3
    }
    expect_same_fit(resumed, unbroken)
    expect_equal(resumed$draws, unbroken$draws, tolerance = 1e-4)
  }
})

test_that("a checkpoint of format 1 with a damaged name is refused", {
  saved <- readRDS(test_path("fixtures", "checkpoint-vb-format-1.rds"))
  names(saved$progress$snapshot)[6] <- "fextures"
  path <- withr::local_tempfile()
  saveRDS(saved, path)
  expect_refusal(short_fit(planted()$x, "vb", checkpoint = path), "checkpoint", "is damaged")
})

test_that("a checkpoint of format 1 that continues a fit keeps the prior that it stored", {
  stored <- readRDS(test_path("fixtures", "continued-format-1.rds"))
  path <- withr::local_tempfile()
  saveRDS(stored$checkpoint, path)
  resume <- function() {
    control <- exactly(20, checkpoint = path, checkpoint_seconds = 0)
    bnmf(planted()$x, start = stored$start, device = "cpu", threads = 1, control = control)
  }
  stop_after_checkpoints(2, resume())
  resumed <- suppressMessages(resume())
  expect_identical(resumed$prior$h, 0.25)
  # That version put the components of a continued fit in the order of their weights.
  ordered <- order(-resumed$tokens)
  resumed$w[] <- resumed$w[, ordered]
  resumed$h[] <- resumed$h[ordered, ]
  expect_same_fit(resumed, stored$fit)
})
