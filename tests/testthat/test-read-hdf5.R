skip_if_not_installed("rhdf5")
x <- usual_input()

write_hdf5 <- function(datasets, attributes = list(), path = tempfile()) {
  rhdf5::h5createFile(path)
  file <- rhdf5::H5Fopen(path)
  on.exit(rhdf5::H5Fclose(file))
  above <- Reduce(\(names, level) dirname(names), 1:3, names(datasets), accumulate = TRUE)
  for (group in setdiff(unlist(rev(above[-1])), ".")) rhdf5::h5createGroup(file, group)
  for (name in names(datasets)) suppressMessages(rhdf5::h5write(datasets[[name]], file, name))
  for (name in names(attributes)) {
    object <- rhdf5::H5Oopen(file, dirname(name))
    rhdf5::h5writeAttribute(attributes[[name]], object, basename(name))
    rhdf5::H5Oclose(object)
  }
  path
}

compressed <- function(x, group) {
  x <- sparse(x)
  # Cell Ranger has written the indices of a column in descending order.
  order <- order(rep(seq_len(ncol(x)), diff(x@p)), -x@i)
  parts <- list(data = x@x[order], indices = x@i[order], indptr = x@p)
  stats::setNames(parts, paste0(group, "/", names(parts)))
}

write_h5ad <- function(x, format, change = list()) {
  stored <- switch(format, dense = list(X = as.matrix(x)), csr = compressed(x, "X"),
    csc = compressed(Matrix::t(x), "X")
  )
  about <- list("X/encoding-type" = paste0(format, "_matrix"), "X/shape" = rev(dim(x)))
  names <- list("obs/_index" = colnames(x), "var/_index" = rownames(x))
  write_hdf5(utils::modifyList(c(stored, names), change), if (format != "dense") about)
}

test_that("the files of Cell Ranger, anndata and biom are read", {
  for (name in c("10x.h5", "table.biom")) expect_read(read_counts(input(name)), x)
  expect_read(read_counts(input("counts.h5ad")), x, '"X"')
  layered <- input("normalised-with-layer.h5ad")
  expect_read(read_counts(layered), x, "layers/counts")
  expect_false(identical(read_counts(layered, layer = "X"), sparse(x)))
  expect_refusal(read_counts(layered, layer = "raw"), "argument", '"X" and "counts"')

  path <- input("raw-by-feature.h5ad")
  expect_read(read_counts(path), x, "raw/X")
  both <- c("Gene Expression", "Antibody Capture")
  expect_read(read_counts(path, feature_type = both), rbind(x, "caf\u00e9" = c(1, 0, 1)))
  expect_read(read_counts(path, feature_type = "Gene Expression"), x)
  expect_read(as_counts(count_shards(path, feature_type = "Gene Expression", block_size = 2)), x)
  expect_read(read_counts(path, layer = "spliced"), x[1:2, ] * 2^32)
  expect_read(read_counts(path, layer = "seen"), sign(x[1:2, ]))
  expect_warning(read_counts(write_h5ad(x / 2, "csr")), "not hold raw counts")
})

test_that("each genome, each matrix and each modality can be asked for", {
  mixed <- input("barnyard.h5")
  expect_read(read_counts(mixed), x, '"GRCh38" and "mm10".*layer =')
  expect_read(read_counts(mixed, layer = "GRCh38"), x[1:2, ])
  expect_read(as_counts(count_shards(mixed, layer = "mm10")), x[3, , drop = FALSE])

  path <- input("layer-named-raw.h5ad")
  expect_read(read_counts(path), 3 * x, '"layers/raw".*"X", "raw", or "layers/X"')
  times <- c(X = 1, raw = 1, "layers/X" = 2, "layers/raw" = 3)
  for (layer in names(times)) expect_read(read_counts(path, layer = layer), times[[layer]] * x)

  expect_read(read_counts(input("mudata.h5mu")), x)
  modality <- function(name, x) {
    parts <- list(X = x, "obs/_index" = colnames(x), "var/_index" = rownames(x))
    stats::setNames(parts, paste0("mod/", name, "/", names(parts)))
  }
  path <- write_hdf5(c(modality("prot", 2 * x[1:2, ]), modality("rna", x)))
  expect_read(read_counts(path), x, 'Took "rna".*feature_type.*"prot"')
  expect_read(read_counts(path, feature_type = "prot"), 2 * x[1:2, ])
  expect_refusal(read_counts(path, feature_type = "atac"), "file", "modalities")
})

