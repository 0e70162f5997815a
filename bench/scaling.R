# How the time and the memory of a whole call grow with the samples and with the rank, on one
# thread. Linux only.
source("bench/common.R")

large <- zipf()
small <- large[, seq_len(ncol(large) / 10)]

# In a child, whose peak no earlier fit has raised. The input counts towards the memory.
cost <- function(x, rank, start = "random") {
  fit <- function() {
    pinned(x, rank, start = start, seed = 1, device = "cpu", threads = 1, control = exactly(10))
  }
  measure <- function() c(memory = peak_bytes(fit) + object.size(x), time = seconds(fit))
  parallel::mccollect(parallel::mcparallel(measure()))[[1]]
}

compare <- function(what, ratios, target = "at most 12") {
  for (measure in names(ratios)) {
    report(paste0(what, ": ", measure), ratios[[measure]], "times", target)
  }
}

invisible(pinned(austen$counts, 2, seed = 1, device = "cpu"))
base <- cost(small, 32)
if (wanted("samples")) compare("100,000 samples against 10,000, rank 32", cost(large, 32) / base)
if (wanted("rank")) {
  compare("rank 320 against 32, 10,000 samples", cost(small, 320) / base, "at most 11")
  compare("rank 100 against 10, 10,000 samples", cost(small, 100) / cost(small, 10))
}
if (wanted("start")) {
  ratios <- cost(small, 320, NULL) / cost(small, 32, NULL)
  compare("rank 320 against 32, from the default start", ratios)
}
