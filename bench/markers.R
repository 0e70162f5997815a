# component_markers(): false and true calls on planted markers, calls on noise, known markers of
# blood cells, and its time against a fit's. Parts: planted, deep, merged, noise, kang, time,
# large, batches, and peer, which needs fastTopics.
source("bench/common.R")
options(bnmf.threads = 1)

# The true and false calls among the `judged` features, after a fit of the `fitted` ones.
planted <- function(what, make, family, fitted = 1:500, judged = 1:500, most_false = 5) {
  calls <- vapply(1:10, function(seed) {
    truth <- make(seed = seed)
    rownames(truth$counts) <- 1:500
    fit <- suppressWarnings(bnmf(truth$counts[fitted, ], 5, family = family, seed = 1))
    markers <- component_markers(fit, truth$counts)
    markers <- markers[markers$q < 0.05 & markers$feature %in% judged, ]
    marked <- c(0, yardstick$partners(truth$w[fitted, ], fit$w))[truth$marker + 1]
    true <- marked[as.integer(markers$feature)] == as.integer(markers$component)
    c(sum(true) / sum(marked[judged] > 0), mean(!true))
  }, double(2))
  what <- sprintf("%s, %s: ", what, family)
  report(paste0(what, "found"), 100 * mean(calls[1, ]), "%", "95 or more")
  report(paste0(what, "false"), 100 * mean(calls[2, ]), "%", paste(most_false, "at most"))
}

if (wanted("planted")) {
  planted("planted_markers()", yardstick$planted_markers, "poisson")
  noisy <- function(seed) yardstick$planted_markers(size = 2, seed = seed)
  planted("planted_markers(size = 2)", noisy, "negbin")
  planted("the half that was not fitted", yardstick$planted_markers, "poisson", 1:250, 251:500)
}
if (wanted("deep")) planted("planted_deep()", yardstick$planted_deep, "negbin", most_false = 3)

for (seed in if (wanted("merged")) 1:3) {
  blood <- dataset("pbmc3chem")
  fit <- bnmf(blood$counts, 17, batch = blood$batch, seed = seed)
  of_t <- grepl("^T_", blood$label)
  members <- which(rowSums(fit$h[, of_t]) > 0.7 * rowSums(fit$h))
  merged <- merge_components(fit, list(`T cells` = members))
  markers <- component_markers(merged, blood$counts, against = "rest")
  markers <- markers[markers$component == "T cells", ]
  for (at in match(c("CD3D", "CD3E"), markers$feature)) {
    what <- sprintf("pbmc3chem, %d components of T cells: %s", length(members), markers$feature[at])
    report(what, at, sprintf("in the list (q = %.1g)", markers$q[at]), "a marker")
  }
}

for (size in if (wanted("noise")) c(Inf, 2)) {
  family <- if (size < Inf) "negbin" else "poisson"
  calls <- vapply(1:20, function(seed) {
    x <- yardstick$planted_counts(1, size, seed = seed)$counts
    sum(component_markers(bnmf(x, 3, family = family, seed = 1), x)$q < 0.05)
  }, 0)
  what <- sprintf("rank one fitted at rank 3, size %g, %s: ", size, family)
  report(paste0(what, "median calls"), stats::median(calls), "", "2 at most")
  report(paste0(what, "most calls"), max(calls))
}

calls <- vapply(if (wanted("noise")) 1:20, function(seed) {
  set.seed(seed)
  batch <- rep(1:4, 100)
  mean <- proportions(stats::rlnorm(500) * matrix(stats::rlnorm(2000, 0, 0.5), 500), 2)[, batch]
  x <- matrix(stats::rpois(length(mean), 2000 * mean), 500)
  sum(component_markers(suppressWarnings(bnmf(x, 3, batch = batch, seed = 1)), x)$q < 0.05)
}, 0)
if (wanted("noise")) report("the same in four batches: median calls", stats::median(calls))
if (wanted("noise")) report("the same in four batches: most calls", max(calls))

kang <- dataset("kang")
models <- list(
  poisson = list(family = "poisson"), negbin = list(family = "negbin"),
  "negbin with batch" = list(family = "negbin", batch = kang$condition)
)
for (model in if (wanted("kang")) names(models)) {
  places <- vapply(1:5, function(seed) {
    fit <- do.call(bnmf, c(list(kang$counts, 8, seed = seed), models[[model]]))
    markers <- component_markers(fit, kang$counts)
    place <- sequence(table(markers$component))
    vapply(c("CD3D", "MS4A1", "FCGR3A"), function(gene) min(place[markers$feature == gene]), 0)
  }, double(3))
  for (gene in rownames(places)) {
    what <- sprintf("kang, %s: place of %s, five seeds", model, gene)
    report(what, toString(places[gene, ]), "", "15 at most")
  }
}

# In processor time, which other work on the machine disturbs less.
busy <- function(run) stats::median(replicate(3, sum(system.time(run())[1:2])))
for (name in if (wanted("time")) names(ranks)) {
  x <- real_counts(name)
  fit <- bnmf(x, ranks[[name]], seed = 1, device = "cpu")
  testing <- busy(function() component_markers(fit, x))
  fitting <- busy(function() bnmf(x, ranks[[name]], seed = 1, device = "cpu"))
  report(paste(name, "markers"), testing, "s")
  report(paste(name, "markers"), testing / fitting, "fits", if (name == "pbmc") "3 at most")
}

if (wanted("large")) {
  x <- simulate_counts(2e4, 1e5, 30, mean_size = 350, seed = 1)$counts
  fitting <- sum(system.time(fit <- bnmf(x, 30, seed = 1, device = "cpu"))[1:2])
  testing <- sum(system.time(component_markers(fit, x))[1:2])
  report(sprintf("100,000 cells: markers in %.1f s", testing), testing / fitting, "fits", 1)
}

for (batches in if (wanted("batches")) c(30, 300, 3000)) {
  x <- simulate_counts(2000, 9000, 10, mean_size = 300, seed = 1)$counts
  batch <- rep_len(seq_len(batches), ncol(x))
  fitting <- sum(system.time(fit <- pinned(x, 10, batch = batch, seed = 1, device = "cpu"))[1:2])
  testing <- sum(system.time(component_markers(fit, x))[1:2])
  report(sprintf("%d batches: markers in %.1f s", batches, testing), testing / fitting, "fits")
}

# Each tests its own fit. A call of de_analysis() is a positive change with an lfsr below 0.05.
for (size in if (wanted("peer")) c(Inf, 2)) {
  truth <- yardstick$planted_markers(size = size)
  fit <- suppressMessages(bnmf(truth$counts, 5, seed = 1))
  ours <- list(w = fit$w, seconds = busy(\() component_markers(fit, truth$counts)))
  calls <- subset(component_markers(fit, truth$counts), q < 0.05)
  ours$marks <- replace(fit$w > Inf, cbind(as.integer(calls$feature), calls$component), TRUE)
  both <- list(bnmf = ours)
  both$fastTopics <- run_peer("fasttopics", truth$counts, 5, 100, markers = TRUE)
  for (name in names(both)) {
    marks <- both[[name]]$marks
    owner <- order(yardstick$partners(truth$w, both[[name]]$w))
    true <- sum(marks & outer(truth$marker, owner, "=="))
    what <- sprintf("size %g, %s: %d of 100 found, %d false", size, name, true, sum(marks) - true)
    report(what, both[[name]]$seconds, "s")
  }
}
