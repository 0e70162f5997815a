# nmf_beta() against RcppML and NMF, to the same divergence. Times are of the CPU, on one thread.
source("bench/common.R")

cpu_seconds <- function(code) sum(system.time(code)[c("user.self", "sys.self")])

# The time of a whole call with the fewest sweeps that reach the divergence.
time_to <- function(divergence, ...) {
  fit <- function(sweeps) nmf_beta(..., threads = 1, control = exactly(sweeps))
  sweeps <- which(fit(500)$trace$divergence <= divergence)[1]
  if (is.na(sweeps)) return(Inf)
  time <- cpu_seconds(result <- fit(sweeps))
  stopifnot(result$divergence <= divergence)
  time
}

pbmc <- real_counts("pbmc")
RcppML::setRcppMLthreads(1)
for (seed in 1:5) {
  time <- cpu_seconds(theirs <- RcppML::nmf(pbmc, 10, seed = seed, verbose = FALSE))
  h <- theirs$d * theirs$h
  cross <- sum(as.matrix(Matrix::crossprod(theirs$w, pbmc)) * h)
  loss <- (sum(pbmc@x^2) - 2 * cross + sum(crossprod(theirs$w) * tcrossprod(h))) / 2
  label <- sprintf("pbmc, beta 2, seed %d:", seed)
  ours <- cpu_seconds(fit <- nmf_beta(pbmc, 10, seed = seed, threads = 1))
  report(paste(label, "RcppML's time"), time, "s")
  report(paste(label, "our loss less its"), 100 * (fit$divergence / loss - 1), "%", "at most 0")
  report(paste(label, "its time over ours"), time / ours, "times", "at least 1")
  report(
    paste(label, "its time over ours to its loss"), time / time_to(loss, pbmc, 10, seed = seed),
    "times", "at least 1"
  )
}

# Ten smooth spectra in random amounts, with 20% noise.
set.seed(1)
peaks <- function(k) rowSums(outer(1:2000, runif(5, 1, 2000), dnorm, sd = 40)) + 1e-4
x <- sapply(1:10, peaks) %*% matrix(rgamma(10 * 500, 0.5), 10) * rgamma(2000 * 500, 25, 25) * 1000
suppressPackageStartupMessages(library(NMF))
time <- cpu_seconds(theirs <- NMF::nmf(x, 10, "brunet", seed = 1))
means <- NMF::basis(theirs) %*% NMF::coef(theirs)
divergence <- sum(x * log(x / means) - x + means)
label <- "dense 2,000 by 500, beta 1:"
report(paste(label, sprintf("NMF's time for %d iterations", NMF::niter(theirs))), time, "s")
report(paste(label, "its divergence"), divergence)
for (seed in 1:3) {
  report(
    paste(label, "its time over ours to that, seed", seed),
    time / time_to(divergence, x, 10, beta = 1, seed = seed), "times", "at least 10"
  )
}
for (beta in c(0, 0.5, 1, 1.3, 2)) {
  time <- cpu_seconds(fit <- nmf_beta(x, 10, beta, seed = 1, threads = 1))
  report(sprintf("dense 2,000 by 500, beta %g: %d sweeps", beta, nrow(fit$trace)), time, "s")
  report(sprintf("dense 2,000 by 500, beta %g: divergence", beta), fit$divergence)
}
