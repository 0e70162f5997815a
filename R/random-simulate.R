#' Simulate counts
#'
#' Makes counts whose true components are known. `simulate_counts()` draws `w`, `h` and `size` from
#' the prior, and then Poisson counts whose means are `w %*% h` with each sample scaled by its
#' `size`. `simulate()` draws such counts from a fit, with its family and batches. The counts go
#' straight into a sparse matrix, at a cost that grows with their total and not with the zeros. They
#' do not depend on the number of threads.
#'
#' The limits are 2^31 - 1 non-zeros and a total of 1e15.
#'
#' @inheritParams common-arguments
#' @param n_features,n_samples The size of the matrix.
#' @param rank The number of components.
#' @param mean_size The expected tokens in a sample. It sets the prior's `rate`, so give only one of
#'   the two. A larger `shape` in the prior makes the sizes more alike.
#' @param prior A result of [bnmf_prior()].
#' @param phi Makes the counts negative binomial, with `1 + phi` times the variance of Poisson and
#'   the same means: one value, or one for each feature.
#' @return `simulate_counts()`: a `bnmf_simulation`, with the `dgCMatrix` as `counts`, the true `w`,
#'   `h` and `size`, and the `device` and `seed`. `simulate()`: a list of `nsim` such matrices, with
#'   the attributes `seed` and `device`.
#' @references Vose (1991). A linear algorithm for generating random numbers with a given
#'   distribution. \doi{10.1109/32.92917}
#' @examples
#' truth <- simulate_counts(96, 100, rank = 5, seed = 1)
#' truth
#' fit <- bnmf(truth$counts, rank = 5, seed = 1)
#' simulate(fit, seed = 2)[[1]][1:5, 1:8]
#' @export
simulate_counts <- function(n_features, n_samples, rank, mean_size = 1000, prior = bnmf_prior(),
                            ..., phi = 0, seed = NULL, device = "auto", threads = NULL) {
  check_dots_empty(...)
  size <- c(check_whole(n_features, 1, 2e9), check_whole(n_samples, 1, 2e9))
  rank <- check_rank(rank)
  if (is.numeric(phi) && !is.object(phi)) phi <- as.double(phi)
  if (!is_non_negative(phi) || !length(phi) %in% c(1, size[1]) || max(phi) > 1e6) {
    abort("argument", "{.arg phi} must be from 0 to 1e6: one value, or one for each feature.")
  }
  if (!missing(mean_size) && !is.null(check_prior(prior)$rate)) {
    abort("argument", "{.arg mean_size} and the prior's {.arg rate} both set the sizes. Give one.")
  }
  mean_size <- check_number(mean_size, 1e-6, max_tokens)
  rate <- check_prior(prior)$rate
  prior <- resolve_prior(prior, size, rank, 0)
  prior$rate <- rate %||% max(prior$shape / mean_size, 1e-320)
  device <- check_device(device)
  threads <- resolve_threads(threads)
  seed <- resolve_seed(seed)
  reserve_memory(40 * sum(size) * rank)

  prior$w <- rep_len(prior$w, size[1])
  prior$h <- rep_len(prior$h, rank)
  args <- list(prior = prior, samples = size[2], seed = seed, threads = threads)
  factors <- native("simulate_factors", args)
  colnames(factors$w) <- rownames(factors$h) <- component_names(rank)
  drawn <- replicate_counts(c(factors, list(phi = phi)), 1, seed, device, threads)
  result <- c(
    list(counts = drawn$counts[[1]]), factors,
    list(device = drawn$device, seed = seed, format_version = 1L)
  )
  structure(result, class = "bnmf_simulation")
}

#' @rdname simulate_counts
#' @param object A `bnmf_fit`.
#' @param nsim The number of matrices.
#' @importFrom stats simulate
#' @export
simulate.bnmf_fit <- function(object, nsim = 1, seed = NULL, ..., device = "auto", threads = NULL) {
  check_dots_empty(...)
  object <- observation_model(object, "object")
  nsim <- check_whole(nsim, 1, 1e6)
  device <- check_device(device)
  threads <- resolve_threads(threads)
  seed <- resolve_seed(seed)
  drawn <- draw_counts(object, nsim, seed, device, threads)
  names(drawn$counts) <- paste0("sim_", seq_len(nsim))
  structure(drawn$counts, seed = seed, device = drawn$device)
}

# Gives `counts`, a list of `times` matrices, and the `device`. The columns of `w` sum to one.
replicate_counts <- function(factors, times, seed, device, threads) {
  w <- factors$w
  means <- factors$h * by_column(factors$size, ncol(w))
  if (!isTRUE(sum(factors$size) <= max_tokens)) {
    abort(
      "argument", "The counts would sum to about {format(sum(factors$size))}; the limit is 1e15.",
      "Simulate fewer or smaller samples."
    )
  }
  phi <- if (any(factors$phi > 0)) rep_len(unname(factors$phi), nrow(w))
  if (!is.null(phi)) {
    # The tables are Poisson, and are then filled with tokens.
    w <- w / table_sizes(phi)
    means <- means * colSums(w)
    w <- normalise_columns(w)
  }
  cells <- sum(pmin(factors$size, nrow(w)))
  if (cells * times > 1e8) reserve_counts(w, means, times)
  args <- list(
    w = w, means = means, features = nrow(w), samples = ncol(means), rank = ncol(w), seed = seed,
    threads = threads, phi = phi
  )
  # The time that a GPU saves. Copying its non-zeros costs as much as many threads take to draw.
  by_cell <- nrow(w) * as.double(sum(factors$size > 2 * nrow(w)))
  seconds <- (1e-7 * cells + 2e-7 * by_cell) / threads - 8e-9 * cells
  frame <- environment()
  on_device(device, seconds, function(gpu) {
    bar <- if (times > 1) cli::cli_progress_bar("Matrices", total = times, .envir = frame)
    one <- function(replicate) {
      arguments <- c(args, replicate = replicate, gpu = gpu)
      slots <- native("simulate_cells", arguments, "Simulating", 2 * ncol(means))
      if (times > 1) cli::cli_progress_update(id = bar, .envir = frame)
      as_simulated(slots, c(nrow(w), ncol(means)), list(rownames(w), colnames(means)))
    }
    list(counts = lapply(seq_len(times) - 1, one))
  })
}

# Refuses early what cannot fit, from the expected non-zeros of a few samples of all sizes.
reserve_counts <- function(w, means, times) {
  by_size <- order(colSums(means))
  some <- by_size[ceiling(stats::ppoints(min(ncol(means), 16)) * ncol(means))]
  cells <- ncol(means) * mean(vapply(some, function(j) -sum(expm1(w %*% -means[, j])), 0))
  if (cells > 1.1 * .Machine$integer.max) {
    abort(
      "argument", "The counts would have about {format(cells, digits = 2)} non-zeros; the limit is",
      "2^31 - 1. Simulate fewer or smaller samples."
    )
  }
  reserve_memory(12 * cells * times)
}

# Slot by slot, since new() would read all the cells again to check them.
as_simulated <- function(slots, size, names) {
  counts <- methods::new("dgCMatrix")
  counts@Dim <- size
  counts@Dimnames <- names
  counts@p <- slots$p
  counts@i <- slots$i
  counts@x <- slots$x
  counts
}

#' @export
print.bnmf_simulation <- function(x, ...) {
  print_fields("<bnmf_simulation>", list(
    features = big_number(NROW(x$counts)), samples = big_number(NCOL(x$counts)),
    tokens = big_number(sum(x$counts)), rank = NCOL(x$w), device = format(x$device)
  ))
  invisible(x)
}
