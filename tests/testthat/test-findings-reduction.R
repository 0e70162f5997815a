x <- planted(40, 30)$x
fit <- bnmf(x, 3, seed = 1)

test_that("a SingleCellExperiment gets the roots of h, by name", {
  skip_if_not_installed("SingleCellExperiment")
  cells <- SingleCellExperiment::SingleCellExperiment(list(counts = x))
  stored <- SingleCellExperiment::reducedDim(add_reduction(cells[, 20:1], fit, "topics"), "topics")
  expect_equal(stored, structure(t(sqrt(fit$h[, 20:1])), rotation = fit$w))
  some <- SingleCellExperiment::reducedDim(add_reduction(cells[9:5, ], fit))
  expect_equal(attr(some, "rotation"), fit$w[9:5, ])
  renamed <- `colnames<-`(cells, paste0("run1_", colnames(cells)))
  expect_refusal(add_reduction(renamed, fit), "argument", "No name")
  colnames(cells)[4] <- "stranger"
  expect_refusal(add_reduction(cells, fit), "argument", "stranger")
  expect_refusal(add_reduction(cells, fit, "2d"), "argument", "`name`")
  expect_refusal(add_reduction(fit, cells), "argument", "before the fit")
})

test_that("a Seurat object gets them with loadings", {
  skip_if_not_installed("SeuratObject")
  rownames(fit$w)[1] <- "f_1"
  rownames(x)[1] <- "f-1"
  cells <- SeuratObject::CreateSeuratObject(sparse(x[-2, 30:1]))
  cells <- expect_silent(add_reduction(add_reduction(cells, fit), fit))
  roots <- SeuratObject::Embeddings(cells, "bnmf")
  expect_identical(dimnames(roots), list(colnames(cells), paste0("bnmf_", 1:3)))
  expect_equal(unname(roots), unname(t(sqrt(fit$h[, 30:1]))))
  loadings <- SeuratObject::Loadings(cells, "bnmf")
  expect_identical(rownames(loadings), rownames(cells))
  expect_equal(unname(loadings), unname(fit$w[-2, ]))
  expect_equal(SeuratObject::FetchData(cells, "bnmf_2")[[1]], unname(roots[, 2]))
  expect_refusal(add_reduction(cells, fit, "RNA"), "argument", "already uses")
})

test_that("in Seurat the shares have the components' names, and replace nothing else", {
  skip_if_not_installed("SeuratObject")
  cells <- add_reduction(SeuratObject::CreateSeuratObject(sparse(x[, 30:1])), fit)
  named <- merge_components(fit, list(`T cells` = 1:2))
  cells <- add_reduction(cells, named)
  expect_equal(SeuratObject::FetchData(cells, "T cells")[[1]], unname(named$h[1, 30:1]))
  expect_false("C1" %in% names(cells[[]]))
  expect_message(cells <- add_reduction(cells, fit, "other"), "other.C1")
  expect_equal(SeuratObject::FetchData(cells, "other.C3")[[1]], unname(fit$h[3, 30:1]))
})

test_that("a sketched assay has its own cells' metadata and reduction", {
  skip_if_not_installed("SeuratObject", "5.0.0")
  cells <- SeuratObject::CreateSeuratObject(sparse(x))
  cells$run <- rep(c("a", "b", "c"), 10)
  cells[["sketch"]] <- SeuratObject::CreateAssayObject(sparse(x[20:1, 2 * 1:15]))
  SeuratObject::DefaultAssay(cells) <- "sketch"
  sketched <- suppressMessages(bnmf(cells, 3, batch = "run", seed = 1))
  expect_identical(as.character(sketched$batch), unname(cells$run[2 * 1:15]))
  cells <- expect_silent(add_reduction(cells, sketched))
  expect_equal(unname(SeuratObject::Embeddings(cells, "bnmf")), unname(t(sqrt(sketched$h))))
  expect_identical(rownames(SeuratObject::Loadings(cells, "bnmf")), rownames(cells))
  expect_identical(unname(is.na(cells$C1)), rep(c(TRUE, FALSE), 15))
  expect_identical(dim(SeuratObject::Embeddings(add_reduction(cells, fit), "bnmf")), c(30L, 3L))
})
