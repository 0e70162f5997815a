# Coverage, the choice of rank, missing cells and signature refitting, on data with a known truth.
source("bench/common.R")
options(warn = 1)

prior <- bnmf_prior(0.2, 0.5)
simulated <- function(seed, ...) simulate_counts(96, 100, 5, mean_size = 200, seed = seed, ...)

covered <- vapply(1:20, function(seed) {
  truth <- simulated(seed, prior = prior)
  fit <- bnmf(truth$counts, 5, "gibbs", prior, seed = seed)
  ends <- lapply(credible_intervals(fit), `[`, max.col(stats::cor(truth$w, fit$w)), TRUE)
  mean(ends$lower <= truth$h & truth$h <= ends$upper)
}, 0)
report("90% intervals for h, 20 matrices: coverage", 100 * mean(covered), "%", "87 to 93")

choose <- function(seed) select_rank(simulated(seed, prior = prior)$counts, seed = seed)$best
chosen <- vapply(1:50, choose, 0)
report("rank 5 found, in 50 matrices", 100 * mean(chosen == 5), "%", "at least 90")

truth <- simulated(1, prior = prior)
means <- truth$w %*% (truth$h * rep(truth$size, each = 5))
for (share in c(0.1, 0.5)) {
  set.seed(1)
  hidden <- sample(length(means), share * length(means))
  x <- replace(as.matrix(truth$counts), hidden, NA)
  for (method in eval(formals(bnmf)$method)) {
    error <- sum(fitted(bnmf(x, 5, method, seed = 1))[hidden]) / sum(means[hidden]) - 1
    label <- sprintf("%.0f%% missing, %s: error in their total", 100 * share, method)
    report(label, 100 * error, "%", "within 10")
  }
}

x <- real_counts("pbmc")
fit <- bnmf(x, 10, seed = 1)
report("pbmc: predict() against h", mean(abs(predict(fit, x) - fit$h)), "", "under 0.01")
