# Where 10x Genomics, AnnData and BIOM keep their counts and names in an HDF5 file.

# The signature may follow a user block of 512 bytes, or of twice, four times, ... as many.
is_hdf5 <- function(path) {
  signature <- as.raw(c(0x89, 0x48, 0x44, 0x46, 0x0d, 0x0a, 0x1a, 0x0a))
  bytes <- read_or_abort(path, readBin(attr(path, "unpacked"), "raw", 2^20 + 8))
  any(vapply(c(0, 2^(9:20)), \(start) identical(bytes[start + 1:8], signature), NA))
}

# A stream: see read-stream.R.
open_hdf5 <- function(path, layer, feature_type) {
  require_package("rhdf5", "Reading an HDF5 file")
  file <- hdf5_file(path)
  modalities <- basename(grep("^mod/[^/]+$", file$names, value = TRUE))
  if (length(modalities) > 0) {
    file <- hdf5_file(path, sprintf("mod/%s/", choose_modality(modalities, feature_type, path)))
    if (any(feature_type %in% modalities)) feature_type <- NULL
  }
  genomes <- sub("/barcodes$", "", grep("^[^/]+/barcodes$", file$names, value = TRUE))
  found <- if (all(file$has(c("obs", "var")))) {
    anndata_counts(file, layer)
  } else if (all(file$has(c("sample/matrix", "observation/ids")))) {
    choose_layer(layer, character(), path)
    list(
      group = "sample/matrix", features = file$text("observation/ids"),
      samples = file$text("sample/ids")
    )
  } else if (length(genomes) > 0) {
    cell_ranger_counts(file, genomes, layer)
  } else {
    abort_file(path, "is HDF5, but not a matrix of 10x Genomics, AnnData or BIOM.")
  }
  kept <- kept_features(found$kinds, feature_type, path)
  if (!is.null(found$chosen)) kept <- intersect(kept %||% found$chosen, found$chosen)
  new_stream(file, found, kept)
}

# MuData holds an AnnData for each kind of feature.
choose_modality <- function(modalities, feature_type, path) {
  found <- intersect(feature_type, modalities)
  if (length(modalities) == 1) found <- modalities
  if (length(found) == 1) return(found)
  found <- modalities[is.null(feature_type) & tolower(modalities) %in% c("rna", "gex")]
  choice <- "{.code feature_type =} chooses one of the modalities {.val {modalities}}."
  if (length(found) != 1) abort_file(path, "is MuData.", choice)
  inform("Took {describe(found)}.", choice)
  found
}

# The few things that are asked of rhdf5, each with a classed error. Names start after the `root`.
hdf5_file <- function(path, root = "") {
  guarded <- function(code) read_or_abort(path, code)
  with_file <- function(use) {
    file <- guarded(rhdf5::H5Fopen(attr(path, "unpacked"), "H5F_ACC_RDONLY"))
    on.exit(rhdf5::H5Fclose(file))
    guarded(use(file))
  }
  listing <- with_file(function(file) rhdf5::h5ls(file, recursive = 6))
  names <- sub("^/+", "", paste(listing$group, listing$name, sep = "/"))
  names <- ifelse(startsWith(names, root), substring(names, nchar(root) + 1), "")
  datasets <- names[listing$otype == "H5I_DATASET"]
  size <- function(name) {
    if (!name %in% datasets) abort_file(path, "lacks its dataset {describe(name)}.")
    as.double(strsplit(listing$dim[match(name, names)], " x ", fixed = TRUE)[[1]])
  }
  read <- function(name, start = NULL, count = NULL) {
    cells <- prod(count %||% size(name))
    if (cells == 0) return(integer())
    reserve_memory(32 * cells)
    with_file(function(file) {
      name <- paste0(root, name)
      require_filters(file, name)
      rhdf5::h5read(file, name, start = start, count = count, bit64conversion = "double")
    })
  }
  text <- function(name) hdf5_text(read(name), path)
  list(
    path = path, names = names, has = function(name) name %in% names, size = size, read = read,
    is_dataset = function(name) name %in% datasets, text = text,
    attributes = \(name) with_file(\(file) rhdf5::h5readAttributes(file, paste0(root, name)))
  )
}

# Some versions of rhdf5 fail in their own report of this.
require_filters <- function(file, name) {
  dataset <- rhdf5::H5Dopen(file, name)
  on.exit(rhdf5::H5Dclose(dataset))
  plist <- rhdf5::H5Dget_create_plist(dataset)
  on.exit(rhdf5::H5Pclose(plist), add = TRUE)
  if (rhdf5::H5Pall_filters_avail(plist)) return(invisible())
  filter <- sub(";.*", "", rhdf5::H5Pget_filter(plist, rhdf5::H5Pget_nfilters(plist))[[2]])
  stop("rhdf5filters lacks its compression (", filter, "). Update that, or save it with gzip.")
}

hdf5_text <- function(values, path) {
  text <- as_labels(if (is.raw(values)) as.integer(values) else as.vector(values))
  require_utf8(text, path)
  Encoding(text) <- "UTF-8"
  text
}

