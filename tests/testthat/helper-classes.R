# Counts with an empty feature, an empty sample and, on request, a missing cell.
awkward_counts <- function(missing = FALSE) {
  x <- planted(12, 8)$x
  x[4, ] <- x[, 3] <- 0L
  if (missing) x[2, 5] <- NA
  x
}

sparse <- function(x) methods::as(x, "dgCMatrix")

# The object gives exactly the matrix, and so exactly its fit, whatever `samples_in` says if the
# object is `oriented`.
expect_same_counts <- function(object, x, oriented = TRUE) {
  testthat::expect_identical(as_counts(object), sparse(x))
  fit <- function(counts, ...) bnmf(counts, 2, seed = 1, control = exactly(5), ...)
  expected <- fit(x)
  testthat::expect_identical(fit(object), expected)
  if (!oriented) expected <- fit(t(x))
  testthat::expect_identical(fit(object, samples_in = "rows"), expected)
}
