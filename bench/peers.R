# The CPU time of a whole call that reaches each peer's held-out score, on one thread each. It draws
# docs/score-against-time.png, unless arguments name some of the peers. BNMF_CACHE keeps the peers'
# results, so that a second run measures only bnmf: empty it on another machine.
source("bench/common.R")

# The iterations of each call. Each peer's longest takes a minute or so.
peers <- list(
  topicmodels = list(label = "topicmodels", iterations = c(10, 30, 100)),
  mallet = list(label = "MALLET", iterations = c(10, 30, 100)),
  text2vec = list(label = "text2vec", iterations = c(10, 25, 70)),
  tomotopy = list(label = "tomotopy", iterations = c(10, 30, 100, 300)),
  fasttopics = list(label = "fastTopics", iterations = c(2, 10, 30)),
  rcppml = list(label = "RcppML, least squares", iterations = c(3, 10, 30, 100)),
  "rcppml-kl" = list(label = "RcppML, KL", iterations = c(5, 25)),
  "sklearn-nmf" = list(label = "scikit-learn, KL NMF", iterations = c(10, 25, 70)),
  "sklearn-lda" = list(label = "scikit-learn, online LDA", iterations = c(1, 2, 5))
)
ladder <- c(1, 2, 4, 6, 10, 15, 20, 30, 50, 100)

fit_on_one_thread <- function(case, ...) {
  pinned(case$train, case$rank, ..., device = "cpu", threads = 1)
}

cpu_seconds <- function(code) sum(system.time(code)[c("user.self", "sys.self")])

peer_curve <- function(case, peer) {
  do.call(rbind, lapply(peers[[peer]]$iterations, function(iterations) {
    cached(paste(peer, case$name, case$rank, iterations, sep = "-"), function() {
      theirs <- run_peer(peer, case$train, case$rank, iterations)
      score <- yardstick$heldout_score(theirs$w, theirs$h, case$test)
      data.frame(iterations, score, seconds = theirs$seconds)
    })
  }))
}

# A function from a number of sweeps to the score and time of that call, which it remembers. A
# short call is timed three times.
own_calls <- function(case, seed) {
  made <- list()
  function(sweeps) {
    key <- as.character(sweeps)
    if (is.null(made[[key]])) {
      run <- function() fit_on_one_thread(case, seed = seed, control = exactly(sweeps))
      times <- cpu_seconds(fit <- run())
      if (times < 0.7) times <- c(times, cpu_seconds(run()), cpu_seconds(run()))
      score <- log_score(fit, case$test)
      made[[key]] <<- data.frame(iterations = sweeps, score, seconds = stats::median(times))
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

# A row of the table in docs/performance.md. Our time is the median over the seeds.
compare <- function(case, peer, curve, calls) {
  ours <- vapply(curve$score, \(score) stats::median(vapply(calls, time_to_score, 0, score)), 0)
  ratios <- curve$seconds / ours
  best <- which.max(curve$score)
  cat(sprintf(
    "| `%s` | %s | %d | %.3f | %.1f s | %.2f s | %.0f | %.0f |\n", case$name, peers[[peer]]$label,
    curve$iterations[best], curve$score[best], curve$seconds[best], ours[best], ratios[best],
    min(ratios)
  ))
}

compare_gibbs <- function(case) {
  chain <- function(sweeps) {
    control <- exactly(5, chains = 1, warmup = sweeps + 20, draws = 1, thin = 1)
    suppressWarnings(fit_on_one_thread(case, "gibbs", seed = 1, control = control))
  }
  ours <- (cpu_seconds(chain(40)) - cpu_seconds(chain(0))) / 40
  theirs <- utils::tail(peer_curve(case, "topicmodels"), 1)
  label <- paste0(case$name, ": a sweep of topicmodels over our Gibbs sweep")
  report(label, theirs$seconds / theirs$iterations / ours, "times")
}

draw <- function(curves) {
  curves <- curves[curves$program != "rcppml-kl", ] # It lies far below the rest.
  labels <- c(bnmf = "bnmf", vapply(peers, `[[`, "", "label"))
  curves$program <- factor(curves$program, names(labels), labels)
  curves$data <- factor(curves$data, names(ranks), sprintf("%s, rank %d", names(ranks), ranks))
  mapping <- ggplot2::aes(.data$seconds, .data$score, colour = .data$program, shape = .data$program)
  figure <- ggplot2::ggplot(curves, mapping) +
    ggplot2::geom_line() +
    ggplot2::geom_point() +
    ggplot2::facet_wrap("data", scales = "free_y") +
    ggplot2::scale_x_log10(labels = as.character) +
    ggplot2::scale_colour_manual(values = c(unname(grDevices::palette.colors())[-5], "#882255")) +
    ggplot2::scale_shape_manual(values = c(16, 17, 15, 18, 1, 2, 0, 5, 6)) +
    ggplot2::labs(
      x = "CPU seconds for a whole call on one thread", y = "held-out score, nats per token",
      colour = NULL, shape = NULL
    ) +
    ggplot2::theme_bw() +
    ggplot2::theme(legend.position = "bottom")
  ggplot2::ggsave("docs/score-against-time.png", figure, width = 8, height = 4.2, dpi = 120)
}

cases <- lapply(names(ranks), function(name) {
  c(yardstick$thin(real_counts(name)), name = name, rank = ranks[[name]])
})
curves <- NULL
cat("| data | peer | iterations | score | its time | ours | ratio | least ratio on its curve |\n")
for (case in cases) {
  calls <- lapply(1:3, own_calls, case = case)
  for (peer in Filter(wanted, names(peers))) {
    curve <- peer_curve(case, peer)
    compare(case, peer, curve, calls)
    curves <- rbind(curves, cbind(data = case$name, program = peer, curve))
  }
  own <- do.call(rbind, lapply(ladder, calls[[1]]))
  curves <- rbind(curves, cbind(data = case$name, program = "bnmf", own))
}
print(curves, digits = 5)
if (length(commandArgs(TRUE)) == 0) draw(curves)
if (wanted("topicmodels")) for (case in cases) compare_gibbs(case)
