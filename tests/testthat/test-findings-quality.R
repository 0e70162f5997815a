x <- planted(40, 30)$x
fit <- bnmf(x, 3, seed = 1)

frex_twin <- function(w, k, emphasis) {
  quantile <- function(values) vapply(values, \(v) mean(values < v) + mean(values == v) / 2, 0)
  half_step <- 0.5 / nrow(w)
  exclusive <- quantile(w[, k] / rowSums(w)) + half_step
  frequent <- quantile(w[, k]) + half_step
  exclusive * frequent / (emphasis * frequent + (1 - emphasis) * exclusive)
}

test_that("coherence, NPMI and exclusivity agree with their definitions", {
  quality <- component_quality(fit, x[40:1, ], n = 6)
  expect_named(quality, c("component", "share", "coherence", "exclusivity", "npmi"))
  expect_equal(quality$share, unname(fit$tokens) / sum(x), tolerance = 1e-6)
  for (k in 1:3) {
    top <- order(-fit$w[, k])[1:6]
    total <- 0
    mutual <- NULL
    for (m in 2:6) {
      for (l in seq_len(m - 1)) {
        total <- total + log((sum(x[top[m], ] & x[top[l], ]) + 1) / sum(x[top[l], ] > 0))
        a <- x[top[m], ] > 0
        b <- x[top[l], ] > 0
        mutual <- c(mutual, if (all(a & b)) 0 else log(mean(a) * mean(b)) / log(mean(a & b)) - 1)
      }
    }
    expect_equal(quality$coherence[k], total)
    expect_equal(quality$npmi[k], mean(mutual))
    expect_equal(quality$exclusivity[k], sum(frex_twin(fit$w, k, 0.7)[top]))
  }
  expect_equal(c(npmi(diag(c(2, 3)), 5), npmi(matrix(2, 2, 2), 5)), c(-1, 1))
  expect_equal(component_quality(fit, rbind(more = 1, x), 6), quality)
  shards <- write_shards(x, withr::local_tempdir(), block_size = 100)
  expect_equal(component_quality(fit, shards, 6), quality)
})

test_that("FREX agrees with its definition", {
  top <- top_features(fit, 5, "frex")
  for (k in 1:3) {
    best <- sort(frex_twin(fit$w, k, 0.5), decreasing = TRUE)[1:5]
    expect_equal(top$score[as.integer(top$component) == k], unname(best))
  }
})

test_that("features of weight zero are in no list", {
  known <- cbind(a = c(u = 1, v = 0, w = 0, z = 0), b = c(0.1, 0.2, 0.7, 0))
  counts <- matrix(c(5, 1, 3, 0, 0, 2, 9, 0), 4, dimnames = list(rownames(known), NULL))
  fit <- bnmf(counts, known = known, seed = 1)
  for (by in c("distinctive", "weight", "frex")) {
    top <- top_features(fit, 3, by)
    expect_identical(sort(paste(top$component, top$feature)), c("a u", "b u", "b v", "b w"))
    expect_identical(top$position, c(1L, 1:3))
  }
  expect_identical(summary(fit)$components$features[1], "u")
  expect_equal(component_quality(fit, counts)$coherence, c(0, log(3 / 2)))
  skip_if_not_installed("ggplot2")
  expect_identical(nrow(drawn(plot(fit, "features"))), 4L)
  expect_setequal(levels(plot(fit, "heatmap")$data$feature), c("u", "v", "w"))
})

test_that("top_samples() gives the samples with the most of each component", {
  top <- top_samples(fit, 2)
  expect_identical(top$sample[3:4], names(sort(-fit$h[2, ]))[1:2])
  expect_identical(top$proportion, fit$h[cbind(as.character(top$component), top$sample)])
  expect_equal(top$tokens, unname(colSums(x)[top$sample]))
  emptied <- top_samples(bnmf(awkward_counts(), 2, seed = 1), 100)
  expect_identical(sort(unique(emptied$sample)), paste0("s", c(1:2, 4:8)))
})

test_that("a phyloseq object's features show their lowest known rank", {
  skip_if_not_installed("phyloseq")
  ranks <- cbind(
    Family = paste0("f__Family", 1:40),
    Genus = c("g__Bacteroides", "g__Blautia", "g__", "uncultured"),
    Species = c("s__fragilis", NA, "", "s__")
  )
  rownames(ranks) <- rownames(x)
  gut <- phyloseq::phyloseq(phyloseq::otu_table(x, TRUE), phyloseq::tax_table(ranks))
  fit <- bnmf(gut, 3, seed = 1)
  expected <- c(f1 = "Bacteroides fragilis", f2 = "Blautia", f3 = "Family3", f4 = "Family4")
  expect_identical(fit$taxa[1:4], expected)
  top <- top_features(fit)
  expect_identical(top$taxon, unname(fit$taxa[top$feature]))
  shown <- sprintf("%s (%s)", top$taxon[1], top$feature[1])
  expect_match(summary(fit)$components$features[1], shown, fixed = TRUE)
  markers <- component_markers(fit, x)
  expect_identical(markers$taxon, unname(fit$taxa[markers$feature]))
  skip_if_not_installed("ggplot2")
  expect_true(shown %in% plot(fit, "heatmap")$data$feature)
  expect_true(shown %in% plot(fit, "features")$data$feature)
})
