# Each method's log p(S) and time on one CPU thread. Methods given as arguments also run on pbmc.
source("bench/common.R")

prior <- function(w, h) bnmf_prior(w, h, shape = 1, rate = 0.01)
asked <- commandArgs(TRUE)
cases <- if (length(asked) > 0) list(pbmc = list(real_counts("pbmc"), 10))
cases <- c(list(austen = list(austen$counts, 6)), cases)
for (name in names(cases)) {
  for (method in if (length(asked) > 0) asked else eval(formals(bld)$method)) {
    time <- system.time(fit <- bld(
      cases[[name]][[1]], cases[[name]][[2]], method, prior(1, 1),
      seed = 1, device = "cpu", threads = getOption("bnmf.threads", 1)
    ))
    label <- sprintf(
      "%s, %s: %.1f s, log p(S)", name, method, time[["user.self"]] + time[["sys.self"]]
    )
    report(label, fit$log_joint, "nats")
  }
}

if (length(asked) > 0) quit()
trees <- t(get(utils::data("BCI", package = "vegan", envir = environment())))
for (case in list(list(1, 1, "at least -17,000"), list(0.25, 0.5, "at least -16,800"))) {
  values <- vapply(1:3, function(seed) {
    bld(trees, 4, prior = prior(case[[1]], case[[2]]), seed = seed)$log_joint
  }, 0)
  label <- sprintf("BCI, rank 4, w = %g, h = %g: log p(S)", case[[1]], case[[2]])
  report(label, median(values), "nats", case[[3]])
}
