# The time of a whole call that reaches each peer's held-out score, on one thread each.
source("bench/common.R")

# The call with the fewest sweeps, in steps of two, that reaches the score.
time_to_score <- function(parts, rank, score, seed) {
  fit <- function(sweeps) {
    bnmf(parts$train, rank, seed = seed, device = "cpu", threads = 1, control = exactly(sweeps))
  }
  for (sweeps in c(seq(10, 60, by = 2), seq(70, 300, by = 10))) {
    if (log_score(fit(sweeps), parts$test) >= score) return(seconds(function() fit(sweeps)))
  }
  Inf
}

targets <- c(pbmc = "at least 30", news = "at least 15")
iterations <- c(topicmodels = 100, text2vec = 500)
for (name in names(ranks)) {
  parts <- yardstick$thin(real_counts(name))
  for (peer in names(iterations)) {
    theirs <- run_peer(peer, parts$train, ranks[[name]], iterations[[peer]])
    score <- yardstick$heldout_score(theirs$w, theirs$h, parts$test)
    ours <- median(vapply(1:3, function(seed) time_to_score(parts, ranks[[name]], score, seed), 0))
    label <- sprintf("%s, %s, %d iterations:", name, peer, iterations[[peer]])
    report(paste(label, "score"), score, "nats")
    report(paste(label, "its time"), theirs$seconds, "s")
    report(paste(label, "our time to that score"), ours, "s")
    report(
      paste(label, "ratio"), theirs$seconds / ours, "times",
      if (peer == "topicmodels") targets[[name]]
    )
  }
}
