# Whole calls on a million cells, on the first GPU, once CUDA has started.
source("bench/common.R")
x <- yardstick$million_cells()

fit <- NULL
time <- seconds(\() fit <<- bnmf(x, 30, seed = 1, device = "cuda"))
report(sprintf("rank 30, %d sweeps", nrow(fit$trace)), time, "s", 1.3)

batch <- rep_len(1:20, ncol(x))
time <- seconds(\() fit <<- bnmf(x, family = "negbin", batch = batch, seed = 1, device = "cuda"), 1)
report(sprintf("negbin, 20 batches and no rank, which chose %d", ncol(fit$w)), time, "s", 15)
