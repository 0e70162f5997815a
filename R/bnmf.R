#' Factorise a matrix of counts
#'
#' Models each count as Poisson, with mean `(w %*% h)[i, j] * size[j]`. A sweep visits the non-zeros
#' only, so time grows with their number times the rank.
#'
#' @section Methods:
#' * `"collapsed"` is zero-order collapsed variational Bayes. It predicts held-out counts best.
#' * `"vb"` is mean-field variational Bayes. Its objective is a lower bound on the log evidence.
#' * `"em"` is maximum likelihood, which is NMF under the Kullback-Leibler divergence. Its objective
#'   is the Poisson log-likelihood. The prior affects only its start.
#'
#' @inheritParams common-arguments
#' @param rank The number of components, from 1 to 1,024.
#' @param method See below.
#' @param prior From [bnmf_prior()].
#' @param start `NULL` starts at random, and gives `"vb"` and `"em"` a short `"collapsed"` fit
#'   first. `"random"` leaves that out. A fit of the same size and rank is continued.
#' @param restarts How many runs to make. The one with the highest log-likelihood is kept; under
#'   `"vb"`, the one with the highest bound. A fit given as `start` starts the first run only.
#' @param control From [bnmf_control()].
#' @return A `bnmf_fit`: a list that does not hold `x`. Components are ordered by weight.
#'
#'   * `w`: features by components. Columns sum to one.
#'   * `h`: components by samples. Columns sum to one.
#'   * `size`: each sample's expected total.
#'   * `tokens`, `totals`: the counts that fell to each component, and to each sample.
#'   * `trace`: a data frame with a row per sweep: the share of tokens that `moved`, the `objective`
#'     (`NA` for `"collapsed"`), and whether the sweep was `discarded` because momentum overshot.
#'   * `converged`, `log_lik`, and `scores`, by which the runs were compared.
#'   * `method`, `prior`, `device`, `threads`, `seed` and `format_version`.
#'
#'   `w`, `h` and `size` are posterior means, except under `"em"`.
#' @references
#' Cemgil, Kurutmaz, Yildirim, Barsbey and Simsekli (2019). Bayesian allocation model.
#' \doi{10.48550/arXiv.1903.04478}
#'
#' Asuncion, Welling, Smyth and Teh (2009). On smoothing and inference for topic models. UAI.
#'
#' Lee and Seung (2001). Algorithms for non-negative matrix factorization. NIPS.
#' @seealso [top_features()], [predict.bnmf_fit()], [log_score()]
#' @examples
#' fit <- bnmf(austen$counts, rank = 6, seed = 1)
#' fit
#' top_features(fit, n = 3)
#' @export
bnmf <- function(x, rank, method = c("collapsed", "vb", "em"), prior = bnmf_prior(), ...,
                 start = NULL, restarts = 1, samples_in = c("columns", "rows"), seed = NULL,
                 device = "auto", threads = NULL, control = bnmf_control()) {
  check_dots_empty(...)
  rank <- check_rank(rank)
  method <- check_choice(method)
  restarts <- check_restarts(restarts)
  control <- resolve_control(control)
  device <- check_device(device)
  threads <- resolve_threads(threads)
  data <- prepare_counts(x, samples_in, threads)
  require_tokens(data)

  job <- list(
    data = data, rank = rank, method = method, restarts = restarts, control = control,
    prior = resolve_prior(prior, dim(data$x), rank, data$tokens),
    start = start_margins(start, data$x, rank),
    warm_up = if (method == "collapsed" || identical(start, "random")) 0 else control$start_sweeps,
    seed = resolve_seed(seed), threads = threads
  )
  result <- run_point_fit(job, device)
  if (!result$converged && control$tol > 0) {
    warn(
      "convergence", "The fit had not converged after {control$max_sweeps} sweep{?s}.",
      "Continue it with {.code start = fit}, or raise {.arg max_sweeps} in {.fn bnmf_control}."
    )
  }
  new_fit(result, job)
}

check_restarts <- function(restarts) check_whole(restarts, 1, 1e6)

run_point_fit <- function(job, device) {
  sweeps <- if (job$control$tol > 0) min(job$control$max_sweeps, 120) else job$control$max_sweeps
  seconds <- sweep_seconds(job$data$x, job$rank, sweeps * job$restarts, job$threads)
  on_device(device, seconds, function(gpu) native("point_fit", c(job, gpu = gpu), "Sweeps"))
}

# The margins of a fit to continue from, or NULL.
start_margins <- function(start, x, rank) {
  if (is.null(start) || identical(start, "random")) return(NULL)
  if (!inherits(start, "bnmf_fit")) {
    abort("argument", '{.arg start} must be NULL, "random" or a fit, not {describe(start)}.')
  }
  check_fit(start, "start")
  if (ncol(start$w) != rank) {
    abort("argument", "{.arg start} has rank {ncol(start$w)}. Give the same {.arg rank}.")
  }
  rows <- match_fitted(start, x)
  list(features = feature_margins(start)[rows, , drop = FALSE], samples = sample_margins(start))
}
