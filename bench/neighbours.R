# Samples that have neighbours, and fits that grow. Parts: dlpfc, starmap, cost and growth.
source("bench/common.R")
quiet <- function(code) suppressMessages(suppressWarnings(code, "bnmf_warning"))
over_seeds <- function(score) rowMeans(rbind(sapply(1:3, score)))
show <- function(what, values, target = NULL) report(what, toString(signif(values, 5)), "", target)

if (wanted("dlpfc")) {
  data <- dataset("dlpfc")
  set.seed(1)
  graphs <- list(
    alone = NULL, neighbours = neighbour_graph(unname(data$position)),
    shuffled = neighbour_graph(unname(data$position)[sample(ncol(data$counts)), ])
  )
  for (share in c(1, 0.1)) {
    counts <- yardstick$shallow(data$counts, share)
    split <- yardstick$thin(counts)
    for (name in names(graphs)) {
      found <- over_seeds(function(seed) {
        fit <- quiet(bnmf(split$train, 10, neighbours = graphs[[name]], seed = seed))
        c(
          yardstick$heldout_score(fit$w, fit$h, split$test),
          yardstick$domain_score(fit$h, data$label), sum(fit$prior$strength)
        )
      })
      show(sprintf("%g of dlpfc, %s: score, domains, strength", share, name), found)
    }
  }
}

if (wanted("starmap")) {
  data <- dataset("starmap")
  for (n in c(0, 6, 20)) {
    graph <- if (n > 0) neighbour_graph(data$position, n, data$batch)
    found <- over_seeds(function(seed) {
      fit <- quiet(bnmf(data$counts, 15, neighbours = graph, seed = seed))
      c(
        yardstick$label_recall(fit$h, data$label),
        yardstick$domain_score(if (n > 0) fit$neighbourhood else fit$h, data$layer),
        sum(fit$prior$strength)
      )
    })
    show(sprintf("starmap, %d neighbours: recall, layers, strength", n), found)
  }
}

if (wanted("cost")) {
  device <- Sys.getenv("DEVICE", "cpu")
  x <- if (device == "cpu") yardstick$shallow(real_counts("dlpfc"), 0.1) else zipf()
  set.seed(1)
  position <- matrix(runif(2 * ncol(x)), ncol = 2)
  if (device == "cpu") position <- dataset("dlpfc")$position
  graph <- neighbour_graph(unname(position))
  each <- vapply(rep(c(0, 100), 3), function(strength) {
    sweep_seconds(function(sweeps) {
      bnmf(
        x, 10, prior = bnmf_prior(0.1, 0.25, strength = strength), family = "poisson",
        neighbours = graph, seed = 1, device = device, threads = 1, control = exactly(sweeps)
      )
    }, 400, 1)
  }, 0)
  report("a sweep with six neighbours", min(each[c(2, 4, 6)]) / min(each[c(1, 3, 5)]), "times", 1.2)
  position <- matrix(runif(2e6), ncol = 2)
  report("the graph of a million positions", seconds(\() neighbour_graph(position), 1), "s")
}

if (wanted("growth")) {
  data <- dataset("poliblog")
  colnames(data$counts) <- paste0("post", seq_len(ncol(data$counts)))
  split <- yardstick$thin(data$counts)
  old <- sort(order(data$day)[seq_len(0.8 * ncol(data$counts))])
  found <- over_seeds(function(seed) {
    first <- bnmf(split$train[, old], 20, seed = seed)
    fits <- list(bnmf(split$train, start = first, seed = seed), bnmf(split$train, 20, seed = seed))
    scores <- vapply(fits, \(fit) yardstick$heldout_score(fit$w, fit$h, split$test), 0)
    c(
      scores[1] - scores[2], vapply(fits, \(fit) nrow(fit$trace), 0),
      stats::median(diag(stats::cor(t(first$h), t(fits[[1]]$h[, old]))))
    )
  })
  show("poliblog: gain on a fresh fit, sweeps of each, correlation", found, "-0.003, half, 0.95")

  found <- over_seeds(function(seed) {
    truth <- yardstick$planted_topics(seed)
    h <- truth$h
    h[20, 1:1600] <- 0
    x <- matrix(stats::rpois(4e6, truth$w %*% proportions(h, 2) * 100), 2000)
    colnames(x) <- paste0("text", 1:2000)
    fit <- quiet(bnmf(x, 20, start = bnmf(x[, 1:1600], 19, seed = seed), seed = seed))
    yardstick$cosines(truth$w, fit$w)[20, 20]
  })
  report("cosine of a new component with the new topic", found, "", 0.95)
}
