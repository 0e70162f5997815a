# The time of a whole call that reaches each peer's held-out score, on one thread each.
# An argument names one peer.
source("bench/common.R")

on_one_thread <- function(...) bnmf(..., device = "cpu", threads = 1)

# The call with the fewest sweeps, in steps of two, that reaches the score.
time_to_score <- function(parts, rank, score, seed, start = NULL) {
  fit <- function(sweeps) {
    on_one_thread(parts$train, rank, start = start, seed = seed, control = exactly(sweeps))
  }
  for (sweeps in c(seq(10, 60, by = 2), seq(70, 300, by = 10))) {
    if (log_score(fit(sweeps), parts$test) >= score) return(seconds(function() fit(sweeps)))
  }
  Inf
}

targets <- c(pbmc = "at least 30", news = "at least 15")
iterations <- c(topicmodels = 100, text2vec = 100)
peers <- if (length(commandArgs(TRUE)) > 0) commandArgs(TRUE) else names(iterations)
for (name in names(ranks)) {
  parts <- yardstick$thin(real_counts(name))
  rank <- ranks[[name]]
  for (peer in peers) {
    theirs <- run_peer(peer, parts$train, rank, iterations[[peer]])
    score <- yardstick$heldout_score(theirs$w, theirs$h, parts$test)
    time <- function(start) {
      median(vapply(1:3, function(seed) time_to_score(parts, rank, score, seed, start), 0))
    }
    ours <- time(NULL)
    label <- sprintf("%s, %s, %d iterations:", name, peer, iterations[[peer]])
    report(paste(label, "score"), score, "nats")
    report(paste(label, "its time"), theirs$seconds, "s")
    report(paste(label, "our time to that score"), ours, "s")
    report(
      paste(label, "ratio"), theirs$seconds / ours, "times",
      if (peer == "topicmodels") targets[[name]]
    )
    if (peer != "topicmodels") next
    report(paste(label, "our time from the spectral start"), time("spectral"), "s")
    chain <- function(sweeps) {
      control <- exactly(30, chains = 1, warmup = sweeps, draws = 1, thin = 1)
      suppressWarnings(on_one_thread(parts$train, rank, "gibbs", seed = 1, control = control))
    }
    sweep <- sweep_seconds(chain, 50)
    report(paste0(name, ": our Gibbs sweep"), 1e3 * sweep, "ms")
    report(
      paste0(name, ": its sweep over ours"), theirs$seconds / 100 / sweep, "times", "at least 4"
    )
  }
}
