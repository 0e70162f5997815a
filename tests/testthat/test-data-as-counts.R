x <- awkward_counts()
gappy <- awkward_counts(missing = TRUE)
long <- function(x, names = c("word", "document", "n")) {
  cells <- stats::setNames(as.data.frame(as.table(x)), names)
  cells[!cells[[3]] %in% 0, ]
}

test_that("wide data frames and tables keep their orientation", {
  named <- data.frame(gene = rownames(x), x, row.names = NULL)
  factors <- transform(named, gene = factor(gene))
  for (object in list(as.data.frame(x), named, factors, as.table(x))) {
    expect_same_counts(object, x, oriented = FALSE)
  }
  expect_same_counts(as.data.frame(gappy), gappy, oriented = FALSE)
  expect_identical(as_counts(data.table::as.data.table(named)), sparse(x))
  expect_null(rownames(as_counts(data.frame(a = 1:2, b = 3:4))))
})

test_that("a wide data frame is not taken for a long one", {
  words <- data.frame(document = c("a", "b"), word = 1:2, value = 3:4, n = 5:6)
  expect_identical(dimnames(as_counts(words)), list(c("a", "b"), c("word", "value", "n")))
  expect_message(numbered <- as_counts(data.frame(gene_id = c(1e5, 7), a = 1:2)), "as names")
  expect_identical(dimnames(numbered), list(c("100000", "7"), "a"))
  typo <- data.frame(gene = c("a", "b"), s1 = 1:2, s2 = c("3", "{4}"))
  expect_refusal(as_counts(typo), "counts", '"\\{4\\}" in row 2 \\("b"\\), column 2 \\("s2"\\)')
  expect_refusal(as_counts(data.frame(a = 1:2, b = I(diag(2)))), "counts", 'column "b"')
  expect_refusal(bnmf(data.frame(), 1), "counts", "is empty")
})

test_that("long data frames give features by samples", {
  expect_same_counts(long(x), x)
  expect_same_counts(long(x)[c(2, 3, 1)], x)
  expect_same_counts(as.data.frame(as.table(x)), x)
  expect_same_counts(cbind(long(x, c("term", "letter", "count")), tf = 0.5), x)
  expect_same_counts(long(x)[rep(seq_len(sum(x > 0)), long(x)$n), 1:2], x)
  expect_same_counts(long(gappy), gappy)
  odd <- long(x, c("a", "b", "c"))
  expect_identical(as_counts(odd, feature = "a", sample = "b", count = "c"), sparse(x))

  repeated <- data.frame(word = c("b", "a", "b"), chapter = c(2, 1e5, 2), n = c(1, 2, 4))
  expected <- matrix(c(5, 0, 0, 2), 2, dimnames = list(c("b", "a"), c("2", "100000")))
  expect_identical(as_counts(repeated), sparse(expected))
})

test_that("an unclear long data frame is refused", {
  expect_refusal(as_counts(long(x, c("a", "b", "c"))), "counts", "If the table is long")
  expect_refusal(as_counts(cbind(long(x), book = "a")), "counts", "holds the samples")
  expect_refusal(as_counts(long(x, c("word", "book", "line"))), "counts", "holds the counts")
  expect_refusal(as_counts(long(x), feature = "term"), "argument", "`feature` must be")
  expect_refusal(as_counts(long(x), feature = "word", sample = "word"), "argument", "different")
  expect_refusal(as_counts(transform(long(x), n = "1")), "counts", 'column "n"')
  expect_refusal(as_counts(transform(long(x), word = replace(word, 2, NA))), "counts", "row 2")
  expect_refusal(as_counts(x, assay = "counts"), "argument", "assay")
})

test_that("errors name the caller's argument, and other packages can add classes", {
  fit <- bnmf(x, 2, seed = 1, control = exactly(5))
  expect_refusal(predict(fit, "counts.csv"), "counts", "`newdata` must be.*read_counts")
  expect_refusal(as_counts(Titanic), "counts", "has 4")
  registerS3method("as_counts", "boxed_counts", function(x, ...) x$inside)
  box <- function(inside) structure(list(inside = inside), class = "boxed_counts")
  expect_identical(predict(fit, box(sparse(x))), predict(fit, x))
  expect_refusal(predict(fit, box(1)), "counts", "must return a dgCMatrix")
})

