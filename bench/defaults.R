# What bnmf() chooses, and how good that is. Parts: ranks, noise, recall, texts, recovery, start and
# cost. Figures are means over seeds 1 to 3.
source("bench/common.R")
quiet <- function(code) suppressMessages(suppressWarnings(code, "bnmf_warning"))
over_seeds <- function(score, seeds = 1:3) rowMeans(rbind(sapply(seeds, score)))
labelled <- function(name) if (name == "austen") austen else dataset(name)
rank_of <- function(x, ...) quiet(select_rank(x, ...))$best
planted <- yardstick$planted_counts

if (wanted("ranks")) {
  for (name in c("kang", "starmap", "dietswap", "austen")) {
    x <- labelled(name)$counts
    set.seed(1)
    parts <- replicate(5, rank_of(x[, sample(ncol(x), 0.9 * ncol(x))]))
    report(paste(name, "whole; on nine tenths"), toString(c(rank_of(x), parts)), "", "within 3")
  }
  for (case in list(c(3, Inf), c(3, 2), c(8, Inf), c(8, 2), c(20, Inf), c(8, 0.5))) {
    found <- vapply(1:5, \(seed) rank_of(planted(case[1], case[2], seed = seed)$counts), 0L)
    report(sprintf("planted_counts(%d, %g)", case[1], case[2]), toString(found))
  }
  found <- vapply(1:5, \(seed) rank_of(planted(3, 2, samples = 19, seed = seed)$counts), 0L)
  report("rank 3 in 19 samples", toString(found))
  found <- vapply(1:5, \(seed) rank_of(planted(20, features = 40, seed = seed)$counts), 0L)
  report("rank 20 in 40 features", toString(found))
  found <- vapply(1:5, function(seed) {
    truth <- planted(6, seed = seed)
    batch <- rep(1:4, 100)
    means <- truth$w %*% truth$h * matrix(stats::rlnorm(2000, 0, 0.5), 500)[, batch] * 2000
    rank_of(matrix(stats::rpois(2e5, means), 500), batch = batch)
  }, 0L)
  report("rank 6 in four batches", toString(found))
}

if (wanted("noise")) {
  ones <- function(counts) sum(vapply(1:20, \(seed) rank_of(counts(seed)), 0L) == 1)
  for (name in c("gadarian", "tweet", "austen")) {
    x <- labelled(name)$counts
    report(paste("rank one, of 20 shuffles of", name), ones(\(seed) yardstick$shuffled(x, seed)))
  }
  for (size in c(Inf, 2)) {
    found <- ones(\(seed) planted(1, size, seed = seed)$counts)
    report(paste("rank one, of 20 at size", size), found)
  }
}

if (wanted("recall")) {
  recall <- function(name, ...) {
    data <- dataset(name)
    fit <- function(seed) quiet(bnmf(data$counts, ..., seed = seed))
    over_seeds(\(seed) yardstick$label_recall(fit(seed)$h, data$label))
  }
  targets <- c(
    starmap = 0.49, twins = 0.39, kang = 0.88, dietswap = 0.88, pbmc3chem = 0.685, dlpfc = 0.635
  )
  for (name in names(targets)) report(paste("recall of", name), recall(name), "", targets[[name]])
  report("starmap at rank 15, negbin", recall("starmap", 15, family = "negbin"), "", 0.48)
}

if (wanted("texts")) {
  for (case in list(c("tweet", 89, -6.36), c("gadarian", 3, -5.605), c("austen", 20, -7.43))) {
    split <- yardstick$thin(labelled(case[1])$counts)
    score <- over_seeds(function(seed) {
      fit <- quiet(bnmf(split$train, as.integer(case[2]), seed = seed))
      yardstick$heldout_score(fit$w, fit$h, split$test)
    })
    report(paste(case[1], "at rank", case[2]), score, "nats", case[3])
  }
  tweet <- dataset("tweet")
  found <- over_seeds(function(seed) {
    fit <- bnmf(tweet$counts, 89, seed = seed)
    c(yardstick$label_nmi(fit$h, tweet$label), yardstick$clones(fit$w), fit$converged)
  })
  report("tweet: NMI, clones, converged", toString(signif(found, 3)), "", "0.81, 0, 1")
}

if (wanted("recovery")) {
  for (case in list(c(Inf, 0.985), c(2, 0.955), c(0.5, 0.76))) {
    found <- over_seeds(function(seed) {
      truth <- planted(8, case[1], seed = seed)
      yardstick$recovery(truth, quiet(bnmf(truth$counts, 8, seed = seed)))
    })
    report(paste("recovery at size", case[1]), found, "", case[2])
  }
  found <- over_seeds(function(seed) {
    truth <- yardstick$planted_deep(seed)
    fit <- quiet(bnmf(truth$counts, 5, family = "negbin", seed = seed))
    calls <- subset(component_markers(fit, truth$counts), q < 0.05)
    own <- match(as.integer(calls$component), yardstick$partners(truth$w, fit$w))
    c(yardstick$recovery(truth, fit), mean(truth$marker[as.integer(calls$feature)] != own))
  })
  report("planted_deep(): recovery, false markers", toString(signif(found, 3)), "", "0.95, 0.03")
  found <- over_seeds(function(seed) {
    truth <- planted(5, 2, 200, 200, 4000, seed)
    fit <- quiet(bnmf(truth$counts, 5, "gibbs", bnmf_prior(0.5, 0.5), seed = seed))
    ends <- lapply(credible_intervals(fit), `[`, yardstick$partners(truth$w, fit$w), TRUE)
    100 * mean(ends$lower <= truth$h & truth$h <= ends$upper)
  })
  report("90% intervals of h, with no family", found, "%", "80; 87")
}

if (wanted("start")) {
  for (start in list(NULL, "random")) {
    found <- over_seeds(\(seed) bnmf(austen$counts, 6, start = start, seed = seed)$log_lik, 1:10)
    report(paste("log-likelihood of austen at rank 6", start), found, "nats")
  }
}

if (wanted("cost")) {
  cpu_seconds <- function(code) sum(system.time(quiet(code))[1:2])
  package <- asNamespace("bnmf")
  for (name in names(ranks)) {
    x <- real_counts(name)
    for (rank in list(ranks[[name]], NULL)) {
      data <- package$prepare_counts(x, "columns", 1L)
      model <- package$new_model(bnmf_prior(), NULL, "auto", NULL, data)
      model$rank <- rank
      plan <- package$new_plan("collapsed", package$resolve_control(bnmf_control()), data, 1)
      way <- package$new_way("cpu", 1)
      choosing <- cpu_seconds(model <- package$choose_model(data, model, plan, way, NULL)$model)
      fitting <- cpu_seconds(bnmf(
        x, model$rank,
        prior = model$prior, family = model$family, seed = 1, device = "cpu", threads = 1
      ))
      what <- sprintf("%s: choices before a fit at rank %d of %.1f s", name, model$rank, fitting)
      report(what, choosing / fitting, "fits", if (is.null(rank)) 0.6 else 0.1)
    }
  }
}
