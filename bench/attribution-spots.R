# Cell types in spots of about ten cells, pooled from one section of starmap, with the other
# sections as the reference; and in the pipetted mixtures of three cell lines.
source("bench/common.R")
options(bnmf.threads = 1)

quietly <- function(code) suppressMessages(suppressWarnings(code, "bnmf_warning"))
cells <- dataset("starmap")
label <- factor(cells$label)
scores <- vapply(unique(as.character(cells$batch)), function(section) {
  own <- cells$batch == section
  position <- cells$position[own, ]
  side <- sqrt(10 * prod(apply(position, 2, \(values) diff(range(values)))) / sum(own))
  spot <- Matrix::t(Matrix::fac2sparse(paste(position[, 1] %/% side, position[, 2] %/% side)))
  x <- cells$counts[, own] %*% spot
  profiles <- label_profiles(cells$counts[, !own], label[!own])
  of_type <- Matrix::fac2sparse(label[own], drop.unused.levels = FALSE)
  truth <- as.matrix(of_type %*% (spot * Matrix::colSums(cells$counts[, own])))
  truth <- proportions(truth, 2)[colnames(profiles), ]
  h <- quietly(attribute_counts(x, profiles, seed = 1))$h
  plain <- quietly(bnmf(x, known = profiles, seed = 1))$h
  c(sqrt(mean((h - truth)^2)), sqrt(mean((plain - truth)^2)), mean(h[truth >= 0.1] == 0))
}, numeric(3))
report("spots: root-mean-square error of the shares", mean(scores[1, ]))
report("  of bnmf(known = )", mean(scores[2, ]))
report("  types that fill a tenth of a spot, and get zero", 100 * mean(scores[3, ]), "%")

error <- yardstick$mixture_error(dataset("mixtures"), dataset("lines"), function(x, cells, label) {
  quietly(attribute_counts(x, label_profiles(cells, label), seed = 1))$h
})
report("mixtures of cell lines: root-mean-square error of the shares", error, target = 0.11)
