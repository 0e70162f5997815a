# The cost of a sweep on the CPU, its scaling with threads, and the memory of a fit.
source("bench/common.R")

sweeps_of <- function(x, rank, method = "collapsed", threads = 1) {
  function(sweeps) {
    pinned(
      x, rank, method,
      start = "random", seed = 1, device = "cpu", threads = threads, control = exactly(sweeps)
    )
  }
}

large <- zipf()
peak <- peak_bytes(function() sweeps_of(large, 32, threads = 2)(2))
report(
  "zipf, rank 32, 2 threads: peak memory above the input", peak / length(large@x),
  "bytes per non-zero", "at most 16, plus factors"
)

cases <- list(pbmc = real_counts("pbmc"), news = real_counts("news"), zipf = large)
for (name in names(cases)) {
  x <- cases[[name]]
  rank <- c(ranks, zipf = 32)[[name]]
  sweeps <- if (name == "zipf") 6 else 60
  for (method in c("collapsed", "vb", "em")) {
    time <- sweep_seconds(sweeps_of(x, rank, method), sweeps)
    label <- sprintf("%s, rank %d, %s, 1 thread: a sweep", name, rank, method)
    report(label, 1e9 * time / length(x@x), "ns per non-zero")
  }
  pace <- function(threads) {
    run <- sweeps_of(x, rank, threads = threads)
    if (name == "zipf") return(reported_sweep_seconds(function() run(1e6), 2))
    sweep_seconds(run, sweeps * max(threads / 2, 1), 1)
  }
  # In turns, since the speed of a shared machine drifts.
  for (threads in unique(c(2, machine$cores[1]))) {
    ratios <- replicate(5, pace(1) / pace(threads))
    label <- sprintf("%s, rank %d, collapsed: %d threads against 1", name, rank, threads)
    target <- if (threads == 2) "at least 1.7" else if (threads == 16) "at least 10 on zipf"
    report(label, median(ratios), "times", target)
  }
}