test_that("a compression that rhdf5 lacks is named", {
  path <- input("zstd.h5ad")
  if (rhdf5::H5Zfilter_avail(32015L)) {
    expect_read(read_counts(path), x)
  } else {
    expect_refusal(read_counts(path), "file", "compression .*(zstd|Zstandard)")
  }
})

test_that("the layouts of earlier versions are read", {
  genome <- function(group, x) {
    names <- list(genes = 1:3, gene_names = rownames(x), barcodes = colnames(x), shape = dim(x))
    c(compressed(x, group), stats::setNames(names, paste0(group, "/", names(names))))
  }
  expect_read(read_counts(write_hdf5(genome("hg19", x))), x)
  mixed <- write_hdf5(c(genome("hg19", x), genome("mm10", 2 * x)))
  expect_refusal(read_counts(mixed), "file", "hg19.*mm10.*layer =")
  expect_read(read_counts(mixed, layer = "mm10"), 2 * x)
  frames <- list(obs = data.frame(index = colnames(x)), var = data.frame(index = rownames(x)))
  about <- list("X/h5sparse_format" = "csc", "X/h5sparse_shape" = dim(x))
  expect_read(read_counts(write_hdf5(c(frames, compressed(t(x), "X")), about)), x)
})

test_that("count_shards() streams every layout, in blocks of any size", {
  counts <- austen$counts[1:4500, ]
  counts[, c(1, 7, 200)] <- 0
  counts <- Matrix::drop0(counts)
  expect_gt(length(counts@x), 1e5) # More than one piece of features.
  for (format in c("csr", "csc", "dense")) {
    path <- write_h5ad(counts, format)
    expect_read(read_counts(path), counts)
    dir <- withr::local_tempdir()
    shards <- suppressMessages(count_shards(path, dir, block_size = 2e4))
    expect_identical(as_counts(shards), counts)
    expect_lt(max(shards$blocks$non_zeros), 2e4 + nrow(counts))
    expect_identical(list.dirs(dir)[-1], dirname(shards$blocks$path[1]))
    expect_read(as_counts(count_shards(write_h5ad(x, format), block_size = 1)), x)
    expect_read(read_counts(write_h5ad(0 * x, format)), 0 * x)
  }
})

test_that("a damaged HDF5 file is refused", {
  damage <- list(
    "X/indices" = c(0:2, 0:2, 3L), "X/indices" = c(-1L, 0:2, 0:2), "X/indptr" = c(0, 4, 2, 7),
    "X/indptr" = c(0, 2, 4, 1e15), "X/indptr" = c(0, 7), "X/data" = 1:6, "X/data" = letters[1:7],
    "obs/_index" = c("a", "b"), "X/data" = NULL
  )
  for (at in seq_along(damage)) {
    path <- write_h5ad(x, "csr", damage[at])
    expect_error(suppressMessages(read_counts(path)), class = "bnmf_error_file")
    expect_error(suppressMessages(count_shards(path)), class = "bnmf_error_file")
  }
  writeBin(readBin(input("counts.h5ad"), "raw", 9000), path)
  expect_refusal(read_counts(path), "file", "could not be read")
  expect_refusal(read_counts(write_hdf5(list(a = 1))), "file", "not a matrix of")

  path <- write_h5ad(x, "csr", list("obs/_index" = NULL, "obs/n" = 1:3))
  rhdf5::h5createDataset(path, "obs/_index", 1e13, storage.mode = "integer", chunk = 100)
  expect_error(suppressMessages(read_counts(path)), "GB", class = "bnmf_error")
})
