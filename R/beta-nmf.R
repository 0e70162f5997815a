#' Factorise any non-negative matrix
#'
#' Ordinary non-negative matrix factorisation, for data that are not counts, such as spectra and
#' images. It finds non-negative `w` and `h` whose product is as close to `x` as it can get. There
#' is no prior and no uncertainty; for counts, use [bnmf()]. It runs on the CPU, and finds a local
#' minimum that depends on the seed.
#'
#' @section Choosing beta:
#' "Close" is measured by the beta-divergence, summed over the cells. Minimising it is maximum
#' likelihood for noise whose variance grows as the mean to the power `2 - beta`.
#'
#' | `beta` | divergence of a value `x` from its fit `y` | suits |
#' |---|---|---|
#' | 2 | `(x - y)^2 / 2`: least squares | noise of one size everywhere |
#' | 1 | `x * log(x / y) - x + y`: Kullback-Leibler | variance in proportion to the mean |
#' | 0 | `x / y - log(x / y) - 1`: Itakura-Saito | constant relative error, as in power spectra |
#'
#' Values between and beyond these work too. At beta 1 and 2 the time grows with the non-zeros of
#' `x`, and otherwise with all its cells. Beta 2 is solved by coordinate descent, beta 1 as
#' `method = "em"` of [bnmf()] in single precision, and the others by multiplicative updates.
#'
#' @param x Non-negative values in any class that [as_counts()] takes, with a total of at most 1e15
#'   and no `NA`. A `beta` of 0 or less needs every value to be positive.
#' @param rank The number of components, from 1 to 1,024.
#' @param beta A number from -100 to 100, used to six decimals.
#' @param control From [bnmf_control()]. The fit stops when a sweep (one update of both factors)
#'   moves less than the share `tol` of the total of `x` from one component to another, so lower
#'   `tol` for data that vary little above a large baseline. Except at beta 2, `start_sweeps` sweeps
#'   come first, during which values that have sunk towards zero are raised again four times.
#' @inheritParams bnmf
#' @return A `bnmf_nmf`. Components are ordered by weight.
#'
#'   * `w`: features by components. Columns sum to one.
#'   * `h`: components by samples, in the units of `x`, so that `w %*% h` approximates it.
#'   * `divergence`: of `w %*% h` from `x`, summed over the cells.
#'   * `trace`: a data frame with a row per sweep: the share of `h` that `moved`, and the
#'     `divergence`, which except at beta 2 is taken before the sweep's last step.
#'   * `converged`, `beta`, `threads`, `seed` and `format_version`.
#' @references
#' Fevotte and Idier (2011). Algorithms for nonnegative matrix factorization with the
#' beta-divergence. Neural Computation 23.
#'
#' Cichocki and Phan (2009). Fast local algorithms for large scale nonnegative matrix and tensor
#' factorizations. IEICE Transactions on Fundamentals E92-A.
#' @examples
#' fit <- nmf_beta(volcano, rank = 4, seed = 1)
#' fit
#' summary(c(volcano - fit$w %*% fit$h))
#' @export
nmf_beta <- function(x, rank, beta = 2, ..., samples_in = c("columns", "rows"), seed = NULL,
                     threads = NULL, control = bnmf_control()) {
  check_dots_empty(...)
  rank <- check_rank(rank)
  # The divergence is a difference over beta (beta - 1), and loses its digits right beside 0 and 1.
  beta <- round(check_number(beta, -100, 100), 6)
  control <- resolve_control(control)
  threads <- resolve_threads(threads)
  data <- prepare_values(x, samples_in, threads)
  check_beta_values(data, beta)

  # The solvers see values of one size, whatever their unit: large, for `em`, next to the prior
  # that shapes its start.
  x <- data$x
  unit <- data$tokens / length(x@x) / if (beta == 1) 1000 else 1
  x@x <- x@x / unit
  args <- list(
    x = x, rank = rank, beta = beta, control = control, stages = warm_up_stages(beta, control),
    lift = 0.1, seed = resolve_seed(seed), threads = threads
  )
  result <- if (beta == 1) fit_kl(args) else fit_beta(args)
  if (!result$converged && control$tol > 0) {
    warn(
      "convergence", "The fit had not converged after {control$max_sweeps} sweep{?s}.",
      "Raise {.arg max_sweeps} in {.fn bnmf_control}."
    )
  }
  new_nmf(result, args, unit)
}

