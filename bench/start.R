# The default start against a random one. Parts: topics, hard, real and keywords.
source("bench/common.R")
starts <- list(default = NULL, random = "random")

# Calls score(seed, start) for each seed and start, and reports the means.
compare <- function(what, seeds, score, unit = "", target = NULL) {
  for (name in names(starts)) {
    value <- mean(vapply(seeds, score, 0, starts[[name]]))
    report(paste0(what, ", ", name), value, unit, if (name == "default") target)
  }
}
nearest <- function(truth, fit) apply(yardstick$cosines(truth, fit$w), 1, max)

if (wanted("topics")) {
  topics <- lapply(1:20, yardstick$planted_topics)
  compare("planted_topics(): runs that find all", 1:20, function(seed, start) {
    fit <- pinned(topics[[seed]]$counts, 20, start = start, seed = seed)
    100 * all(nearest(topics[[seed]]$w, fit) >= 0.95)
  }, "%", 95)
}

# Samples of nearly one type each, sorted by type.
typed <- function(seed, features, sizes, tokens) {
  set.seed(seed)
  rank <- length(sizes)
  w <- proportions(stats::rlnorm(features) * yardstick$dirichlet(features, rank, 0.5), 2)
  h <- 0.9 * diag(rank)[, rep(seq_len(rank), sizes)]
  h <- h + 0.1 * yardstick$dirichlet(rank, sum(sizes), 1)
  list(counts = matrix(stats::rpois(features * sum(sizes), w %*% h * tokens), features), w = w)
}
if (wanted("hard")) {
  finds <- function(...) {
    function(seed, start) {
      truth <- typed(seed, ...)
      fit <- pinned(truth$counts, ncol(truth$w), start = start, seed = seed)
      100 * all(nearest(truth$w, fit) > 0.95)
    }
  }
  compare("sorted samples: runs that find all", 1:10, finds(300, rep(500, 8), 200), "%")
  compare("a type of 1%, rank 4", 1:20, finds(300, c(rep(1650, 3), 50), 200), "%")
  compare("a type of 1%, rank 8", 1:20, finds(300, c(rep(700, 7), 50), 200), "%")
  compare("rank 10 of 12 features: mean cosine", 1:20, function(seed, start) {
    truth <- typed(seed, 12, rep(100, 10), 200)
    mean(nearest(truth$w, pinned(truth$counts, 10, start = start, seed = seed)))
  })
}

if (wanted("real")) {
  for (name in names(ranks)) {
    split <- yardstick$thin(real_counts(name))
    compare(paste0(name, ": held-out score"), 1:3, function(seed, start) {
      log_score(bnmf(split$train, ranks[[name]], start = start, seed = seed), split$test)
    }, "nats", c(pbmc = -6.705, news = -7.09)[[name]])
  }
}

if (wanted("keywords")) {
  news <- dataset("news")
  prior <- bnmf_prior(keywords = yardstick$news_keywords)
  compare("news: the heaviest keyword component is the group", 1:3, function(seed, start) {
    fit <- bnmf(news$counts, prior = prior, start = start, seed = seed)
    100 * mean(max.col(t(fit$h[1:20, ]), "first") == as.integer(news$label))
  }, "%", 60)
}
