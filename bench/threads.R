# Whole default fits at rank 20 on all the cores against one, here and in BNMF_RELEASE.
source("bench/builds.R")
cores <- machine$cores[1]

for (name in names(ranks)) {
  in_turns(bquote(dim(x <- real_counts(.(name)))))
  time <- function(threads) {
    run <- bquote(\() pinned(x, 20, seed = 1, device = "cpu", threads = .(threads)))
    unlist(in_turns(bquote(seconds(.(run)))))
  }
  all <- time(cores)
  one <- time(1)
  for (build in names(builds)) {
    label <- sprintf("%s, %s: %.2f s on %d threads; against one", name, build, all[build], cores)
    report(label, one[[build]] / all[[build]], "times", if (build == "ours") "9 on 16")
  }
}
stop_builds()