# Early sweeps drive many values so near to zero that multiplication takes hundreds of sweeps to
# bring them back, and the fit seems to have converged. So each stage of the warm-up ends by lifting
# every value by a share of its line's mean. Coordinate descent leaves zero by itself.
warm_up_stages <- function(beta, control) {
  if (beta == 2 || control$start_sweeps < 4) integer() else rep(control$start_sweeps %/% 4, 4)
}

prepare_values <- function(x, samples_in, threads) {
  remedy <- "Fill them in, or use {.fn bnmf}."
  prepare_counts(x, samples_in, threads, "allow", unobserved = remedy)
}

check_beta_values <- function(data, beta) {
  x <- data$x
  if (data$tokens < 1e-280) {
    abort("counts", "{.arg x} is empty: it sums to {format(data$tokens)}. Check how it was scaled.")
  }
  zeros <- if (beta <= 0) prod(dim(x)) - length(x@x) else 0
  if (zeros > 0) {
    abort(
      "counts", "{.arg x} is zero in {big_number(zeros)} of its cells, where the divergence is",
      "infinite for a {.arg beta} of 0 or less. Add a small constant, or raise {.arg beta}."
    )
  }
}

fit_beta <- function(args) {
  reserve_memory(12 * length(args$x@x))
  result <- native("beta_fit", c(args, transposed = Matrix::t(args$x)), "Sweeps")
  c(result, list(w = t(matrix(result$features, args$rank)), h = matrix(result$samples, args$rank)))
}

fit_kl <- function(args) {
  x <- args$x
  data <- prepare_values(x, "columns", args$threads)
  model <- with_rank(list(prior = bnmf_prior()), args$rank, data)
  fit <- function(start, control) {
    plan <- c(new_plan("em", control, data, args$seed), list(start = start))
    point_margins(data, model, plan, new_way("cpu", args$threads))
  }
  start <- NULL
  for (sweeps in args$stages) {
    stage <- fit(start, bnmf_control(sweeps, 0, momentum = args$control$momentum))
    start <- list(
      features = stage$features + args$lift * rowMeans(stage$features),
      samples = stage$samples + args$lift * by_column(colMeans(stage$samples), args$rank)
    )
  }
  result <- fit(start, args$control)
  # Single precision can round a tiny mean to zero, where the divergence would be infinite.
  w <- pmax(normalise_columns(result$features), 1e-16 / nrow(x))
  h <- pmax(result$samples, 1e-16 * mean(result$samples))
  explained <- sum_products("log_product", data$x, w, h, args$threads) - sum(h)
  saturated <- sum(data$x@x * log(data$x@x)) - data$tokens
  list(
    w = w, h = h, moved = result$trace$moved, converged = result$converged,
    divergence = max(saturated - explained, 0),
    divergences = pmax(saturated - data$log_factorials - result$trace$objective, 0)
  )
}

new_nmf <- function(result, args, unit) {
  by_weight <- order(rowSums(result$h), decreasing = TRUE)
  components <- component_names(args$rank)
  w <- result$w[, by_weight, drop = FALSE]
  h <- result$h[by_weight, , drop = FALSE] * unit
  dimnames(w) <- list(rownames(args$x), components)
  dimnames(h) <- list(components, colnames(args$x))
  trace <- data.frame(
    sweep = seq_along(result$moved), moved = result$moved,
    divergence = result$divergences * unit^args$beta
  )
  fit <- list(
    w = w, h = h, divergence = result$divergence * unit^args$beta, trace = trace,
    converged = result$converged, beta = args$beta, threads = args$threads, seed = args$seed,
    format_version = 1L
  )
  structure(fit, class = "bnmf_nmf")
}

#' @export
print.bnmf_nmf <- function(x, ...) {
  print_fields("<bnmf_nmf>", list(
    size = paste(big_number(NROW(x$w)), "by", big_number(NCOL(x$h))),
    rank = NCOL(x$w), beta = toString(x$beta),
    divergence = toString(format(x$divergence, digits = 6, big.mark = ",")),
    sweeps = paste0(
      big_number(NROW(x$trace)), if (isTRUE(x$converged)) ", converged" else ", not converged"
    )
  ))
  invisible(x)
}
