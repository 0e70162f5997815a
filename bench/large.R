# Streaming and memory, on zipf at rank 32. With the argument "gpu", 44 copies on a GPU.
source("bench/common.R")

shards <- write_shards(zipf(), tempfile())
copies <- function(count) count_shards(rep(dirname(shards$blocks$path[1]), count))
fit <- function(x, sweeps, ..., threads = 1, cluster = NULL, device = "cpu", start = NULL) {
  pinned(
    x, 32, start = start, seed = 1, device = device, threads = threads, cluster = cluster,
    control = exactly(sweeps, ...)
  )
}

if ("gpu" %in% commandArgs(TRUE)) {
  # The default start's sweeps, of a few samples, would be counted with the rest.
  pace <- function(x, ...) {
    reported_sweep_seconds(\() fit(x, 1e6, ..., device = "cuda", start = "random"), 3, after = 5)
  }
  huge <- copies(44)
  label <- sprintf("%.3g non-zeros: a sweep", sum(1 * huge$blocks$non_zeros))
  report(label, pace(huge), "s", "at most 0.25")
  report("zipf, streamed to the GPU: a sweep", pace(shards, block_memory = 0), "s")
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
whole <- fit(x, 20)
others <- list(
  shards = fit(shards, 20), `two workers` = fit(shards, 20, cluster = cluster),
  `two threads` = fit(x, 20, threads = 2)
)
for (way in names(others)) {
  other <- others[[way]]
  distance <- max(colSums(abs(other$w - whole$w)), colSums(abs(other$h - whole$h)))
  label <- paste("largest L1 distance from one thread in memory:", way)
  report(label, distance, "", "at most 1e-3")
}
parallel::stopCluster(cluster)
