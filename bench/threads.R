# Whole default fits at rank 20 on all the cores against one, here and in BNMF_RELEASE.
source("bench/builds.R")
cores <- machine$cores[1]

# Copies of a one-thread fit share nothing, so their gain is the most that this machine can give.
side_by_side <- function(x) {
  fit <- \(seed) bnmf(x, 20, seed = 1, device = "cpu", threads = 1, control = exactly(20))$log_lik
  copies <- \(count) seconds(\() parallel::mclapply(seq_len(count), fit, mc.cores = count), 1)
  cores * seconds(\() fit(1), 1) / copies(cores)
}

for (name in names(ranks)) {
  in_turns(bquote(dim(x <- real_counts(.(name)))))
  time <- function(threads) {
    run <- bquote(\() bnmf(x, 20, seed = 1, device = "cpu", threads = .(threads)))
    unlist(in_turns(bquote(seconds(.(run)))))
  }
  all <- time(cores)
  one <- time(1)
  for (build in names(builds)) {
    label <- sprintf("%s, %s: %.2f s on %d threads; against one", name, build, all[build], cores)
    report(label, one[[build]] / all[[build]], "times", if (build == "ours") "9 on 16")
  }
  report("  as many one-thread fits side by side", side_by_side(real_counts(name)), "times")
}
stop_builds()
