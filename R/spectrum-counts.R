spectrum_format_version <- 1L

#' The singular values of scaled counts
#'
#' A quick look at how many components the counts support. To choose a rank use [select_rank()],
#' whose spectrum allows for more than Poisson noise. Here each feature and each sample is divided
#' by the square root of its total plus the mean total, so that neither the common nor the rare ones
#' dominate. The first singular value reflects those totals alone, and each further component lifts
#' one more above the noise.
#'
#' `noise` is where the singular values after the first would end if the counts were Poisson with
#' one component and the same totals. It is a limit for large matrices, so noise alone may put a
#' value slightly above it. Real counts are often more dispersed than Poisson, and then many lie
#' above it: look for a gap.
#'
#' The method is Lanczos with full reorthogonalisation, solved by [tridiag_eigen()]. A value that is
#' repeated is found as often as it occurs. One below 1e-6 of the first is given as zero.
#'
#' @inheritParams common-arguments
#' @param n How many values to find, up to 1,024. A matrix has no more than its shorter side.
#' @param tol The residual allowed for each pair of vectors, relative to its value. The values
#'   themselves are far more accurate.
#' @return A `bnmf_spectrum`, with the descending `values`, the unit vectors `u` (features by `n`)
#'   and `v` (samples by `n`), the level of the `noise`, and the `device`. [plot()] and
#'   `ggplot2::autoplot()` give a ggplot of the values against the noise.
#' @references Lanczos (1950). An iteration method for the solution of the eigenvalue problem of
#'   linear differential and integral operators. \doi{10.6028/jres.045.026}
#' @examples
#' spectrum <- count_spectrum(simulate_counts(96, 100, rank = 5, seed = 1)$counts, n = 15, seed = 1)
#' spectrum
#' if (requireNamespace("ggplot2", quietly = TRUE)) plot(spectrum)
#' @export
count_spectrum <- function(x, n = 30, ..., tol = 1e-6, samples_in = c("columns", "rows"),
                           seed = NULL, device = "auto", threads = NULL) {
  check_dots_empty(...)
  n <- check_rank(n, "n")
  tol <- check_number(tol, 0, 0.1)
  device <- check_device(device)
  threads <- resolve_threads(threads)
  data <- prepare_counts(x, samples_in, threads)
  require_tokens(data)
  spectrum_of(data, n, device, threads, resolve_seed(seed), tol)
}

# The same for a result of prepare_counts() that has tokens.
spectrum_of <- function(data, n, device, threads, seed, tol = 1e-6) {
  x <- data$x
  n <- min(n, dim(x))
  reserve_memory(32 * n * sum(as.double(dim(x))))
  scale <- function(totals) 1 / sqrt(totals + mean(totals))
  args <- list(
    x = x, feature_scale = scale(data$feature_totals), sample_scale = scale(data$sample_totals),
    n = n, tol = tol, seed = seed, threads = threads
  )
  found <- on_device(device, lanczos_seconds(x, n, threads), function(gpu) {
    native("singular_vectors", c(args, gpu = gpu), "Lanczos steps")
  })
  pairs <- singular_pairs(found$near, found$far)
  sides <- if (nrow(x) <= ncol(x)) pairs[c("near", "far")] else pairs[c("far", "near")]
  rownames(sides[[1]]) <- rownames(x)
  rownames(sides[[2]]) <- colnames(x)
  result <- list(
    values = pairs$values, u = sides[[1]], v = sides[[2]], noise = noise_level(data),
    device = found$device, format_version = spectrum_format_version
  )
  structure(result, class = "bnmf_spectrum")
}

# About how long the CPU takes, or zero where a GPU's steps, of a fixed least cost, are no faster.
lanczos_seconds <- function(x, n, threads) {
  steps <- min(60 + 3 * n, 2 * dim(x))
  cells <- length(x@x)
  step <- (3e-9 * cells + 1e-9 * min(dim(x)) * steps) / min(threads, max(1, cells / 1e5))^0.7
  if (step < 3e-4) 0 else steps * step
}

# Unit vectors in descending order, from far ones whose lengths are the values.
singular_pairs <- function(near, far) {
  values <- sqrt(colSums(far * far))
  if (is.unsorted(-values)) {
    by_value <- order(-values)
    return(singular_pairs(near[, by_value, drop = FALSE], far[, by_value, drop = FALSE]))
  }
  null <- values < 1e-6 * values[1]
  signs <- ifelse(colSums(near * near * near) < 0, -1, 1)
  far <- far * by_column(signs / values, nrow(far))
  if (any(null)) {
    # Any vectors orthogonal to the others will do.
    units <- diag(1, nrow(far), ncol(far))[, null, drop = FALSE]
    far[, null] <- qr.qy(qr(far[, !null, drop = FALSE]), units)
  }
  list(values = values * !null, near = near * by_column(signs, nrow(near)), far = far)
}

# With one component, a scaled count has the variance a[i] b[j] / tokens, where a and b are each
# total over itself plus the mean. By the Marchenko-Pastur law for such a product, the square of the
# edge of the spectrum is the least t / (x y tokens) with sum(a x / (1 - a x)) = t, and the same for
# b and y.
noise_level <- function(data) {
  solver <- function(totals) {
    # Grouping near values makes the cost independent of the size.
    shares <- totals / (totals + mean(totals))
    groups <- rowsum(cbind(shares, 1), as.integer(1000 * shares), reorder = FALSE)
    a <- groups[, 1] / groups[, 2]
    # In terms of s = 1 / x, which lies between max(a) and max(a) + sum(a) / t.
    function(t) {
      excess <- function(s) t / sum(groups[, 1] / (s - a)) - 1
      stats::uniroot(excess, max(a) + c(0, 2 * sum(shares) / t), tol = 1e-12)$root
    }
  }
  features <- solver(data$feature_totals)
  samples <- solver(data$sample_totals)
  edge <- function(log_t) exp(log_t) * features(exp(log_t)) * samples(exp(log_t))
  sqrt(stats::optimise(edge, log(c(0.1, 2 * max(dim(data$x)))))$objective / data$tokens)
}

check_spectrum <- function(spectrum, arg) {
  version <- if (is.list(spectrum)) spectrum[["format_version"]]
  if (is_number(version) && version > spectrum_format_version) {
    abort("argument", "{.arg {arg}} was made by a newer version of bnmf. Update the package.")
  }
  if (!is_number(version) || !is_non_negative(spectrum$values) || !is_number(spectrum$noise)) {
    abort("argument", "{.arg {arg}} has been edited. Make it again with {.fn count_spectrum}.")
  }
}

#' @export
print.bnmf_spectrum <- function(x, ...) {
  check_spectrum(x, "x")
  print_fields("<bnmf_spectrum>", c(
    features = big_number(NROW(x$u)), samples = big_number(NROW(x$v)),
    values = some_numbers(x$values),
    noise = sprintf(
      "%.4g, below %d of the %d values", x$noise, sum(x$values > x$noise), length(x$values)
    ),
    device = x$device
  ))
  invisible(x)
}
