# Simulating 100 million tokens, and the speed of the generators beside R's own.
source("bench/common.R")

has_gpu <- any(machine$usable[-1])
large <- function(...) seconds(function() simulate_counts(2e4, 1e5, 32, 1000, seed = 1, ...), 2)
what <- "100 million tokens, 20,000 x 100,000, rank 32:"
if (has_gpu) report(paste(what, "GPU"), large(device = "cuda"), "s", "at most 2")
if (has_gpu) report(paste(what, "GPU, one thread"), large(device = "cuda", threads = 1), "s")
report(paste(what, "all threads"), large(device = "cpu"), "s")
report(paste(what, "one thread"), large(device = "cpu", threads = 1), "s")

n <- 5e6
laws <- list(
  uniform = list(rng_uniform, runif), normal = list(rng_normal, rnorm),
  "Poisson(40)" = list(rng_poisson, rpois, 40), "gamma(0.5)" = list(rng_gamma, rgamma, 0.5)
)
for (name in names(laws)) {
  law <- laws[[name]]
  time <- function(f, ...) 1e9 / n * seconds(function() do.call(f, c(list(..., n), law[-(1:2)])))
  report(paste0(name, ": R"), time(law[[2]]), "ns")
  report(paste0(name, ": Philox, one thread"), time(law[[1]], rng(seed = 1, threads = 1)), "ns")
  if (has_gpu) report(paste0(name, ": Philox, GPU"), time(law[[1]], rng(device = "cuda")), "ns")
}
