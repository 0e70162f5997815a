# The time of a whole call that reaches each peer's held-out score, on one thread each. It draws
# docs/score-against-time.png, unless arguments name some of the peers.
source("bench/common.R")

# The last number of iterations is the one to match. Online LDA's ten passes are its default.
iterations <- list(
  topicmodels = c(10, 30, 100), text2vec = c(10, 30, 100),
  "sklearn-nmf" = c(10, 30, 100), "sklearn-lda" = c(1, 3, 10)
)
chosen <- commandArgs(TRUE)
if (length(chosen) > 0) iterations <- lapply(iterations[chosen], max)
targets <- c(pbmc = "at least 70", news = "at least 35")

fit_on_one_thread <- function(case, ...) {
  bnmf(case$train, case$rank, ..., device = "cpu", threads = 1)
}

# Ever longer calls, until one reaches the score.
climb <- function(case, score, seed, start = NULL) {
  steps <- NULL
  for (sweeps in c(seq(2, 60, by = 2), seq(70, 300, by = 10))) {
    fit <- fit_on_one_thread(case, start = start, seed = seed, control = exactly(sweeps))
    steps <- rbind(steps, data.frame(sweeps, score = log_score(fit, case$test)))
    if (max(steps$score) >= score) return(steps)
  }
  stop("No call reaches ", score)
}

call_seconds <- function(case, sweeps, seed, start = NULL) {
  control <- exactly(sweeps)
  seconds(function() fit_on_one_thread(case, start = start, seed = seed, control = control))
}

# The median over seeds 1 to 3 of the shortest call that reaches the score.
time_to_score <- function(case, score, start = NULL) {
  median(vapply(1:3, function(seed) {
    call_seconds(case, max(climb(case, score, seed, start)$sweeps), seed, start)
  }, 0))
}

peer_curve <- function(case, peer) {
  do.call(rbind, lapply(iterations[[peer]], function(count) {
    theirs <- run_peer(peer, case$train, case$rank, count)
    score <- yardstick$heldout_score(theirs$w, theirs$h, case$test)
    data.frame(data = case$name, program = peer, score, seconds = theirs$seconds)
  }))
}

own_curve <- function(case) {
  do.call(rbind, lapply(c(6, 10, 15, 20, 30, 50, 100), function(sweeps) {
    score <- log_score(fit_on_one_thread(case, seed = 1, control = exactly(sweeps)), case$test)
    data.frame(data = case$name, program = "bnmf", score, seconds = call_seconds(case, sweeps, 1))
  }))
}

compare <- function(case, theirs) {
  peer <- theirs$program
  label <- sprintf("%s, %s, %d iterations:", case$name, peer, max(iterations[[peer]]))
  ours <- time_to_score(case, theirs$score)
  report(paste(label, "score"), theirs$score, "nats")
  report(paste(label, "its time"), theirs$seconds, "s")
  report(paste(label, "our time to that score"), ours, "s")
  target <- if (peer == "topicmodels") targets[[case$name]]
  report(paste(label, "ratio"), theirs$seconds / ours, "times", target)
  if (peer != "topicmodels") return()
  spectral <- time_to_score(case, theirs$score, "spectral")
  report(paste(label, "our time from the spectral start"), spectral, "s")
  chain <- function(sweeps) {
    control <- exactly(5, chains = 1, warmup = sweeps + 20, draws = 1, thin = 1)
    suppressWarnings(fit_on_one_thread(case, "gibbs", seed = 1, control = control))
  }
  sweep <- sweep_seconds(chain, 30)
  report(paste(label, "our Gibbs sweep"), 1e3 * sweep, "ms")
  report(paste(label, "its sweep over ours"), theirs$seconds / 100 / sweep, "times", "at least 4")
}

curves <- NULL
for (name in names(ranks)) {
  case <- c(yardstick$thin(real_counts(name)), name = name, rank = ranks[[name]])
  for (peer in names(iterations)) {
    curves <- rbind(curves, peer_curve(case, peer))
    compare(case, curves[nrow(curves), ])
  }
  if (length(chosen) == 0) curves <- rbind(curves, own_curve(case))
}

if (length(chosen) == 0) {
  print(curves, digits = 5)
  labels <- c(
    bnmf = "bnmf", topicmodels = "topicmodels", text2vec = "text2vec",
    "sklearn-nmf" = "scikit-learn, KL NMF", "sklearn-lda" = "scikit-learn, online LDA"
  )
  curves$program <- factor(curves$program, names(labels), labels)
  curves$data <- factor(curves$data, names(ranks), sprintf("%s, rank %d", names(ranks), ranks))
  figure <- ggplot2::ggplot(curves, ggplot2::aes(seconds, score, colour = program)) +
    ggplot2::geom_line() +
    ggplot2::geom_point(ggplot2::aes(shape = program)) +
    ggplot2::facet_wrap("data", scales = "free_y") +
    ggplot2::scale_x_log10(labels = as.character) +
    ggplot2::scale_colour_manual(values = unname(grDevices::palette.colors())[-(4:5)]) +
    ggplot2::labs(
      x = "seconds for a whole call on one thread", y = "held-out score, nats per token",
      colour = NULL, shape = NULL
    ) +
    ggplot2::theme_bw() +
    ggplot2::theme(legend.position = "bottom")
  ggplot2::ggsave("docs/score-against-time.png", figure, width = 8, height = 3.8, dpi = 120)
}
