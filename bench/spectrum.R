# The top 30 singular values against irlba, which is given the scaled matrix ready made.
source("bench/common.R")

for (name in names(ranks)) {
  x <- real_counts(name)
  scale <- function(totals) Matrix::Diagonal(x = 1 / sqrt(totals + mean(totals)))
  y <- scale(Matrix::rowSums(x)) %*% x %*% scale(Matrix::colSums(x))
  show <- function(what, ...) report(paste0(name, ": ", what), ...)
  cpu_time <- function(code) sum(system.time(code)[c("user.self", "sys.self")])
  set.seed(1)
  theirs <- cpu_time(peer <- irlba::irlba(y, 30))
  ours <- cpu_time(found <- count_spectrum(x, seed = 1, device = "cpu", threads = 1))
  show("irlba", theirs, "s")
  show("one thread", ours, "s")
  show("faster than irlba", theirs / ours, "times", "at least 1")
  difference <- function(spectrum) max(abs(spectrum$values / peer$d - 1)) / 1e-9
  show("largest relative difference", difference(found), "e-9", "at most 1,000")
  show("all threads", seconds(function() count_spectrum(x, seed = 1, device = "cpu")), "s")
  if (any(machine$usable[-1])) {
    on_gpu <- function() count_spectrum(x, seed = 1, device = "cuda")
    show("GPU: largest relative difference", difference(on_gpu()), "e-9", "at most 1,000")
    show("GPU", seconds(on_gpu), "s")
  }

  # The formula for the noise, against counts drawn with the same totals.
  drawn <- simulate(pinned(x, 1, "em", seed = 1), seed = 1)[[1]]
  edge <- count_spectrum(drawn, 2, tol = 1e-3, seed = 1)$values[2]
  show("simulated noise over `noise`", edge / found$noise)
}
