# One step of "mult" and of "add" on pbmc at rank 10 and two threads, against BNMF_RELEASE. A sweep
# of "em" is for scale: it reads and adds the same lines, with no S and no digamma.
source("bench/builds.R")

invisible(in_turns(quote({
  x <- real_counts("pbmc")
  step <- function(solve, ...) {
    run <- function(sweeps) {
      control <- exactly(sweeps)
      solve(x, 10, ..., control = control, seed = 1, device = "cpu", threads = 2)
    }
    sweep_seconds(run, 100, 1)
  }
})))
calls <- expression(
  mult = step(bld, "mult"), add = step(bld, "add"), em = step(pinned, "em", start = "random")
)
for (name in names(calls)) {
  least <- apply(replicate(2, unlist(in_turns(calls[[name]]))), 1, min)
  report(paste(name, "step"), 1000 * least[["ours"]], "ms")
  report("  faster than the release", least[["release"]] / least[["ours"]], "times")
}
stop_builds()
