# Streaming and memory, on zipf at rank 32. With the argument "gpu", 44 copies on a GPU.
source("bench/common.R")

shards <- write_shards(zipf(), tempfile())
copies <- function(count) count_shards(rep(dirname(shards$blocks$path[1]), count))
fit <- function(x, sweeps, ..., threads = 1, cluster = NULL, device = "cpu") {
  pinned(
    x, 32, seed = 1, device = device, threads = threads, cluster = cluster,
    control = exactly(sweeps, ...)
  )
}

if ("gpu" %in% commandArgs(TRUE)) {
  huge <- copies(44)
  time <- reported_sweep_seconds(function() fit(huge, 1e6, device = "cuda"), 3, after = 2)
  label <- sprintf("%.3g non-zeros: a sweep", sum(1 * huge$blocks$non_zeros))
  report(label, time, "s", "at most 0.25")
  time <- reported_sweep_seconds(
    function() fit(shards, 1e6, block_memory = 0, device = "cuda"), after = 2
  )
  report("zipf, streamed to the GPU: a sweep", time, "s")
  quit()
}

for (count in c(1, 10)) {
  x <- copies(count)
  peak <- peak_bytes(function() fit(x, 1, block_memory = 1e8, threads = 2))
  label <- sprintf("zipf %d times, budget 100 MB: peak memory", count)
  report(label, peak / 1e6, "MB")
}

x <- zipf()
pace <- function(x, ...) sweep_seconds(function(sweeps) fit(x, sweeps, ...), 10, 1)
for (threads in 1:2) {
  ratios <- replicate(
    3, pace(shards, block_memory = 0, threads = threads) / pace(x, threads = threads)
  )
  report(
    sprintf("streaming against in memory, %d threads", threads), median(ratios), "times",
    "at most 1.3"
  )
}

cluster <- parallel::makeCluster(2)
whole <- fit(x, 20, threads = 2)
for (way in list(list("shards", NULL), list("two workers", cluster))) {
  other <- fit(shards, 20, cluster = way[[2]])
  distance <- max(colSums(abs(other$w - whole$w)), colSums(abs(other$h - whole$h)))
  report(
    paste("20 sweeps, largest L1 distance from in memory:", way[[1]]), distance, "", "at most 1e-3"
  )
}
parallel::stopCluster(cluster)
