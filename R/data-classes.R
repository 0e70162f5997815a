# The classes of other packages. The names of their dimensions ("Terms", "docs") are dropped, so
# that the same counts give the same matrix in every class.

oriented_classes <- c(
  "DocumentTermMatrix", "TermDocumentMatrix", "dfm", "SummarizedExperiment", "Seurat", "Assay",
  "Assay5", "phyloseq", "otu_table"
)

# nolint start: object_name_linter, object_length_linter.

#' @export
as_counts.simple_triplet_matrix <- function(x, ...) {
  check_dots_empty(...)
  x <- unclass(x)
  if (!is.numeric(x$v) && !is.logical(x$v)) {
    abort("counts", "{.arg x} must hold numbers, not {typeof(x$v)} values. Convert them.")
  }
  corrupt <- function(e) abort("counts", "{.arg x} is corrupt: its indices or names do not fit.")
  if (length(x$i) != length(x$v) || length(x$j) != length(x$v)) corrupt()
  tryCatch(from_triplets(x$i, x$j, x$v, c(x$nrow, x$ncol), unname(x$dimnames)), error = corrupt)
}

#' @export
as_counts.DocumentTermMatrix <- function(x, ...) Matrix::t(as_counts.simple_triplet_matrix(x, ...))

#' @export
as_counts.dfm <- function(x, ...) {
  check_dots_empty(...)
  counts <- methods::new("dgCMatrix")
  for (name in c("i", "p", "x", "Dim")) methods::slot(counts, name) <- methods::slot(x, name)
  counts@Dimnames <- unname(x@Dimnames)
  require_valid(counts)
  padding <- colnames(counts) %in% ""
  if (any(padding)) {
    inform("Left out the padding, which marks where tokens were removed.")
    counts <- counts[, !padding, drop = FALSE]
  }
  Matrix::t(counts)
}

#' @rdname as_counts
#' @export
as_counts.SummarizedExperiment <- function(x, assay = NULL, ...) {
  check_dots_empty(...)
  require_package("SummarizedExperiment", "This object")
  assays <- SummarizedExperiment::assayNames(x)
  only <- is.null(assay) && length(SummarizedExperiment::assays(x, withDimnames = FALSE)) == 1
  assay <- if (only) 1 else check_assay(assay, assays)
  as_assay_counts(SummarizedExperiment::assay(x, assay))
}

#' @rdname as_counts
#' @export
as_counts.Seurat <- function(x, assay = NULL, ...) {
  check_dots_empty(...)
  require_package("SeuratObject", "This object")
  name <- check_assay(assay %||% raw_assay(x), SeuratObject::Assays(x))
  counts <- as_counts(x[[name]])
  report_part(ncol(x[[name]]), ncol(x), "The assay", "cells")
  counts
}

#' @export
as_counts.Assay <- function(x, ...) {
  check_dots_empty(...)
  if (any(dim(x@counts) == 0)) abort_no_raw_counts()
  as_assay_counts(x@counts)
}

# Seurat 5 may keep each batch in a layer of its own, and would then give the first alone.
#' @export
as_counts.Assay5 <- function(x, ...) {
  check_dots_empty(...)
  require_package("SeuratObject", "This object")
  seurat <- function(name, ...) getExportedValue("SeuratObject", name)(...) # Not in version 4.
  layers <- grep("^counts", seurat("Layers", x), value = TRUE)
  if (length(layers) == 0) abort_no_raw_counts()
  if (length(layers) > 1 && !"counts" %in% layers) {
    abort(
      "counts", "{.arg x} has its counts in {length(layers)} layers.",
      "Join them with {.fn SeuratObject::JoinLayers}."
    )
  }
  layer <- if (length(layers) > 1) "counts" else layers
  counts <- as_assay_counts(seurat("LayerData", x, layer = layer))
  report_part(ncol(counts), ncol(x), "The layer of counts", "cells")
  report_part(nrow(counts), nrow(x), "The layer of counts", "features")
  counts
}

#' @export
as_counts.phyloseq <- function(x, ...) as_counts.otu_table(x@otu_table, ...)

#' @export
as_counts.otu_table <- function(x, ...) {
  check_dots_empty(...)
  counts <- as_counts(x@.Data)
  if (x@taxa_are_rows) counts else Matrix::t(counts)
}

# nolint end

# The default assay of a Seurat object, or the one from which SCTransform() made it.
raw_assay <- function(x) {
  name <- SeuratObject::DefaultAssay(x)
  if (name != "SCT" && class(x[[name]])[1] != "SCTAssay") return(name)
  sources <- lapply(attr(x[[name]], "SCTModel.list"), attr, "umi.assay")
  raw <- setdiff(intersect(c(unlist(sources), "RNA", "Spatial"), SeuratObject::Assays(x)), name)
  corrected <- "The default assay, {describe(name)}, holds counts that were corrected for depth."
  if (length(raw) == 0) {
    abort("counts", corrected, "Name the one with raw counts, in {.code as_counts(x, assay = )}.")
  }
  inform(
    corrected, "Took the raw ones of {describe(raw[1])}.",
    "{.code as_counts(x, assay = {describe(name)})} gives the others."
  )
  raw[1]
}

report_part <- function(present, all, holder, what) {
  if (present < all) {
    inform("{holder} has only {present} of the {all} {what}. The others were left out.")
  }
}

abort_no_raw_counts <- function() {
  abort(
    "counts", "{.arg x} has no raw counts in this assay.",
    'Choose another, as in {.code as_counts(x, assay = "RNA")}.'
  )
}

check_assay <- function(assay, assays) {
  assay <- assay %||% "counts"
  if (!is_string(assay) || !assay %in% assays) {
    abort(
      "counts", "{.arg x} has no assay {describe(assay)}.",
      if (length(assays) > 0) "Give {.fn as_counts} the {.arg assay} {.or {.val {assays}}}."
    )
  }
  assay
}

# An assay may also be of some class that lies on disk.
as_assay_counts <- function(values) {
  known <- !isS4(values) || methods::is(values, "Matrix") || is_delayed(values)
  if (known || length(dim(values)) != 2) return(as_counts(values))
  read_delayed_whole(values, sparse = FALSE)
}

# DelayedArray's own conversion of a dense array turns NA into zero.
read_delayed <- function(x, sparse) {
  if (!sparse) return(as_counts(as.matrix(x)))
  whole <- DelayedArray::RegularArrayGrid(dim(x))[[1L]]
  cells <- DelayedArray::read_block(x, whole, as.sparse = TRUE)
  block <- as_counts(methods::as(cells, "CsparseMatrix"))
  dimnames(block) <- dimnames(x) %||% list(NULL, NULL)
  block
}

read_delayed_whole <- function(x, sparse = DelayedArray::is_sparse(x)) {
  columns <- seq_len(ncol(x))
  width <- ceiling((if (sparse) 1e8 else 1e7) / max(nrow(x), 1))
  blocks <- lapply(split(columns, columns %/% width), function(j) {
    read_delayed(x[, j, drop = FALSE], sparse)
  })
  bind_blocks(blocks, dim(x), dimnames(x))
}