test_that("slam's and tm's matrices are converted", {
  skip_if_not_installed("slam")
  triplets <- slam::as.simple_triplet_matrix(x)
  expect_same_counts(triplets, x, oriented = FALSE)
  expect_identical(as_counts(slam::as.simple_triplet_matrix(gappy)), sparse(gappy))
  corrupt <- triplets
  corrupt$i[1] <- 99L
  expect_refusal(as_counts(corrupt), "counts", "corrupt")
  skip_if_not_installed("tm")
  expect_same_counts(tm::as.TermDocumentMatrix(triplets, weighting = tm::weightTf), x)
  expect_same_counts(tm::as.DocumentTermMatrix(t(triplets), weighting = tm::weightTf), x)
})

test_that("tidytext's tables are converted", {
  skip_if_not_installed("tidytext")
  texts <- data.frame(book = c("a", "b"), text = c("Dear sir, dear", "madam dear"))
  expected <- cbind(a = c(dear = 2, sir = 1, madam = 0), b = c(1, 0, 1))
  expect_identical(as_counts(tidytext::unnest_tokens(texts, "word", "text")), sparse(expected))
  skip_if_not_installed("tm")
  documents <- tm::as.DocumentTermMatrix(t(expected), weighting = tm::weightTf)
  expect_identical(as_counts(tidytext::tidy(documents)), sparse(expected))
})

test_that("quanteda's dfm is converted", {
  skip_if_not_installed("quanteda")
  texts <- apply(x[-4, ], 2, function(n) paste(rep(names(n), n), collapse = " "))
  words <- quanteda::dfm_match(quanteda::dfm(quanteda::tokens(texts)), rownames(x))
  expect_same_counts(words, x)
  padded <- quanteda::tokens_remove(quanteda::tokens(c(s = "a b a c")), "b", padding = TRUE)
  expect_read(as_counts(quanteda::dfm(padded)), cbind(s = c(a = 2, c = 1)), "padding")
})

test_that("Bioconductor's experiments are converted, and take the result back", {
  skip_if_not_installed("SingleCellExperiment")
  experiment <- function(...) SummarizedExperiment::SummarizedExperiment(list(...))
  cells <- SingleCellExperiment::SingleCellExperiment(list(logs = log1p(x), counts = sparse(x)))
  expect_same_counts(cells, x)
  expect_same_counts(experiment(x), x)
  expect_identical(as_counts(experiment(counts = gappy)), sparse(gappy))
  expect_identical(as_counts(cells, assay = "logs"), sparse(log1p(x)))
  expect_refusal(as_counts(experiment(a = x, b = x)), "counts", 'no assay "counts".*"a" or "b"')
  delayed <- DelayedArray::DelayedArray(gappy)
  expect_identical(as_counts(experiment(counts = delayed)), sparse(gappy))

  fit <- bnmf(cells, 2, seed = 1, control = exactly(5))
  SingleCellExperiment::reducedDim(cells, "bnmf") <- t(fit$h)
  expect_identical(SingleCellExperiment::reducedDim(cells), t(fit$h))
})

test_that("Seurat objects are converted, and take the result back", {
  skip_if_not_installed("SeuratObject")
  cells <- SeuratObject::CreateSeuratObject(sparse(x))
  cells[["ADT"]] <- SeuratObject::CreateAssayObject(sparse(2 * x))
  suppressWarnings(cells[["logs"]] <- SeuratObject::CreateAssayObject(data = sparse(log1p(x))))
  expect_same_counts(cells, x)
  expect_identical(as_counts(cells, assay = "ADT"), sparse(2 * x))
  expect_refusal(as_counts(cells, assay = "logs"), "counts", "no raw counts")
  expect_refusal(as_counts(cells, assay = "SCT"), "counts", 'no assay "SCT"')
  corrected <- cells
  corrected[["SCT"]] <- SeuratObject::CreateAssayObject(sparse(3 * x))
  SeuratObject::DefaultAssay(corrected) <- "SCT"
  expect_read(as_counts(corrected), x, 'raw ones of "RNA".*assay = "SCT"')
  expect_identical(expect_silent(as_counts(corrected, assay = "SCT")), sparse(3 * x))
  corrected[["RNA"]] <- NULL
  expect_refusal(as_counts(corrected), "counts", "corrected for depth")

  fit <- bnmf(cells, 2, seed = 1, control = exactly(5))
  cells[["bnmf"]] <- SeuratObject::CreateDimReducObject(t(fit$h), fit$w, key = "C_", assay = "RNA")
  expect_identical(unname(SeuratObject::Embeddings(cells, "bnmf")), unname(t(fit$h)))

  if (inherits(cells[["RNA"]], "Assay5")) {
    part <- cells
    suppressWarnings(SeuratObject::LayerData(part, "data") <- sparse(log1p(x)))
    suppressWarnings(SeuratObject::LayerData(part, "counts") <- sparse(x[, 1:5]))
    expect_read(as_counts(part), x[, 1:5], "only 5 of the 8 cells")
    cells[["RNA"]] <- split(cells[["RNA"]], f = rep(c("a", "b"), 4))
    expect_refusal(as_counts(cells), "counts", "2 layers")
    cells[["sketch"]] <- SeuratObject::CreateAssay5Object(sparse(x[, c(2, 5, 7)]))
    SeuratObject::DefaultAssay(cells) <- "sketch"
    expect_read(as_counts(cells), x[, c(2, 5, 7)], "only 3 of the 8 cells")
  }
})

