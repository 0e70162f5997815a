# Held-out scores with default settings, and the likelihood that `em` reaches.
source("bench/common.R")

targets <- c(pbmc = "at least -6.706", news = "at least -7.092")
for (name in names(ranks)) {
  parts <- yardstick$thin(real_counts(name))
  runs <- vapply(1:3, function(seed) {
    time <- system.time(fit <- bnmf(parts$train, ranks[[name]], seed = seed))[["elapsed"]]
    c(yardstick$heldout_score(fit$w, fit$h, parts$test), nrow(fit$trace), time)
  }, numeric(3))
  label <- sprintf("%s, rank %d:", name, ranks[[name]])
  report(paste(label, "held-out score"), median(runs[1, ]), "nats", targets[[name]])
  report(paste(label, "sweeps"), median(runs[2, ]))
  report(paste(label, "whole call"), median(runs[3, ]), "s")
}

counts <- real_counts("pbmc")
runs <- vapply(1:3, function(seed) {
  time <- system.time(fit <- pinned(counts, 10, "em", seed = seed, control = exactly(600)))
  c(yardstick$poisson_loglik(fit$w, fit$h, counts), time[["elapsed"]])
}, numeric(2))
report("pbmc, em, 600 sweeps: log-likelihood", median(runs[1, ]), "nats", "at least -8,590,000")
report("pbmc, em, 600 sweeps: whole call", median(runs[2, ]), "s")
