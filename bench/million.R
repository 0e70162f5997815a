# Whole calls on a million cells, on the first GPU, once CUDA has started.
source("bench/common.R")
x <- yardstick$million_cells()

timed <- function(what, target, ...) {
  fit <- NULL
  time <- seconds(\() fit <<- suppressMessages(bnmf(x, ..., seed = 1, device = "cuda")))
  report(sprintf("%s: rank %d, %d sweeps", what, ncol(fit$w), nrow(fit$trace)), time, "s", target)
  invisible(fit)
}
timed("nothing to choose", 0.7, 30, prior = bnmf_prior(0.1, 0.25), family = "poisson")
timed("the rank given", NULL, 30)
timed("negbin", 1.2, 30, family = "negbin")
cells <- data.frame(donor = factor(rep_len(1:20, ncol(x))), treated = rep_len(1:20, ncol(x)) > 10)
fit <- timed("negbin, 20 batches and no rank", 3, family = "negbin", batch = cells$donor)
report("its markers", seconds(\() component_markers(fit, x), 1), "s")

steps <- c(
  fit = seconds(\() fit <<- suppressMessages(bnmf(x, seed = 1))),
  markers = seconds(\() component_markers(fit, x)),
  quality = seconds(\() component_quality(fit, x)),
  effects = seconds(\() suppressMessages(component_effects(fit, x, ~treated, cells, "donor")))
)
for (step in names(steps)) report(step, steps[[step]], "s", if (step == "markers") 4)
report("the whole analysis", sum(steps), "s", 10)
