# A default Gibbs fit of poliblog at rank 20, against BNMF_RELEASE: effective draws for each second
# of the whole call. The arguments are numbers of threads; the default is one.
source("bench/builds.R")

# Draws of the expected counts of 500 non-zero cells, which do not depend on the components' order.
invisible(in_turns(quote({
  x <- real_counts("poliblog")
  set.seed(1)
  cells <- lapply(Matrix::mat2triplet(x), `[`, sample(length(x@x), 500))
  sample_cells <- function(threads) {
    time <- system.time(draws <- suppressWarnings(
      pinned(x, 20, "gibbs", seed = 1, device = "cpu", threads = threads)
    )$draws)
    means <- vapply(seq_along(draws$paired), function(d) {
      at <- draws$paired[d]
      rowSums(draws$w[cells$i, , d] * t(draws$h[, cells$j, at])) * draws$size[cells$j, at]
    }, cells$x)
    list(time = time, means = array(t(means), c(ncol(means) / draws$chains, draws$chains, 500)))
  }
})))

for (threads in if (length(commandArgs(TRUE)) > 0) as.integer(commandArgs(TRUE)) else 1) {
  found <- in_turns(bquote(sample_cells(.(threads))))
  ess <- vapply(found, \(own) stats::median(apply(own$means, 3, posterior::ess_bulk)), 0)
  elapsed <- vapply(found, \(own) own$time[["elapsed"]], 0)
  busy <- vapply(found, \(own) sum(own$time[c("user.self", "sys.self")]), 0)
  for (build in names(found)) {
    label <- sprintf("%d threads, %s: %.1f s; effective size", threads, build, elapsed[build])
    report(label, ess[[build]])
  }
  gain <- function(time) (ess / time)[["ours"]] / (ess / time)[["release"]]
  report("  effective draws a second, against the release", gain(elapsed), "times", 2)
  report("  the same by CPU time", gain(busy), "times")
}
stop_builds()