choose_layer <- function(layer, layers, path) {
  if (is.null(layer) || layer %in% layers) return(layer)
  abort(
    "argument", "{.arg layer} is {describe(layer)}, but {describe(path)} has",
    if (length(layers) == 0) "no layers." else "only {.val {layers}}."
  )
}

# Since version 3 there is one group, "matrix", and each feature names its genome. Before that, each
# genome had its own group.
cell_ranger_counts <- function(file, groups, layer) {
  of_feature <- if (file$has("matrix/features/genome")) file$text("matrix/features/genome")
  genomes <- setdiff(c(groups, of_feature), c("matrix", ""))
  genome <- choose_layer(layer, genomes, file$path)
  group <- if (isTRUE(genome %in% groups)) genome else groups
  if (length(group) > 1) {
    abort_file(file$path, "has the genomes {.val {genomes}}. Choose one with {.code layer =}.")
  }
  if (length(genomes) > 1 && is.null(genome)) {
    inform("The features are of the genomes {.val {genomes}}. {.code layer =} takes one alone.")
  }
  text <- function(name) file$text(paste0(group, "/", name))
  recent <- file$has(paste0(group, "/features"))
  ids <- text(if (recent) "features/id" else "genes")
  list(
    group = group, shape = file$read(paste0(group, "/shape")), samples = text("barcodes"),
    features = symbols_or_ids(text(if (recent) "features/name" else "gene_names"), ids),
    kinds = if (recent) text("features/feature_type"),
    chosen = if (recent && !is.null(genome)) which(of_feature %in% c(genome, ""))
  )
}

# Samples are the rows. Files from before version 0.7 have other names for a few things.
anndata_counts <- function(file, layer) {
  group <- anndata_layer(file, layer)
  frame <- if (startsWith(group, "raw")) sub("X$", "var", group) else "var"
  about <- file$attributes(group)
  format <- c(about[["encoding-type"]], about[["h5sparse_format"]], "")[1]
  if (!file$is_dataset(group) && !grepl("^cs[rc]", format)) {
    abort_file(file$path, "has no dense or compressed matrix in {describe(group)}.")
  }
  list(
    group = group, by_feature = startsWith(format, "csc"),
    shape = rev(about[["shape"]] %||% about[["h5sparse_shape"]]),
    features = anndata_column(file, frame), samples = anndata_column(file, "obs"),
    kinds = anndata_column(file, frame, "feature_types")
  )
}

anndata_layer <- function(file, layer) {
  layers <- grep("^layers/[^/]+$", file$names, value = TRUE)
  groups <- c(X = "X", raw = "raw/X", raw = "raw.X", stats::setNames(layers, basename(layers)))
  groups <- groups[file$has(groups)]
  names(groups) <- ifelse(duplicated(names(groups)), groups, names(groups))
  if (isTRUE(layer %in% groups)) return(layer)
  if (!is.null(layer)) return(groups[[choose_layer(layer, names(groups), file$path)]])
  named <- grep("^layers/(raw|umis?|(raw|umi)?[._]?counts?([._]?(raw|rna))?)$", tolower(groups))
  likely <- groups[c(named, which(!startsWith(groups, "layers/")))]
  if (length(likely) == 0) likely <- groups
  if (length(likely) == 0) abort_file(file$path, "holds no matrix.")
  whole <- Position(function(group) holds_whole_numbers(file, group), likely)
  taken <- likely[max(whole, 1, na.rm = TRUE)]
  others <- names(groups)[groups != taken]
  choice <- if (length(others) > 0) "{.code layer =} can also be {.or {.val {others}}}."
  if (is.na(whole)) {
    warn("fractional", "Took {describe(unname(taken))}, which does not hold raw counts.", choice)
  } else {
    inform("Took the counts from {describe(unname(taken))}.", choice)
  }
  unname(taken)
}

# Judged by three stretches, since the whole may be far too large to read twice.
holds_whole_numbers <- function(file, group) {
  name <- if (file$is_dataset(group)) group else paste0(group, "/data")
  size <- file$size(name)
  count <- pmin(size, c(1e5, ceiling(1e5 / size[1]))[seq_along(size)])
  all(vapply(c(0, 0.5, 1), function(part) {
    values <- as_numbers(file$read(name, 1 + floor(part * (size - count)), count), file$path)
    all(values >= 0 & values == round(values), na.rm = TRUE)
  }, NA))
}

# A column of a data frame as text, or NULL. By default its index.
anndata_column <- function(file, frame, column = NULL) {
  if (file$is_dataset(frame)) {
    return(if (is.null(column)) hdf5_text(file$read(frame)[[1]], file$path))
  }
  name <- paste0(frame, "/", column %||% file$attributes(frame)[["_index"]] %||% "_index")
  if (!is.null(column) && !file$has(name)) return(NULL)
  inside <- function(part) paste0(name, "/", part)
  levels <- Find(file$has, c(inside("categories"), sub("([^/]*)$", "__categories/\\1", name)))
  values <- Find(file$has, inside(c("codes", "values"))) %||% name
  if (is.null(levels)) return(file$text(values))
  levels <- file$text(levels)
  levels[match(as.integer(file$read(values)), seq_along(levels) - 1)]
}
