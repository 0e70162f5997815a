# attribute_counts() on real tumours, offered the whole catalogue, and on simulated panels.
# Parts: genomes, exomes, groups, panels.
source("bench/common.R")
options(bnmf.threads = 1)

attribute <- function(..., seed = 1) {
  suppressMessages(suppressWarnings(attribute_counts(..., seed = seed), "bnmf_warning"))
}

report_scores <- function(what, data, exposures_of, targets) {
  scores <- yardstick$real_tumour_scores(data, exposures_of) * c(1, 1, 100, 100)
  for (n in 1:4) {
    report(paste0(what, ": ", names(scores)[n]), scores[[n]], c("", "", "%", "%")[n], targets[[n]])
  }
}

score_cohorts <- function(name, targets, seed) {
  fits <- list()
  took <- system.time(report_scores(paste(name, "seed", seed), dataset(name), function(x, w) {
    fits[[length(fits) + 1]] <<- attribute(x, w, seed = seed)
    fits[[length(fits)]]$exposures
  }, targets))
  report("  cohorts whose chains disagree", sum(!vapply(fits, `[[`, NA, "converged")), target = 0)
  outside <- unlist(lapply(fits, function(fit) {
    bounds <- credible_intervals(fit, "exposures")
    (fit$exposures < bounds$lower - 1e-3 | fit$exposures > bounds$upper + 1e-3)[fit$h > 0]
  }))
  report("  exposures outside their own 90% intervals", 100 * mean(outside), "%")
  report("  CPU time", took[["user.self"]], "s")
}

of_genomes <- list(1.8, "at most 7", 2, 3)
for (seed in 1:3) {
  if (wanted("genomes")) score_cohorts("pcawg", of_genomes, seed)
  if (wanted("exomes")) score_cohorts("exomes", list(1.6, NULL, 30, NULL), seed)
}

if (wanted("groups")) {
  data <- dataset("pcawg")
  fit <- attribute(data$counts, data$catalogue, data$label)
  report_scores("pcawg in one call", data, \(x, w) fit$exposures[, colnames(x)], of_genomes)
  sure <- fit$probability["SBS4", data$label == "Breast-AdenoCA"] > 0.95
  report("  sure calls of tobacco in breast tumours", sum(sure), target = 0)
}

# One tumour at a time, with 1,000 mutations. Each context is offered by a log-normal factor.
if (wanted("panels")) {
  data <- dataset("attribution-sbs")
  set.seed(1)
  context <- factor(substr(gsub("\\[|>.\\]", "", rownames(data$catalogue)), 1, 3))
  errors <- vapply(sample(ncol(data$counts), 60), function(j) {
    w <- proportions(data$catalogue[, data$candidates[[as.character(data$label[j])]]], 2)
    activity <- c(0, data$exposures[, j])[match(colnames(w), rownames(data$exposures), 0) + 1]
    panel <- stats::rlnorm(nlevels(context), 0, 0.7)[context]
    error <- function(offered, given) {
      means <- drop(offered * w %*% activity)
      x <- stats::setNames(stats::rpois(96, 1000 * proportions(means)), rownames(w))
      h <- attribute(x, w, opportunities = given)$h
      sum(abs(h - proportions(activity * colSums(offered * w)))) / 2
    }
    c(error(1, NULL), error(panel, panel), error(panel, NULL))
  }, numeric(3))
  what <- c("a genome", "a panel, with its opportunities", "a panel, without them")
  for (n in 1:3) report(paste("mutations misplaced in", what[n]), 100 * mean(errors[n, ]), "%")
}
