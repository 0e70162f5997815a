# How the device that "auto" takes compares with the better one, once CUDA has started.
invisible(loadNamespace("bnmf"))
start <- system.time(bnmf::bnmf_devices())[["elapsed"]]
source("bench/common.R")
report("starting CUDA", start, "s")

shapes <- list(c(96, 100), c(96, 1000), c(1000, 500), c(2000, 3000), c(10000, 20000))
for (threads in unique(c(1, machine$cores[1]))) {
  for (shape in shapes[seq_len(if (threads == 1) 4 else 5)]) {
    x <- simulate_counts(shape[1], shape[2], 10, mean_size = 300, seed = 1)$counts
    fit <- function(device) pinned(x, 10, seed = 1, device = device, threads = threads)
    fit("cpu")
    times <- vapply(c(cpu = "cpu", cuda = "cuda"), function(on) seconds(function() fit(on)), 0)
    taken <- sub(":.*", "", fit("auto")$device)
    label <- sprintf(
      "%d non-zeros, %d threads: cpu %.0f ms, cuda %.0f ms, auto takes %s",
      length(x@x), threads, 1e3 * times[["cpu"]], 1e3 * times[["cuda"]], taken
    )
    report(label, times[[taken]] / min(times), "times the better")
  }
}
