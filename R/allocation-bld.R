#' Split every count among the components
#'
#' [bnmf()] says what share of a count each component is expected to have. `bld()` commits to one
#' answer: it gives every token (one unit of a count) to exactly one component. The result, the
#' *best latent decomposition*, is `rank` tables of whole numbers that add up to `x`. Use it when
#' you need such tables, for instance the mutations to attribute to each process.
#'
#' "Best" means most probable under the model of [bnmf()], with `w`, `h` and the sample sizes
#' integrated out; [log_joint()] gives that probability. Finding the very best split is not
#' feasible, so each method finds a local optimum. Compare runs by their `log_joint`. A single best
#' split is sparser than the posterior mean, so for prediction or intervals use [bnmf()].
#'
#' @section Methods:
#' * `"ascent"` reaches the highest probabilities, in the least memory. It starts from an ordinary
#'   fit, sharpens its fractional shares, rounds them, and then reassigns tokens until no step
#'   raises the probability. Use it unless you are comparing methods.
#' * `"mult"` and `"add"` let the shares be fractions and climb the gradient, by multiplying or by
#'   adding. `"appr"` does so with the shares held to a product of a feature's and a sample's
#'   factor. All three round at the end, and store `rank` numbers for every non-zero. Priors far
#'   below one make `"mult"` and `"appr"` slow to move.
#' * `"greedy"` takes the tokens in random order, and gives each to the component that suits it best
#'   so far. `"icm"` (iterated conditional modes) then moves single tokens until none gains. Both
#'   use one CPU thread, and take at most 2e9 tokens.
#'
#' @inheritParams bnmf
#' @inheritParams common-arguments
#' @param x Whole counts without `NA`, as for [bnmf()]. For `as.array()`, a result of `bld()`.
#' @param rank The number of components, from 1 to 1,024.
#' @param restarts How many runs to make; the best is kept. `NULL` gives `"ascent"` up to 200 on
#'   small data, and otherwise makes one.
#' @param whole `FALSE` keeps the fractional shares of `"ascent"`, `"mult"`, `"add"` and `"appr"`.
#'   The last three then accept fractional counts.
#' @return A `bnmf_fit`, as from [bnmf()], whose estimates are the posterior means given the split.
#'   It also has `allocation`, a list of sparse matrices that sum to `x`, and its `log_joint`.
#'   `scores` has the `log_joint` of every run. `as.array()` gives the allocation as a dense array
#'   of features by samples by components, and refuses one that would not fit in memory.
#' @references Cemgil, Kurutmaz, Yildirim, Barsbey and Simsekli (2019). Bayesian allocation model.
#'   \doi{10.48550/arXiv.1903.04478}
#'
#'   All methods but `"ascent"` follow those of the bnmf-algs library.
#' @examples
#' fit <- bld(austen$counts[, 1:60], rank = 2, seed = 1)
#' sapply(fit$allocation, function(part) part["sister", c(1, 2, 59, 60)])
#' @export
bld <- function(x, rank, method = c("ascent", "mult", "add", "appr", "greedy", "icm"),
                prior = bnmf_prior(), restarts = NULL, control = bnmf_control(), ..., whole = TRUE,
                samples_in = c("columns", "rows"), seed = NULL, device = "auto", threads = NULL) {
  check_dots_empty(...)
  rank <- check_rank(rank)
  method <- check_choice(method)
  if (!is.null(restarts)) restarts <- check_restarts(restarts)
  control <- resolve_control(control, if (method == "ascent") 100 else 1000, tol = 1e-6)
  whole <- check_flag(whole)
  device <- check_device(device)
  threads <- resolve_threads(threads)
  fractions <- 'Round them, or use {.code method = "mult"} with {.code whole = FALSE}.'
  if (!whole && method %in% c("mult", "add", "appr")) fractions <- "warn"
  data <- prepare_counts(x, samples_in, threads, fractions, unobserved = "{.fn bnmf} accepts them.")
  require_tokens(data)
  if (method %in% c("greedy", "icm")) device <- sequential_device(method, data, device)

  work <- as.double(length(data$x@x)) * rank
  model <- with_rank(list(prior = prior), rank, data)
  plan <- list(
    method = method, control = control, whole = whole,
    restarts = restarts %||% if (method == "ascent") min(max(2e5 %/% work, 1), 200) else 1,
    rate = control$add_rate %||% 0, seed = resolve_seed(seed)
  )
  args <- c(plan, list(data = data, model = model, threads = threads))
  # Runs take turns, so many small ones gain nothing from a GPU.
  seconds <- sweep_seconds(data$x, rank, 5 * control$max_sweeps, threads) * (work > 1e5)
  result <- on_device(device, seconds, function(gpu) native("bld", c(args, gpu = gpu), "Sweeps"))
  fit <- new_fit(result, data, model, plan, list(threads = threads))
  fit$dispersion <- measure_dispersion(fit, data)
  with_allocation(fit, result, data$x)
}

sequential_device <- function(method, data, device) {
  if (data$tokens > 2e9) {
    abort(
      "counts", "{.val {method}} takes at most 2e9 tokens, not {format(data$tokens)}.",
      'Use {.code method = "ascent"}.'
    )
  }
  if (startsWith(device, "cuda")) {
    inform("{.val {method}} is sequential, so it runs on the CPU. {.val ascent} can use a GPU.")
  }
  "cpu"
}

with_allocation <- function(fit, result, x) {
  parts <- result$allocation[component_order(colSums(result$features), 0)]
  fit$allocation <- lapply(stats::setNames(parts, colnames(fit$w)), function(part) {
    methods::new(
      "dgCMatrix",
      i = part$i, p = c(0L, cumsum(part$by_sample)), x = part$x, Dim = x@Dim, Dimnames = x@Dimnames
    )
  })
  fit$log_joint <- max(result$scores)
  structure(fit, class = c("bnmf_bld", class(fit)))
}

#' @rdname bld
#' @export
as.array.bnmf_bld <- function(x, ...) {
  check_dots_empty(...)
  check_fit(x, "x")
  size <- c(nrow(x$w), ncol(x$h), ncol(x$w))
  reserve_memory(8 * prod(size + c(0, 0, 2)))
  parts <- allocation_parts(x$allocation, 1L, "x$allocation")
  dense <- array(0, size, list(rownames(x$w), colnames(x$h), colnames(x$w)))
  for (k in seq_along(parts)) dense[, , k] <- as.matrix(parts[[k]]$x)
  dense
}
