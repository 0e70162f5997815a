x <- planted()$x

test_that("devices are listed, with a reason for each that is unusable", {
  found <- bnmf_devices()
  expect_identical(found$device[1], "cpu")
  expect_identical(is.na(found$reason), found$usable)
  withr::local_envvar(BNMF_ISA = "baseline")
  expect_identical(bnmf_devices()$isa[1], "baseline")
  withr::local_envvar(BNMF_ISA = "mmx")
  expect_refusal(bnmf(x, 2, device = "cpu"), "device", "BNMF_ISA")
})

test_that("a GPU that is asked for is used, or the error says why not", {
  expect_refusal(bnmf(x, 2, device = "cuda:99"), "device", "cannot be used")
  if (has_gpu) {
    expect_match(bnmf(x, 2, seed = 1, device = "cuda")$device, "^cuda:[0-9]+$")
  } else {
    expect_refusal(bnmf(x, 2, device = "cuda"), "device", "driver|CUDA")
  }
  expect_identical(bnmf(x, 2, seed = 1)$device, "cpu")
})

test_that("threads come from the option, and are two at most under R CMD check", {
  expect_identical(withr::with_options(list(bnmf.threads = 5), bnmf(x, 2, seed = 1))$threads, 5L)
  withr::local_options(bnmf.threads = NULL)
  withr::local_envvar("_R_CHECK_LIMIT_CORES_" = "TRUE")
  expect_lte(resolve_threads(NULL), 2)
})

test_that("a fit inside mclapply() finishes", {
  skip_on_os("windows")
  fit <- function(seed, device = "cpu") {
    bnmf(austen$counts, 4, seed = seed, device = device, threads = 2, control = exactly(10))
  }
  expect_identical(parallel::mclapply(1:2, fit, mc.cores = 2), lapply(1:2, fit))
  if (has_gpu) {
    fit(1, "cuda")
    in_child <- function(seed) tryCatch(fit(seed, "cuda"), bnmf_error_device = conditionMessage)
    expect_match(parallel::mclapply(1:2, in_child, mc.cores = 2)[[1]], "forked child")
  }
})

test_backends("Ctrl-C stops a fit, and leaves no thread behind", backends = devices, {
  skip_without_ctrl_c()
  skip_if_not(dir.exists("/proc/self/task"))
  threads <- function() list.files("/proc/self/task")
  fit <- function(sweeps) {
    bnmf(austen$counts, 8, seed = 1, device = device, threads = 2, control = exactly(sweeps))
  }
  expected <- fit(3)
  before <- threads()
  system(sprintf("(sleep 0.5; kill -INT %d)", Sys.getpid()), wait = FALSE)
  expect_identical(tryCatch(fit(1e6), interrupt = function(e) "stopped"), "stopped")
  expect_identical(setdiff(threads(), before), character())
  expect_identical(fit(3), expected)
})

test_that("the limits of control groups are found, in either version and in any parent", {
  limits <- function(groups, ...) {
    root <- withr::local_tempdir()
    files <- c(...)
    paths <- file.path(root, c("proc/self/cgroup", sprintf("sys/fs/cgroup/%s", names(files))))
    for (folder in dirname(paths)) dir.create(folder, FALSE, TRUE)
    Map(writeLines, c(groups, files), paths)
    unlist(native("group_limits", list(root = root)), use.names = FALSE)
  }
  expect_identical(limits("0::/"), c(Inf, Inf))
  expect_identical(limits("0::/", cpu.max = "150000 100000", memory.max = "max"), c(1.5, Inf))
  slurm <- limits(
    "0::/job/step/task",
    "job/step/task/cpu.max" = "max 100000", "job/step/cpu.max" = "800000 100000",
    "job/cpu.max" = "400000 100000", "job/memory.max" = "9000", "other/cpu.max" = "1 100000",
    "job/memory.stat" = "anon 1000\nfile 5000"
  )
  expect_identical(slurm, c(4, 8000))
  for (most in c("max", "9000")) {
    high <- limits("0::/", memory.max = most, memory.high = "6000", memory.stat = "anon 1000")
    expect_identical(high, c(Inf, 5000))
  }
  expect_identical(limits("0::/", memory.max = "9000", memory.high = "max"), c(Inf, 9000))
  first_version <- limits(
    "5:cpuset:/other\n4:cpu,cpuacct:/job/step\n3:memory:/job/step\n1:name=systemd:/other\n0::/",
    "cpu,cpuacct/job/step/cpu.cfs_quota_us" = "-1", "cpu,cpuacct/job/step/cpu.cfs_period_us" = "10",
    "cpu,cpuacct/job/cpu.cfs_quota_us" = "30", "cpu,cpuacct/job/cpu.cfs_period_us" = "10",
    "cpu/other/cpu.cfs_quota_us" = "10", "cpu/other/cpu.cfs_period_us" = "10",
    "memory/memory.limit_in_bytes" = "9223372036854771712"
  )
  expect_identical(first_version, c(3, 9223372036854771712))
  docker <- limits(
    "4:cpuacct,cpu:/docker/a1\n3:memory:/docker/a1",
    "cpu/cpu.cfs_quota_us" = "20", "cpu/cpu.cfs_period_us" = "10",
    "memory/memory.limit_in_bytes" = "9000", "memory/memory.stat" = "rss 7\ntotal_rss 2000"
  )
  expect_identical(docker, c(2, 7000))
})

test_that("a limit on the address space is honoured", {
  skip_on_cran()
  skip_if_not(file.exists("/proc/self/status") && !nzchar(Sys.getenv("ASAN_OPTIONS")))
  code <- shQuote('cat(bnmf:::native("cpu_info")$memory)')
  rscript <- shQuote(file.path(R.home("bin"), "Rscript"))
  free <- system(paste("ulimit -v 4000000; OPENBLAS_NUM_THREADS=1", rscript, "-e", code), TRUE)
  expect_lt(as.double(free), 4.096e9)
})

test_that("a partial match is an error in our code, and passes in that of others", {
  skip_on_cran()
  way <- list(checkpoint_seconds = 1)
  expect_error(way$checkpoint, "partial match")
  # From R 4.5 this one stays a warning, which fails a test too.
  said <- tryCatch(seq(1, length = 2), condition = conditionMessage)
  expect_match(said, "partial argument match")
  expect_identical(expect_silent(eval(str2lang("way$checkpoint_sec"))), 1)
})
