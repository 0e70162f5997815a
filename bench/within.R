# component_counts(): what changes within a component, in a planted trial and in kang.
source("bench/common.R")
options(bnmf.threads = 1)

# edgeR's false discovery rates and changes, with the groups as replicates.
test_groups <- function(counts, treated) {
  counts <- as.matrix(counts)
  groups <- edgeR::calcNormFactors(edgeR::DGEList(counts[rowSums(counts) >= 10, ]))
  design <- stats::model.matrix(~treated)
  test <- edgeR::glmQLFTest(edgeR::glmQLFit(edgeR::estimateDisp(groups, design), design))
  edgeR::topTags(test, Inf)$table
}

for (family in c("poisson", "negbin")) {
  found <- vapply(1:5, function(seed) {
    trial <- yardstick$planted_response(seed)
    rownames(trial$counts) <- paste0("f", 1:400)
    fit <- bnmf(trial$counts, 3, family = family, seed = 1)
    parts <- component_counts(fit, trial$counts, trial$data$donor)
    parts <- parts[yardstick$partners(trial$w, fit$w)]
    rate <- function(part, donors) sum(part[1:20, donors]) / sum(part[-(1:20), donors])
    rises <- vapply(parts, \(part) rate(part, 5:8) / rate(part, 1:4), 0)
    calls <- lapply(parts, \(part) rownames(subset(test_groups(part, 1:8 > 4), FDR < 0.05)))
    true <- sum(calls[[1]] %in% paste0("f", 1:20))
    c(rises[1], max(rises[-1]), true / 20, 1 - true / length(unlist(calls)))
  }, double(4))
  what <- sprintf("planted_response(), %s, five seeds: ", family)
  report(paste0(what, "least rise"), min(found[1, ]), "times", "2.5 or more")
  report(paste0(what, "most rise elsewhere"), max(found[2, ]), "times", "below 1.15")
  report(paste0(what, "found by edgeR"), 100 * mean(found[3, ]), "%", "90 or more")
  report(paste0(what, "false"), 100 * mean(found[4, ]), "%", "10 at most")
}

kang <- dataset("kang")
fit <- bnmf(kang$counts, 6, batch = kang$condition, seed = 1)
report("kang: time", seconds(\() component_counts(fit, kang$counts, kang$sample), 1), "s")
parts <- component_counts(fit, kang$counts, kang$sample)
stimulated <- grepl("stim", colnames(parts[[1]]))
induced <- grep("^(ISG15|ISG20|IFIT|MX1|CXCL10)", rownames(kang$counts))
rises <- vapply(parts, function(part) {
  share <- \(groups) sum(part[induced, groups]) / sum(part[, groups])
  share(stimulated) / share(!stimulated)
}, 0)
report("kang: least rise of the interferon genes in a component", min(rises), "times", "a rise")
