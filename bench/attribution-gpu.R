# attribute_counts() on a large cohort: the simulated tumours, repeated with fresh noise.
source("bench/common.R")

data <- dataset("attribution-sbs")
tumours <- as.integer(Sys.getenv("BNMF_TUMOURS", 20000))
device <- Sys.getenv("BNMF_DEVICE", "cuda")
set.seed(1)
from <- rep_len(seq_len(ncol(data$counts)), tumours)
truth <- data$exposures[, from]
colnames(truth) <- seq_len(tumours)

draw <- function(catalogue) {
  means <- catalogue[, rownames(truth)] %*% truth
  as_counts(array(stats::rnbinom(length(means), 15, mu = means), dim(means), dimnames(means)))
}

timed <- function(x, catalogue, device) {
  force(x)
  took <- system.time(fit <- suppressWarnings(
    attribute_counts(x, catalogue, data$label[from], seed = 1, device = device)
  ))
  report(paste(nrow(x), "channels on", device), took[["elapsed"]], "s")
  report("  score", yardstick$attribution_score(truth, fit$exposures))
}

x <- draw(data$catalogue)
timed(x, data$catalogue, device)

# Each channel is cut into 16 of unequal weight.
parts <- proportions(matrix(stats::rgamma(1536, 4), 16), 2)
wide <- data$catalogue[rep(1:96, each = 16), ] * c(parts)
rownames(wide) <- seq_len(1536)
if (wanted("wide")) timed(draw(wide), wide, device)
if (wanted("cpu")) timed(x, data$catalogue, "cpu")
