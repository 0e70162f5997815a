# attribute_counts() on the simulated tumours of Jiang and others.
# The published scores and times are theirs: those programs were not run here.
source("bench/common.R")
options(bnmf.threads = 1)

unit <- pbmc_fit_seconds()
attribute <- function(...) suppressWarnings(attribute_counts(..., seed = 1), "bnmf_warning")

score_types <- function(data, what, published, target, whole = FALSE, fits_target = NULL) {
  fits <- list()
  took <- system.time(exposures <- yardstick$by_cancer_type(data, function(x, catalogue) {
    fits[[length(fits) + 1]] <<- attribute(x, catalogue)
    fits[[length(fits)]]$exposures
  }, whole))
  report(what, yardstick$attribution_score(data$exposures, exposures), target = target)
  if (!is.null(published)) report("  best published (PASA), not run here", published)
  report("  CPU time", took[["user.self"]], "s")
  report("  in fits of pbmc", took[["user.self"]] / unit, target = fits_target)

  truth <- proportions(data$exposures, 2)
  cells <- do.call(rbind, lapply(fits, function(fit) {
    h <- rbind(truth, 0)[match(rownames(fit$h), rownames(truth), nrow(truth) + 1), colnames(fit$h)]
    bounds <- lapply(credible_intervals(fit), c)
    data.frame(h = c(h), probability = c(fit$probability), bounds)
  }))
  sure <- cells[cells$probability > 0.95, ]
  report("  absent, of those with a probability above 0.95", 100 * mean(sure$h == 0), "%", 2)
  covered <- mean((cells$lower <= cells$h & cells$h <= cells$upper)[cells$h > 0])
  report("  90% intervals that cover a present share", 100 * covered, "%", "85 to 95")
}

sbs <- dataset("attribution-sbs")
score_types(sbs, "substitutions, by cancer type", 2.643, 2.83, fits_target = 5)
report("  CPU time of PASA, published", 59295, "s")
score_types(sbs, "substitutions, offered the whole catalogue", NULL, 2.82, whole = TRUE)
score_types(dataset("attribution-id"), "indels, by cancer type", 2.815, 2.85)

alone <- yardstick$by_cancer_type(sbs, function(x, catalogue) {
  apply(as.matrix(x), 2, function(tumour) attribute(tumour, catalogue)$exposures)
})
score <- yardstick$attribution_score(sbs$exposures, alone)
report("substitutions, a tumour at a time", score, target = 2.7)
