x <- planted(8, 8)$x
fit_of <- function(counts, ...) pinned(counts, 2, seed = 1, control = exactly(5), ...)

test_that("every class of matrix gives the same fit", {
  sparse <- methods::as(x, "dgCMatrix")
  stored_zeros <- methods::as(x + 1, "dgCMatrix")
  stored_zeros@x <- stored_zeros@x - 1
  same <- list(
    x * 1, stored_zeros, as.table(x), sparse, Matrix::Matrix(x, sparse = FALSE),
    methods::as(sparse, "TsparseMatrix"), methods::as(sparse, "RsparseMatrix")
  )
  for (counts in same) expect_identical(fit_of(counts), fit_of(x))
  expect_identical(fit_of(t(x), samples_in = "rows"), fit_of(x))

  unit <- Matrix::diagN2U(Matrix::triu(sparse, 1) + Matrix::Diagonal(8))
  structured <- list(
    Matrix::forceSymmetric(sparse), Matrix::triu(sparse), unit, sparse > 1,
    methods::as(sparse, "nMatrix"), Matrix::Diagonal(4), Matrix::Diagonal(x = 1:4),
    methods::as(c(2L, 3L, 1L), "pMatrix"), methods::as(c(2L, 2L, 1L), "indMatrix"),
    Matrix::sparseMatrix(c(1, 1, 2), c(1, 1, 2), x = 1:3, repr = "T")
  )
  for (counts in structured) {
    expect_identical(fit_of(counts)[c("w", "h")], fit_of(as.matrix(counts))[c("w", "h")])
  }
})

test_that("a bad value is named with its place", {
  remedies <- list(list(-1, "negative"), list(Inf, "finite"))
  for (case in c(remedies, list(list(NaN, "Write NA"), list(2e15, "at most")))) {
    bad <- x
    bad[3, 5] <- case[[1]]
    pattern <- paste0('row 3 \\("f3"\\), column 5 \\("s5"\\).*', case[[2]])
    expect_refusal(fit_of(bad), "counts", pattern)
    expect_refusal(fit_of(Matrix::Matrix(bad, sparse = TRUE)), "counts", pattern)
    expect_refusal(fit_of(bad, samples_in = "rows"), "counts", pattern)
  }
  text <- matrix(c("1", "2", "{stop()}", "4"), 2)
  expect_refusal(fit_of(text), "counts", '"\\{stop\\(\\)\\}" in row 1, column 2')
  expect_refusal(fit_of(x + 0i), "counts", "complex")
  expect_refusal(fit_of(list(1)), "counts", "must be a matrix")
  expect_refusal(bnmf(rank = 2), "counts", "missing")
  expect_refusal(fit_of(matrix(9e14, 2, 2)), "counts", "limit is 1e15")
})

test_that("an empty matrix is refused", {
  for (empty in list(x[0, ], x[, 0], x * 0)) expect_refusal(fit_of(empty), "counts", "is empty")
})

test_that("a corrupt sparse matrix is refused", {
  sparse <- methods::as(x, "dgCMatrix")
  edits <- list(
    i = replace(sparse@i, 2, 99L), i = replace(sparse@i, 1, -1L), i = rev(sparse@i),
    p = replace(sparse@p, 2, 1000L), p = sparse@p[-1], x = sparse@x[-1], Dim = c(2L, 8L),
    Dimnames = list("one", NULL)
  )
  for (edit in seq_along(edits)) {
    corrupt <- sparse
    methods::slot(corrupt, names(edits)[edit]) <- edits[[edit]]
    expect_refusal(fit_of(corrupt), "counts", "corrupt")
    expect_refusal(fit_of(corrupt, samples_in = "rows"), "counts", "corrupt")
  }
  triplets <- methods::as(sparse, "TsparseMatrix")
  triplets@j[1] <- 99L
  expect_refusal(fit_of(triplets), "counts", "corrupt")
})

test_that("duplicate feature names are made unique", {
  rownames(x)[2] <- "f1"
  expect_message(fit <- fit_of(x), "made unique", class = "bnmf_message")
  expect_identical(rownames(fit$w)[1:2], c("f1", "f1.1"))
})

test_that("a name that repeats is never matched to the wrong row", {
  withr::local_options(bnmf.threads = 1)
  rownames(x)[2] <- "f1"
  apart <- `rownames<-`(x, make.unique(rownames(x)))
  dir <- withr::local_tempdir()
  refused <- function(code) expect_refusal(code, "counts", 'several were called "f1"')
  suppressMessages({
    fit <- fit_of(x)
    write_shards(x, dir, block_size = 9)
    reversed <- write_shards(x[8:1, ], withr::local_tempdir(), block_size = 9)
    for (wrong in list(x[8:1, ], x[-1, ], x[c(1, 1:8), ], reversed)) refused(predict(fit, wrong))
    for (wrong in list(x[8:1, ], reversed)) refused(write_shards(wrong, dir, TRUE))
    refused(predict(fit_of(count_shards(dir)), x[-1, ]))
    refused(predict(fit_of(x[-1, ]), x))
    refused(residuals(fit, x[8:1, ]))
    refused(fit_of(x[8:1, ], known = fit$w))
    refused(attribute_counts(x[8:1, ], fit$w))
    refused(kernel_matrix(x, x[8:1, ]))
    expect_equal(predict(fit, apart[8:1, ]), predict(fit, x), tolerance = 1e-5)
    expect_no_error(predict(fit_of(x[3:8, ]), x[8:1, ]))
    write_shards(x, dir, TRUE)
    stored <- as_counts(write_shards(apart[8:1, ], dir, TRUE))
  })
  expect_identical(stored, sparse(cbind(apart, apart, apart)))
})

