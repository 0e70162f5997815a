# Shared by every benchmark. BNMF_SHARED is the folder that holds data/ and tools/yardstick.R.
library(bnmf)
options(cli.progress_show_after = Inf)
shared <- Sys.getenv("BNMF_SHARED", "../shared")
yardstick <- new.env()
sys.source(file.path(shared, "tools", "yardstick.R"), yardstick)

# A script's arguments pick its parts. Without any, it runs them all.
wanted <- function(part) length(commandArgs(TRUE)) == 0 || part %in% commandArgs(TRUE)

# With nothing left to choose, for the speed of the solvers themselves.
pinned <- function(..., prior = bnmf_prior(0.1, 0.25), family = "poisson") {
  bnmf(..., prior = prior, family = family)
}

ranks <- c(pbmc = 10, news = 20)

dataset <- function(name) readRDS(file.path(shared, "data", paste0(name, ".rds")))

real_counts <- function(name) dataset(name)$counts

# A unit of CPU time that travels between machines: a default fit of pbmc on one thread, by the
# build in the library BNMF_RELEASE, or else by this one.
pbmc_fit_seconds <- function() {
  process <- parallel::makeCluster(1)
  on.exit(parallel::stopCluster(process))
  fit <- function(x, libraries) {
    .libPaths(libraries)
    once <- \(seed) system.time(bnmf::bnmf(x, 10, seed = seed, device = "cpu", threads = 1))[[1]]
    stats::median(vapply(1:5, once, 0))
  }
  libraries <- c(Sys.getenv("BNMF_RELEASE"), .libPaths())
  parallel::clusterCall(process, fit, real_counts("pbmc"), libraries)[[1]]
}

# What make() gives, kept between runs if BNMF_CACHE names a folder.
cached <- function(name, make) {
  path <- file.path(Sys.getenv("BNMF_CACHE", tempdir()), paste0(name, ".rds"))
  if (!file.exists(path)) saveRDS(make(), path, compress = FALSE)
  readRDS(path)
}

zipf <- function() cached("zipf", yardstick$zipf_counts)

seconds <- function(run, times = 3) {
  once <- function(i) {
    invisible(gc(full = FALSE))
    start <- Sys.time()
    run()
    as.double(Sys.time() - start, units = "secs")
  }
  stats::median(vapply(seq_len(times), once, 0))
}

exactly <- function(sweeps, ...) bnmf_control(max_sweeps = sweeps, tol = 0, ...)

# The time of one sweep, without the set-up: run(sweeps) is timed at two lengths.
sweep_seconds <- function(run, sweeps, times = 3) {
  if (times > 1) run(2)
  (seconds(function() run(sweeps + 2), times) - seconds(function() run(2), times)) / sweeps
}

report <- function(what, value, unit = "", target = NULL) {
  shown <- format(value, digits = if (unit == "nats") 5 else 3, big.mark = ",", scientific = FALSE)
  goal <- if (is.null(target)) "" else sprintf("  (target: %s)", target)
  cat(sprintf("%-66s %12s %s%s\n", what, shown, unit, goal))
}

# Fits a peer in the R that BNMF_PEER_RSCRIPT names; bench/README.md says how to make it.
run_peer <- function(peer, counts, rank, iterations, ...) {
  files <- tempfile(c("job", "result"), fileext = ".rds")
  on.exit(unlink(files))
  job <- list(peer = peer, rank = rank, iterations = iterations, size = dim(counts), ...)
  saveRDS(c(job, Matrix::mat2triplet(counts)), files[1], compress = FALSE)
  rscript <- Sys.getenv("BNMF_PEER_RSCRIPT", "Rscript")
  clean <- c("-u", "R_HOME", "-u", "R_LIBS", "-u", "R_LIBS_SITE", "-u", "LD_LIBRARY_PATH")
  status <- system2("env", c(clean, "OMP_NUM_THREADS=1", rscript, "bench/peer.R", files))
  stopifnot(status == 0)
  readRDS(files[2])
}

machine <- bnmf_devices()
cat(sprintf("# %s: %s, %s\n", machine$device, machine$name, machine$isa)[machine$usable], sep = "")

# Linux only. Run it early, before freed memory is at hand for reuse.
peak_bytes <- function(run) {
  status <- function(field) {
    1024 * as.double(gsub("\\D", "", grep(field, readLines("/proc/self/status"), value = TRUE)))
  }
  invisible(gc())
  cat("5", file = "/proc/self/clear_refs")
  before <- status("VmRSS")
  run()
  status("VmHWM") - before
}

# The pace of a call's sweeps, read from its progress reports: for calls whose other steps are long.
# It is timed from one change in the count to another, once `after` sweeps are done.
reported_sweep_seconds <- function(run, window = 1.5, after = 1) {
  last <- 0
  first <- NULL
  note <- function(steps) {
    if (is.null(steps) || steps < after || steps == last) return()
    last <<- steps
    now <- c(as.double(Sys.time()), steps)
    if (is.null(first)) first <<- now
    span <- now - first
    if (span[1] > window) invokeRestart("measured", span[1] / span[2])
  }
  cli <- asNamespace("cli")
  suppressMessages(trace("cli_progress_update", bquote(.(note)(set)), print = FALSE, where = cli))
  on.exit(suppressMessages(untrace("cli_progress_update", where = cli)))
  withRestarts(run(), measured = identity)
}
