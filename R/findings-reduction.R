#' Put a fit into a Seurat or SingleCellExperiment object
#'
#' Stores `sqrt(h)` as a reduction, where principal components would be, for neighbours, clusters,
#' UMAP and the usual plots. Distances between those roots are Hellinger distances between the
#' cells' proportions. `w` is stored as the loadings.
#'
#' In a `SingleCellExperiment` the dimensions keep the components' names, and `w` is the attribute
#' `rotation`. Seurat numbers them, as `bnmf_1` and so on: say `reduction = "bnmf"` and
#' `dims = 1:rank`. It also gets each component's share as a column of the metadata, under the
#' component's name, so that `FeaturePlot(x, "T cells")` shows the share itself. If one of those
#' names is taken, as `C3` is by a gene, they all begin with `name` and a dot.
#'
#' @param x A `Seurat` or `SingleCellExperiment` object. Its cells and genes are matched to the
#'   fit's by name, so it may have fewer of them, or another order. Where only Seurat's default
#'   assay was fitted, as after `SketchData()`, the reduction has that assay's cells.
#' @param fit A `bnmf_fit`.
#' @param name The reduction's name: a letter, and then letters, digits, dots or underscores. One of
#'   that name is replaced.
#' @return `x` with the reduction.
#' @examplesIf requireNamespace("SeuratObject", quietly = TRUE)
#' cells <- SeuratObject::CreateSeuratObject(austen$counts)
#' cells <- add_reduction(cells, bnmf(cells, rank = 6, seed = 1))
#' head(SeuratObject::FetchData(cells, c("bnmf_1", "C1")), 3)
#' @export
add_reduction <- function(x, fit, name = "bnmf") {
  classes <- c("Seurat", "SingleCellExperiment")
  if (missing(x) || !isS4(x) || !any(vapply(classes, function(one) methods::is(x, one), NA))) {
    abort("argument", "{.arg x} must be a {.or {.cls {classes}}} object, and comes before the fit.")
  }
  fit <- check_fit(fit)
  if (!is_string(name) || !grepl("^[A-Za-z][A-Za-z0-9._]*$", name)) {
    abort(
      "argument", "{.arg name} must be a letter and then letters, digits, dots or underscores, not",
      "{describe(name)}."
    )
  }
  name <- as.vector(name)
  if (methods::is(x, "Seurat")) return(add_seurat_reduction(x, fit, name))
  roots <- sqrt(shares_of_cells(fit, colnames(x), ncol(x)))
  rotation <- loadings_of(fit$w, rownames(fit$w), rownames(x))
  SingleCellExperiment::reducedDim(x, name) <- structure(roots, rotation = rotation)
  x
}

shares_of_cells <- function(fit, cells, count = length(cells)) {
  shares <- per_sample(t(fit$h), cells, count, "fit", spare = TRUE)
  structure(shares, dimnames = list(cells, levels(component_labels(fit))))
}

# The rows of `w`, called `features`, for those of the `genes` that it has, in their order.
loadings_of <- function(w, features, genes) {
  if (is.null(features) && nrow(w) == length(genes)) features <- genes
  if (is.null(features) || is.null(genes)) return(w)
  rows <- stats::na.omit(match(make.unique(genes), features))
  structure(w[rows, , drop = FALSE], dimnames = list(features[rows], colnames(w)))
}

add_seurat_reduction <- function(x, fit, name) {
  reductions <- SeuratObject::Reductions(x)
  if (name %in% setdiff(c(names(x), names(x[[]])), reductions)) {
    abort("argument", "{.arg x} already uses {describe(name)}. Choose another {.arg name}.")
  }
  assay <- SeuratObject::DefaultAssay(x)
  fitted <- colnames(fit$h)
  has_all <- if (is.null(fitted)) ncol(x) == ncol(fit$h) else all(colnames(x) %in% fitted)
  cells <- if (has_all) colnames(x) else colnames(x[[assay]])
  # A reduction may have no cells that its assay lacks.
  whole <- Filter(\(one) all(cells %in% colnames(x[[one]])), c(assay, SeuratObject::Assays(x)))
  assay <- c(whole, assay)[1]
  shares <- shares_of_cells(fit, cells)
  if (name %in% reductions) {
    for (column in intersect(x[[name]]@misc[["columns"]], names(x[[]]))) x[[column]] <- NULL
    x[[name]] <- NULL
  }
  columns <- share_columns(x, colnames(shares), name)
  x@meta.data[columns] <- shares[match(rownames(x[[]]), cells), , drop = FALSE]

  key <- paste0(gsub("[._]", "", name), "_")
  roots <- structure(sqrt(shares), dimnames = list(cells, paste0(key, seq_len(ncol(shares)))))
  # Seurat turns underscores in the names of features into dashes.
  features <- if (!is.null(rownames(fit$w))) chartr("_|", "--", rownames(fit$w))
  loadings <- loadings_of(fit$w, features, rownames(x[[assay]]))
  if (is.null(rownames(loadings))) loadings <- loadings[0, , drop = FALSE]
  colnames(loadings) <- colnames(roots)
  x[[name]] <- SeuratObject::CreateDimReducObject(
    roots, loadings,
    assay = assay, stdev = unname(apply(roots, 2, stats::sd)), key = key,
    misc = list(components = colnames(shares), columns = columns)
  )
  x
}

share_columns <- function(x, components, name) {
  genes <- unlist(lapply(SeuratObject::Assays(x), \(assay) rownames(x[[assay]])))
  taken <- c(name, names(x), names(x[[]]), genes)
  if (!any(components %in% taken)) return(components)
  columns <- make.unique(c(taken, paste0(name, ".", components)))[-seq_along(taken)]
  inform(
    "{.arg x} already uses the name {.val {intersect(components, taken)[1]}}, so the shares are in",
    "{.val {columns[1]}} and so on."
  )
  columns
}
