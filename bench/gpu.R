# The cost of sweeps and of whole calls on the first GPU.
source("bench/common.R")

large <- zipf()
sweeps_of <- function(x, rank, method) {
  function(sweeps) {
    bnmf(x, rank, method, start = "random", seed = 1, device = "cuda", control = exactly(sweeps))
  }
}

for (rank in c(16, 32, 64)) {
  for (method in c("collapsed", "vb", "em")) {
    report(
      sprintf("zipf, rank %d, %s: a sweep", rank, method),
      1e3 * sweep_seconds(sweeps_of(large, rank, method), 200, 1), "ms",
      if (rank == 32 && method == "collapsed") "at most 3.5"
    )
  }
}
whole <- seconds(function() sweeps_of(large, 32, "collapsed")(100))
report("zipf, rank 32, collapsed: whole call of 100 sweeps", whole, "s")

for (name in names(ranks)) {
  x <- real_counts(name)
  time <- seconds(function() bnmf(x, ranks[[name]], seed = 1, device = "cuda"))
  report(sprintf("%s, rank %d: whole call with defaults", name, ranks[[name]]), time, "s")
}
