#' The kernel between samples
#'
#' How alike each pair of samples is, by the kernels of [kernel_svm()], for other kernel methods.
#'
#' @section Kernels:
#' | `kernel` | value for the samples `x` and `y` | `gamma = NULL` is one over |
#' |---|---|---|
#' | `"linear"` | `sum(x * y)` | |
#' | `"rbf"` | `exp(-gamma * sum((x - y)^2))` | the summed variances of the features |
#' | `"polynomial"` | `(gamma * sum(x * y) + offset)^degree` | the mean of `sum(x^2)` |
#' | `"chi2"` | `sum(2 * x * y / (x + y))` | |
#' | `"exp_chi2"` | `exp(-gamma * sum((x - y)^2 / (x + y)))` | the mean of `sum(x)` |
#'
#' Samples are used as they are. If their totals differ widely, scale them first: to unit length,
#' or to proportions for the two chi-squared kernels.
#'
#' @param x Features in rows and samples in columns: counts, the `h` of a fit, or any other numbers
#'   up to 1e15 in size, as a base matrix or a matrix of the Matrix package. The chi-squared
#'   kernels take no negative values.
#' @param y Other samples, or a vector for one. Features are matched by name if both sides have
#'   names. One that `y` lacks counts as zero and one that `x` lacks is left out, with a message.
#' @param kernel See below.
#' @param gamma,degree,offset The kernel's parameters; those that it does not have are ignored. The
#'   default `gamma` comes from `x` alone.
#' @inheritParams common-arguments
#' @return A dense matrix: the samples of `x` by those of `y`. One that would not fit in memory is
#'   refused.
#' @references Vedaldi and Zisserman (2012). Efficient additive kernels via explicit feature maps.
#'   IEEE Transactions on Pattern Analysis and Machine Intelligence 34.
#' @seealso [kernel_svm()]
#' @examples
#' round(kernel_matrix(austen$counts[, c(1, 2, 60, 61)], kernel = "exp_chi2"), 2)
#' @export
kernel_matrix <- function(x, y = x, kernel = "rbf", gamma = NULL, ..., degree = 3, offset = 0,
                          samples_in = c("columns", "rows"), device = "auto", threads = NULL) {
  check_dots_empty(...)
  kernel <- check_kernel(kernel, gamma, degree, offset)
  device <- check_device(device)
  threads <- resolve_threads(threads)
  targets <- prepare_samples(x, kernel, samples_in, threads)
  queries <- targets
  if (!missing(y)) queries <- align_samples(y, targets, kernel, samples_in, threads, "y")
  kernel$gamma <- kernel$gamma %||% default_gamma(kernel$name, targets)
  reserve_memory(16 * ncol(targets) * ncol(queries))
  values <- apply_kernel(list(x = targets, y = queries, kernel = kernel), device, threads)
  names <- list(colnames(targets), colnames(queries))
  if (any(lengths(names) > 0)) dimnames(values) <- names
  values
}

check_kernel <- function(kernel, gamma, degree, offset) {
  list(
    name = check_choice(kernel, c("linear", "rbf", "polynomial", "chi2", "exp_chi2")),
    gamma = if (!is.null(gamma)) check_number(gamma, 1e-100, 1e100),
    degree = check_whole(degree, 1, 100), offset = check_number(offset, 0, 1e15)
  )
}

default_gamma <- function(name, x) {
  mean_square <- sum(x@x^2) / ncol(x)
  scale <- switch(name,
    rbf = mean_square - sum(Matrix::rowMeans(x)^2),
    polynomial = mean_square,
    exp_chi2 = sum(x@x) / ncol(x),
    1
  )
  # Samples that are all alike have no scale, only rounding.
  alike <- name == "rbf" && scale < 1e-14 * mean_square
  if (alike || scale < 1e-100) 1 else 1 / scale
}

apply_kernel <- function(args, device, threads, class_sizes = integer()) {
  args <- c(args, list(class_sizes = class_sizes, threads = threads))
  result <- on_device(device, kernel_seconds(args$x, ncol(args$y), threads), function(gpu) {
    native("apply_kernel", c(args, gpu = gpu), "Samples", ncol(args$y))
  })
  result$values
}

# About how long the CPU takes for this many rows of kernel values with the samples of `x`.
kernel_seconds <- function(x, rows, threads) rows * (3e-9 * ncol(x) + 5e-11 * length(x@x)) / threads
