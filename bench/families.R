# Overdispersion and batches. An argument picks parts: recovery, coverage, batches, harmony or cost.
source("bench/common.R")
over_seeds <- function(score) rowMeans(rbind(sapply(1:3, score)))
negbin <- function(...) {
  suppressMessages(suppressWarnings(bnmf(..., family = "negbin"), "bnmf_warning"))
}

if (wanted("recovery")) {
  found <- over_seeds(function(seed) {
    truth <- yardstick$planted_counts(3, features = 60, samples = 40, tokens = 500, seed = seed)
    truth$counts[1, 1] <- 1e6
    fit <- negbin(truth$counts, 3, seed = seed)
    mean(apply(stats::cor(t(truth$h[, -1]), t(fit$h[, -1])), 1, max))
  })
  report("h beside a count of a million", found, "", 0.95)
}

covered <- function(truth, prior, seed) {
  control <- bnmf_control(draws = 500)
  fit <- negbin(truth$counts, ncol(truth$w), "gibbs", prior, seed = seed, control = control)
  ends <- lapply(credible_intervals(fit), `[`, yardstick$partners(truth$w, fit$w), TRUE)
  100 * mean(ends$lower <= truth$h & truth$h <= ends$upper)
}

if (wanted("coverage")) {
  prior <- bnmf_prior(0.5, 0.5, 10, 0.01, clumping = c(-0.5, 0.7))
  found <- over_seeds(function(seed) {
    set.seed(seed)
    phi <- expm1(exp(stats::rnorm(100, -0.5, 0.7)))
    w <- yardstick$dirichlet(100, 4, 0.5) * phi / log1p(phi)
    h <- yardstick$dirichlet(4, 100, 0.5)
    mean <- w %*% h * rep(stats::rgamma(100, 10, 0.01), each = 100)
    counts <- matrix(stats::rnbinom(1e4, mean / phi, mu = mean), 100)
    covered(list(counts = counts, w = w, h = proportions(h * colSums(w), 2)), prior, seed)
  })
  report("90% intervals of h, counts from the model", found, "%", "87 to 93")
}

cases <- list(kang = c("condition", 20, "0.915 / 0.56"), lines = c("batch", 6, "0.99 / 0.83"))
for (name in if (wanted("batches") || wanted("harmony")) names(cases)) {
  data <- dataset(name)
  batch <- data[[cases[[name]][1]]]
  rank <- as.integer(cases[[name]][2])
  show <- function(what, h_of, target = NULL) {
    found <- over_seeds(\(seed) yardstick$neighbour_scores(h_of(seed), data$label, batch))
    scores <- sprintf("%.3f / %.2f", found[1], found[2])
    report(paste0(name, ", ", what, ": accuracy / mixing"), scores, "", target)
  }
  if (wanted("batches")) {
    show("batch", \(seed) suppressWarnings(pinned(data$counts, rank, batch = batch, seed = seed))$h)
    both <- function(seed) negbin(data$counts, rank, batch = batch, seed = seed)$h
    show("negbin and batch", both, cases[[name]][3])
  }
  if (wanted("harmony")) {
    show("PCA and Harmony", function(seed) {
      embedding <- run_peer("harmony", data$counts, 20, 10, batch = batch, seed = seed)$h
      # The score takes square roots.
      (embedding - min(embedding))^2
    })
  }
}

if (wanted("cost")) {
  device <- Sys.getenv("DEVICE", "cpu")
  name <- Sys.getenv("COUNTS", if (device == "cpu") "pbmc" else "zipf")
  x <- if (name == "zipf") zipf() else real_counts(name)
  rank <- c(ranks, zipf = 32)[[name]]
  sweeps <- if (device == "cpu") 16 else 400
  set.seed(1)
  labels <- function(count) sample.int(count, ncol(x), replace = TRUE)
  cases <- list(
    poisson = list(), negbin = list(family = "negbin"), `ten batches` = list(batch = labels(10)),
    `negbin and ten batches` = list(family = "negbin", batch = labels(10)),
    `200 batches` = list(batch = labels(200))
  )
  fit <- function(case, sweeps) {
    common <- list(x, rank, start = "random", seed = 1, device = device, control = exactly(sweeps))
    seconds(function() do.call(pinned, c(common, case)), 1)
  }
  least <- function(sweeps) apply(replicate(3, vapply(cases, fit, 0, sweeps)), 1, min)
  each <- (least(sweeps + 2) - least(2)) / sweeps
  report(paste("a Poisson sweep of", name), 1000 * each[[1]], "ms")
  targets <- list(NULL, 1.4, 1.2, NULL, 2)
  for (at in 2:5) report(names(cases)[at], each[[at]] / each[[1]], "times", targets[[at]])
}