test_that("normalised values are refused, and estimated counts are not", {
  withr::local_seed(1)
  depth <- stats::runif(30, 0.5, 2)
  counts <- matrix(stats::rpois(200 * 30, outer(stats::rgamma(200, 0.5), 3 * depth)), 200)
  shares <- proportions(counts, 2)
  normalised <- list(
    logarithms = log1p(1e4 * shares), logarithms = round(log2(1e6 * shares + 1), 3),
    logarithms = log1p(1e4 * shares)[1:50, ], logarithms = log2(counts + 1),
    logarithms = log10(t(t(counts) / depth) + 1), proportions = shares,
    proportions = round(100 * shares, 3), proportions = shares[, 1, drop = FALSE],
    divided = 1e6 * shares[1:50, ], divided = t(t(counts) / depth)
  )
  for (at in seq_along(normalised)) {
    said <- paste0(names(normalised)[at], ".*raw counts.*nmf_beta")
    expect_refusal(fit_of(normalised[[at]]), "counts", said)
  }
  logs <- normalised[[1]]
  expect_refusal(bnmf(logs, 2, "gibbs"), "counts", "logarithms")
  expect_refusal(fit_of(write_shards(logs, withr::local_tempdir())), "counts", "logarithms")
  expect_refusal(predict(fit_of(counts), logs), "counts", "`newdata` holds logarithms")
  expect_s3_class(quietly(nmf_beta(logs, 2, seed = 1)), "bnmf_nmf")

  # Pairs of genes share some of their reads: in any ratio, or evenly as under featureCounts.
  shared <- function(part, reads) counts + rbind(reads * part, reads * (1 - part))
  reads <- counts[1:100, ]
  estimated <- list(
    shared(stats::runif(3000), reads), shared(0.5, reads), shared(1 / 3, reads * (reads < 2)),
    counts * stats::runif(200, 0.7, 1.3), counts / 3
  )
  for (values in estimated) expect_warning(fit_of(values), class = "bnmf_warning_fractional")
})

test_that("rows that are only numbered draw a message, unless the orientation is given", {
  sites <- data.frame(t(x), row.names = NULL)
  for (table in list(sites, sites[-2, ], as.matrix(sites))) {
    expect_message(fit_of(table), 'only numbered.*"f1".*samples_in = "rows"')
  }
  expect_message(write_shards(sites, withr::local_tempdir()), "only numbered")
  for (side in c("rows", "columns")) expect_silent(fit_of(sites, samples_in = side))
  for (table in list(x, unname(x), as.data.frame(unname(x)))) expect_silent(fit_of(table))
})

test_that("bad arguments are named", {
  for (rank in list(0, 1025, 1.5, NA, "2", 1:2, NULL)) {
    expect_refusal(bnmf(x, rank), "argument", "`rank` must be a whole number from 1 to 1,024")
  }
  bad <- list(
    method = "ml", restarts = 0, seed = 0.5, device = "gpu", threads = 0, start = "best",
    samples_in = "cols", control = list(tol = 1), seeds = 1, thread = 2
  )
  for (name in names(bad)) expect_refusal(do.call(bnmf, c(list(x, 2), bad[name])), "argument", name)
  expect_refusal(bnmf_control(tol = -1), "argument", "tol")
  expect_refusal(bnmf_control(max_sweeps = Inf), "argument", "max_sweeps")
  expect_refusal(bnmf_control(momentum = NA), "argument", "momentum")
  expect_refusal(bnmf(x, 1, start = fit_of(x)), "argument", "has rank 2")
  expect_refusal(fit_of(unname(x[, -1]), start = fit_of(x)), "counts", "8 samples")
})

test_that("a bad prior is named", {
  expect_refusal(bnmf_prior(w = c(1, 0)), "prior", "`w`.*element 2 is 0")
  expect_refusal(bnmf_prior(h = NA_real_), "prior", "`h`")
  expect_refusal(bnmf_prior(shape = 1:2), "prior", "one positive number")
  expect_refusal(bnmf_prior(rate = Inf), "prior", "`rate`")
  expect_refusal(fit_of(x, prior = bnmf_prior(w = 1:3)), "prior", "each feature: 8")
  expect_refusal(fit_of(x, prior = bnmf_prior(h = 1:3)), "prior", "each component: 2")
  expect_refusal(fit_of(x, prior = 0.1), "prior", "bnmf_prior")
})

test_that("a problem too large for memory is refused before it is allocated", {
  huge <- Matrix::sparseMatrix(1, 1, x = 1, dims = c(1e6, 1e6))
  expect_refusal(fitted(bnmf(huge, 1, device = "cpu", control = exactly(1))), "memory", "8000.0 GB")
  skip_if(bnmf_devices()$memory[1] > 400)
  huge <- Matrix::sparseMatrix(1, 1, x = 1, dims = c(1e7, 1))
  for (device in devices) expect_refusal(bnmf(huge, 1024, device = device), "memory", "lower rank")
})
