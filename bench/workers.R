# Sweeps on one-thread socket workers at rank 32, here and in BNMF_RELEASE. The part "zipf" needs
# three free cores; "exchange" has the features of zipf and almost no non-zeros.
source("bench/builds.R")

invisible(in_turns(quote({
  cluster <- parallel::makeCluster(2)
  parallel::clusterCall(cluster, eval, bquote(.libPaths(.(.libPaths()))))
  pace <- function(x, workers, sweeps) {
    run <- function(sweeps) {
      pinned(
        x, 32, start = "random", seed = 1, device = "cpu", threads = 1,
        cluster = cluster[seq_len(workers)], control = exactly(sweeps)
      )
    }
    sweep_seconds(run, sweeps, 1)
  }
  set.seed(1)
  sparse <- Matrix::rsparsematrix(20000, 200, 0.005, rand.x = function(n) 1 + stats::rpois(n, 1))
  caller_seconds <- function(sweeps) sum(system.time(pace(sparse, 2, sweeps))[1:2])
  pace(sparse, 2, 1)
  NULL
})))

if (wanted("exchange")) {
  costs <- in_turns(quote(pace(sparse, 2, 40) - pace(sparse, 1, 40)))
  for (build in names(costs)) report(paste("an exchange,", build), 1000 * costs[[build]], "ms")
  busy <- in_turns(quote((caller_seconds(41) - caller_seconds(1)) / 40))
  for (build in names(busy)) report(paste("the caller's CPU,", build), 1000 * busy[[build]], "ms")
}

if (wanted("zipf")) {
  folder <- dirname(write_shards(zipf(), tempfile())$blocks$path[1])
  call <- function(workers) bquote(pace(count_shards(.(folder)), .(workers), .(8 * workers)))
  times <- replicate(3, c(
    unlist(in_turns(call(1))),
    two = parallel::clusterCall(builds$ours, eval, call(2), .GlobalEnv)[[1]]
  ))
  pace <- apply(times, 1, stats::median)
  report("a sweep of zipf on one worker", pace[["ours"]], "s")
  report("  against the release", pace[["ours"]] / pace[["release"]], "of the time", "at most 1")
  report("two workers against one", pace[["ours"]] / pace[["two"]], "times", 1.8)
}
invisible(in_turns(quote(parallel::stopCluster(cluster))))
stop_builds()
