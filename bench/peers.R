# The CPU time of a whole call that reaches each peer's held-out score, on one thread each. It draws
# docs/score-against-time.png, unless arguments name some of the peers. BNMF_CACHE keeps the peers'
# results, so that a second run measures only bnmf: empty it on another machine.
source("bench/common.R")

# The iterations of each call. Each peer's longest takes about 45 s at most.
peers <- list(
  topicmodels = list(label = "topicmodels", iterations = c(10, 30, 100)),
  mallet = list(label = "MALLET", iterations = c(10, 30, 100)),
  text2vec = list(label = "text2vec", iterations = c(10, 25, 70)),
  rcppml = list(label = "RcppML, least squares", iterations = c(3, 10, 30, 100)),
  "sklearn-nmf" = list(label = "scikit-learn, KL NMF", iterations = c(10, 25, 70)),
  "sklearn-lda" = list(label = "scikit-learn, online LDA", iterations = c(1, 2, 5))
)
targets <- c(pbmc = 180, news = 100)
ladder <- c(1, 2, 4, 6, 10, 15, 20, 30, 50, 100)

fit_on_one_thread <- function(case, ...) {
  bnmf(case$train, case$rank, ..., device = "cpu", threads = 1)
}

peer_curve <- function(case, peer) {
  do.call(rbind, lapply(peers[[peer]]$iterations, function(iterations) {
    cached(paste(peer, case$name, case$rank, iterations, sep = "-"), function() {
      theirs <- run_peer(peer, case$train, case$rank, iterations)
      score <- yardstick$heldout_score(theirs$w, theirs$h, case$test)
      data.frame(iterations, score, seconds = theirs$seconds)
    })
  }))
}

# A function from a number of sweeps to the score and time of that call, which it makes only once.
own_calls <- function(case, seed) {
  made <- list()
  function(sweeps) {
    key <- as.character(sweeps)
    if (is.null(made[[key]])) {
      time <- system.time(fit <- fit_on_one_thread(case, seed = seed, control = exactly(sweeps)))
      score <- log_score(fit, case$test)
      made[[key]] <<- data.frame(iterations = sweeps, score, seconds = time[[1]] + time[[2]])
    }
    made[[key]]
  }
}

time_to_score <- function(call, score) {
  reaches <- function(sweeps) call(sweeps)$score >= score
  high <- Find(reaches, c(ladder, 300))
  if (is.null(high)) return(Inf)
  low <- max(0, ladder[ladder < high])
  while (high - low > max(1, high / 10)) {
    middle <- (low + high) %/% 2
    if (reaches(middle)) high <- middle else low <- middle
  }
  call(high)$seconds
}

# Our time is the median over the seeds.
compare <- function(case, peer, curve, calls) {
  best <- curve[which.max(curve$score), ]
  ours <- stats::median(vapply(calls, time_to_score, 0, best$score))
  label <- sprintf("%s, %s, %d iterations:", case$name, peer, best$iterations)
  report(paste(label, "score"), best$score, "nats")
  report(paste(label, "its time"), best$seconds, "s")
  report(paste(label, "our time to that score"), ours, "s")
  target <- if (peer == "topicmodels") targets[[case$name]]
  report(paste(label, "ratio"), best$seconds / ours, "times", target)
}

compare_gibbs <- function(case, curve) {
  chain <- function(sweeps) {
    control <- exactly(5, chains = 1, warmup = sweeps + 20, draws = 1, thin = 1)
    suppressWarnings(fit_on_one_thread(case, "gibbs", seed = 1, control = control))
  }
  ours <- (system.time(chain(40))[[1]] - system.time(chain(0))[[1]]) / 40
  theirs <- max(curve$seconds) / max(curve$iterations)
  report(paste0(case$name, ": a sweep of topicmodels over our Gibbs sweep"), theirs / ours, "times")
}

draw <- function(curves) {
  labels <- c(bnmf = "bnmf", vapply(peers, `[[`, "", "label"))
  curves$program <- factor(curves$program, names(labels), labels)
  curves$data <- factor(curves$data, names(ranks), sprintf("%s, rank %d", names(ranks), ranks))
  mapping <- ggplot2::aes(.data$seconds, .data$score, colour = .data$program, shape = .data$program)
  figure <- ggplot2::ggplot(curves, mapping) +
    ggplot2::geom_line() +
    ggplot2::geom_point() +
    ggplot2::facet_wrap("data", scales = "free_y") +
    ggplot2::scale_x_log10(labels = as.character) +
    ggplot2::scale_colour_manual(values = unname(grDevices::palette.colors())[-5]) +
    ggplot2::scale_shape_manual(values = c(16, 17, 15, 18, 1, 2, 0)) +
    ggplot2::labs(
      x = "CPU seconds for a whole call on one thread", y = "held-out score, nats per token",
      colour = NULL, shape = NULL
    ) +
    ggplot2::theme_bw() +
    ggplot2::theme(legend.position = "bottom")
  ggplot2::ggsave("docs/score-against-time.png", figure, width = 8, height = 4.2, dpi = 120)
}

curves <- NULL
for (name in names(ranks)) {
  case <- c(yardstick$thin(real_counts(name)), name = name, rank = ranks[[name]])
  calls <- lapply(1:3, own_calls, case = case)
  fit_on_one_thread(case, control = exactly(1)) # The first call loads packages.
  for (peer in Filter(wanted, names(peers))) {
    curve <- peer_curve(case, peer)
    compare(case, peer, curve, calls)
    if (peer == "topicmodels") compare_gibbs(case, curve)
    curves <- rbind(curves, cbind(data = name, program = peer, curve))
  }
  own <- do.call(rbind, lapply(ladder, calls[[1]]))
  curves <- rbind(curves, cbind(data = name, program = "bnmf", own))
}
print(curves, digits = 5)
if (length(commandArgs(TRUE)) == 0) draw(curves)
