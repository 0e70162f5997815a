# The cost of sweeps and of whole calls on the first GPU.
source("bench/common.R")

large <- zipf()
fit_large <- function(rank, method, sweeps) {
  control <- exactly(sweeps)
  pinned(large, rank, method, start = "random", seed = 1, device = "cuda", control = control)
}
# The first 300 sweeps are left out, since a chain's include those of the fit that it starts from.
report_sweep <- function(what, run, target = NULL) {
  report(paste0(what, ": a sweep"), 1e3 * reported_sweep_seconds(run, 1, 300), "ms", target)
}

for (rank in c(16, 32, 64)) {
  for (method in if (rank == 32) c("collapsed", "vb", "em") else "collapsed") {
    report_sweep(
      sprintf("zipf, rank %d, %s", rank, method), function() fit_large(rank, method, 1e6),
      if (rank == 32) list(collapsed = "at most 1.7", em = "at most 1.6")[[method]]
    )
  }
}
chain <- exactly(1, chains = 1, warmup = 1e6)
report_sweep("zipf, rank 32, gibbs", target = "at most 4", function() {
  pinned(large, 32, "gibbs", seed = 1, device = "cuda", control = chain)
})
mult <- function(x, rank) function() bld(x, rank, "mult", control = exactly(1e6), device = "cuda")
report_sweep("zipf, rank 32, mult", mult(large, 32), "at most 6.5")
report_sweep("pbmc, rank 10, mult", mult(real_counts("pbmc"), 10), "at most 0.6")

whole <- seconds(function() fit_large(32, "collapsed", 100))
report("zipf, rank 32, collapsed: whole call of 100 sweeps", whole, "s", "at most 0.8")
for (name in names(ranks)) {
  x <- real_counts(name)
  time <- seconds(function() bnmf(x, ranks[[name]], seed = 1, device = "cuda"))
  report(sprintf("%s, rank %d: whole call with defaults", name, ranks[[name]]), time, "s")
}

x <- real_counts("pbmc")
time <- seconds(function() select_rank(x, 2:30, seed = 1, device = "cuda"), 1)
report("pbmc: select_rank() over ranks 2 to 30", time, "s", "at most 5")

small <- simulate_counts(96, 500, 10, seed = 1)$counts
restarts <- function(count, device) {
  seconds(function() pinned(small, 10, restarts = count, seed = 1, device = device), 5)
}
times <- c(restarts(1, "cuda"), restarts(100, "cuda"), restarts(100, "cpu"))
report("96 by 500, rank 10: one fit", 1e3 * times[1], "ms")
report("96 by 500, rank 10: 100 restarts", times[2] / times[1], "times one fit", "at most 10")
report("96 by 500, rank 10: 100 restarts on all CPU threads", 1e3 * times[3], "ms")
