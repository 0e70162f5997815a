# Where the GPU overtakes the CPU, once CUDA has started. The rules for `device = "auto"` in
# count_spectrum(), tridiag_eigen() and simulate_counts() follow these times.
source("bench/common.R")

places <- list(
  "one thread" = list(device = "cpu", threads = 1), "all threads" = list(device = "cpu"),
  GPU = if (any(machine$usable[-1])) list(device = "cuda"), auto = list(device = "auto")
)
compare <- function(what, f, ...) {
  for (place in names(Filter(length, places))) {
    arguments <- c(list(...), places[[place]])
    report(paste0(what, ": ", place), 1e3 * seconds(function() do.call(f, arguments)), "ms")
  }
}

for (size in list(c(96, 500, 200), c(2000, 500, 300), c(5000, 1500, 600))) {
  x <- simulate_counts(size[1], size[2], 10, size[3], seed = 1)$counts
  compare(sprintf("spectrum of %d non-zeros", length(x@x)), count_spectrum, x, seed = 1)
}
for (n in c(100, 300)) compare(paste("all of n =", n), tridiag_eigen, sin(1:n), cos(2:n))
for (k in c(1, 30, 500)) {
  compare(paste(k, "of n = 20,000"), tridiag_eigen, sin(1:2e4), cos(2:2e4), 1:k)
}
for (samples in c(100, 1000, 5000)) {
  compare(paste("simulating 20,000 x", samples), simulate_counts, 2e4, samples, 32, seed = 1)
}
compare("simulating 2,000 x 2,000, dense", simulate_counts, 2000, 2000, 32, 1e6, seed = 1)
