# Refitting five planted signatures within a catalogue of 30. Needs MutationalPatterns and nnls.
source("bench/common.R")

path <- system.file(
  "extdata", "signatures", "snv_COSMIC_v3.2_reference_GRCh37.txt",
  package = "MutationalPatterns", mustWork = TRUE
)
catalogue <- proportions(as.matrix(utils::read.delim(path)[, 2 + 1:30]), 2)
rownames(catalogue) <- seq_len(nrow(catalogue))

set.seed(1)
h <- replicate(200, replace(numeric(30), sample(30, 5), proportions(stats::rexp(5))))
x <- apply(catalogue %*% h, 2, stats::rmultinom, n = 1, size = 5000)
rownames(x) <- rownames(catalogue)

theirs <- mean(abs(proportions(apply(x, 2, function(y) nnls::nnls(catalogue, y)$x), 2) - h))
for (method in c("collapsed", "gibbs")) {
  fit <- bnmf(x, known = catalogue, method = method, seed = 1)
  gain <- 100 * (1 - mean(abs(fit$h - h)) / theirs)
  report(paste0(method, ": mean absolute error below that of NNLS"), gain, "%", "at least 15")
}
found <- presence(fit) > 0.95
report("exposures over 5% found", 100 * mean(found[h > 0.05]), "%", "at least 95")
report("absent signatures found", 100 * mean(found[h == 0]), "%", "under 1")
