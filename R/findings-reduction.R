#' Put a fit into a Seurat or SingleCellExperiment object
#'
#' Stores `sqrt(h)` as a reduction, where principal components would be, for neighbours, clusters,
#' UMAP and the usual plots. Distances between those roots are Hellinger distances between the
#' cells' proportions. `w` is stored as the loadings.
#'
#' In Seurat, say `reduction = "bnmf"` and `dims = 1:rank`. The dimensions are named `bnmf_1`,
#' `bnmf_2` and so on, in the order of the components, and belong to the default assay. In a
#' `SingleCellExperiment` they keep their names, and `w` is the attribute `rotation`.
#'
#' @param x A `Seurat` or `SingleCellExperiment` object. Its cells are matched to the fit's samples
#'   by name, so it may have fewer of them, or another order.
#' @param fit A `bnmf_fit`.
#' @param name The reduction's name: a letter, and then letters, digits, dots or underscores. One of
#'   that name is replaced.
#' @return `x` with the reduction.
#' @examplesIf requireNamespace("SeuratObject", quietly = TRUE)
#' cells <- SeuratObject::CreateSeuratObject(austen$counts)
#' cells <- add_reduction(cells, bnmf(cells, rank = 6, seed = 1))
#' head(SeuratObject::Embeddings(cells, "bnmf"), 3)
#' @export
add_reduction <- function(x, fit, name = "bnmf") {
  classes <- c("Seurat", "SingleCellExperiment")
  if (missing(x) || !isS4(x) || !any(vapply(classes, function(one) methods::is(x, one), NA))) {
    abort("argument", "{.arg x} must be a {.or {.cls {classes}}} object, and comes before the fit.")
  }
  check_fit(fit)
  if (!is_string(name) || !grepl("^[A-Za-z][A-Za-z0-9._]*$", name)) {
    abort(
      "argument", "{.arg name} must be a letter and then letters, digits, dots or underscores, not",
      "{describe(name)}."
    )
  }
  name <- as.vector(name)
  roots <- per_sample(t(sqrt(fit$h)), colnames(x), ncol(x), "fit", spare = TRUE)
  rownames(roots) <- colnames(x)
  if (methods::is(x, "Seurat")) return(add_seurat_reduction(x, roots, fit$w, name))
  SingleCellExperiment::reducedDim(x, name) <- structure(roots, rotation = fit$w)
  x
}

add_seurat_reduction <- function(x, roots, w, name) {
  if (name %in% setdiff(c(names(x), names(x[[]])), SeuratObject::Reductions(x))) {
    abort("argument", "{.arg x} already uses {describe(name)}. Choose another {.arg name}.")
  }
  # Seurat turns underscores in the names of features into dashes.
  features <- if (!is.null(rownames(w))) chartr("_|", "--", rownames(w))
  if (is.null(features) && nrow(w) == nrow(x)) features <- rownames(x)
  rows <- which(features %in% rownames(x) & !duplicated(features))
  key <- paste0(gsub("[._]", "", name), "_")
  components <- colnames(w)
  colnames(roots) <- paste0(key, seq_len(ncol(roots)))
  x[[name]] <- SeuratObject::CreateDimReducObject(
    roots, structure(w[rows, , drop = FALSE], dimnames = list(features[rows], colnames(roots))),
    assay = SeuratObject::DefaultAssay(x), stdev = unname(apply(roots, 2, stats::sd)), key = key,
    misc = list(components = components)
  )
  x
}