test_that("a long data frame with numbers for its samples is not taken for a wide one", {
  plots <- utils::read.csv(input("long-numbered-plots.csv"))
  expect_equal(as.matrix(as_counts(plots))[, c("1", "2", "3")], usual_input(), ignore_attr = TRUE)
  expect_refusal(as_counts(stats::setNames(plots, c("a", "b", "c"))), "counts", "like a long table")
  expect_identical(dim(as_counts(data.frame(gene = c("a", "b"), s = 7:8, count = 1:2))), c(2L, 2L))
})

test_that("numbers that are names keep every digit", {
  named <- function(ids) colnames(as_counts(data.frame(word = "a", document = ids, n = 1)))
  ids <- c("1234567890123456", "1234567890123457", "1000000000000000", "0.1")
  expect_identical(named(as.double(ids)), ids)
  expect_identical(as.double(named(c(0.3, 0.1 + 0.2))), c(0.3, 0.1 + 0.2))
  expect_refusal(named(1e18), "counts", "last digits")
  skip_if_not_installed("bit64")
  ids <- c("1234567890123456789", "1234567890123456788", "0", "-1", "-2")
  expect_identical(named(bit64::as.integer64(ids)), ids)
})

test_that("64-bit integers are numbers", {
  skip_if_not_installed("bit64")
  wide <- structure(bit64::as.integer64(gappy), dim = dim(x), dimnames = dimnames(x))
  expect_identical(as_counts(wide), sparse(gappy))
  expect_identical(sum(as_counts(data.frame(a = bit64::as.integer64(1:6)))), 21)
  expect_identical(as_counts(transform(long(x), n = bit64::as.integer64(n))), sparse(x))
})

test_that("classes that extend a matrix are converted, and phyloseq's as they declare", {
  extended <- methods::setClass("extended", contains = "matrix", where = environment())
  expect_same_counts(extended(x), x, oriented = FALSE)
  skip_if_not_installed("phyloseq")
  expect_same_counts(phyloseq::otu_table(x, taxa_are_rows = TRUE), x)
  about <- phyloseq::sample_data(data.frame(day = 1:8, row.names = colnames(x)))
  expect_same_counts(phyloseq::phyloseq(phyloseq::otu_table(t(x), FALSE), about), x)
})

test_that("a DelayedMatrix is taken wherever a matrix is", {
  skip_if_not_installed("DelayedArray")
  x <- planted(12, 8)$x
  fit <- bnmf(x, 2, seed = 1)
  uses <- list(
    as_counts, \(x) log_score(fit, x), \(x) residuals(fit, x), \(x) split_counts(x, seed = 1),
    \(x) bld(x, 2, restarts = 1, seed = 1), \(x) nmf_beta(x, 2, seed = 1), kernel_matrix,
    \(x) count_spectrum(x, 2, seed = 1), \(x) log_joint(list(x, x))
  )
  for (use in uses) expect_identical(use(DelayedArray::DelayedArray(x)), use(x))
  for (seed in list(gappy, sparse(gappy))) {
    expect_identical(as_counts(DelayedArray::DelayedArray(seed)), sparse(gappy))
  }
})
