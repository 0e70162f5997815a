# bnmf_consensus() with its defaults, on the simulated tumours of Liu and others and on planted
# counts. The published scores are theirs: those programs were not run here. Needs clue.
# Parts: published, deep, real.
source("bench/common.R")
options(bnmf.threads = 1)

extract <- function(name, what, published, target) {
  unit <- pbmc_fit_seconds()
  data <- dataset(name)
  runs <- vapply(1:3, function(seed) {
    took <- system.time(
      fit <- suppressWarnings(bnmf_consensus(data$counts, seed = seed), "bnmf_warning")
    )
    score <- yardstick$extraction_score(data$w, fit$w)
    shown <- sprintf("seed %d: %d components, at rank %d", seed, ncol(fit$w), fit$consensus$rank)
    report(paste0(what, ", ", shown), score)
    c(score, took[["user.self"]])
  }, numeric(2))
  report(paste0(what, ", the mean"), mean(runs[1, ]), target = target)
  for (peer in names(published)) {
    report(paste0("  ", peer, ", published and not run here"), published[[peer]])
  }
  report("  CPU time of the slowest", max(runs[2, ]), "s")
  report("  in fits of pbmc", max(runs[2, ]) / unit, target = 30)
}

if (wanted("published")) {
  extract(
    "extraction-sbs", "substitutions",
    c(SigProfilerExtractor = 2.6, mSigHdp = 2.63, "mSigHdp on thinned counts" = 2.87), 2.72
  )
  extract("extraction-id", "indels", c(SigProfilerExtractor = 2.75, mSigHdp = 2.91), 2.89)

  noisy <- yardstick$planted_counts(8, 2)$counts
  found <- function(...) ncol(bnmf_consensus(noisy, ..., family = "negbin", seed = 1)$w)
  report("components in noisy counts of rank 8", found(), target = 8)
  report("  with runs at rank 12", found(12), target = 8)
}

quietly <- function(code) suppressMessages(suppressWarnings(code, "bnmf_warning"))

# 250 tumours of a set, with the shares that its true signatures fit to them, made `times` as deep.
deep_cohort <- function(data, times, size) {
  set.seed(1)
  x <- as.matrix(data$counts[, sample(ncol(data$counts), 250)])
  w <- proportions(data$w, 2)
  activity <- outer(rep(1 / ncol(w), ncol(w)), colSums(x))
  for (step in 1:300) activity <- activity * crossprod(w, x / pmax(w %*% activity, 1e-12))
  activity[proportions(activity, 2) < 0.03] <- 0
  x[] <- stats::rnbinom(length(x), min(size, 1e12), mu = times * w %*% activity)
  list(x = x, w = w[, rowSums(activity) > 0])
}

for (name in if (wanted("deep")) c("extraction-id", "extraction-sbs")) {
  for (size in c(10, 100, 1000, Inf)) {
    cohort <- deep_cohort(dataset(name), if (name == "extraction-id") 30 else 10, size)
    fit <- quietly(bnmf_consensus(cohort$x, seed = 1))
    shown <- sprintf("%d of %d components, cap %d", ncol(fit$w), ncol(cohort$w), fit$consensus$cap)
    score <- yardstick$extraction_score(cohort$w, fit$w)
    report(sprintf("%s, deep, size %g: %s", name, size, shown), score)
  }
}

# How near some component comes to each signature that is published for a tenth of the tumours.
if (wanted("real")) {
  data <- dataset("pcawg")
  breast <- data$label == "Breast-AdenoCA"
  common <- rownames(data$exposures)[rowMeans(data$exposures[, breast] > 0) > 0.1]
  trial <- function(what, tumours, ...) {
    fit <- quietly(bnmf_consensus(data$counts[, tumours], ..., seed = 1))
    nearest <- apply(yardstick$cosines(data$catalogue[, common], fit$w), 1, max)
    cat(what, ":", ncol(fit$w), "components;", sprintf("%s %.2f", common, nearest), "\n")
  }
  trial("100 breast genomes", breast)
  trial("  with SBS1 and SBS5 known", breast, known = data$catalogue[, c("SBS1", "SBS5")])
  trial("all 446 genomes", TRUE)
}
