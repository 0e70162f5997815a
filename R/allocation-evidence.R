# The sizes up to which each method is chosen and trusted, and those past which it is refused.
evidence_limits <- list(
  exact = c(trusted = 1e7, refused = 1e8), # allocations
  smc = c(trusted = 200, refused = 1e4), # tokens
  ais = c(trusted = 3000, refused = 1e5)
)

#' The evidence for a rank
#'
#' Compares ranks by their marginal likelihood, log p(X): the probability of the counts, with
#' everything else integrated out. Higher is better. It suits small tables. For choosing the rank of
#' larger ones, [select_rank()] is more reliable.
#'
#' | method | how | `"auto"` takes it up to | refused past |
#' |---|---|---|---|
#' | `"exact"` | sums over every allocation (see [log_joint()]) | 1e7 allocations | 1e8 |
#' | `"smc"` | sequential Monte Carlo | 200 tokens | 10,000 |
#' | `"ais"` | annealed importance sampling | 3,000 tokens | 100,000 |
#' | `"elbo"` | the best bound of up to 200 `"vb"` fits | any size | |
#'
#' Between their two limits the samplers warn, because they can come out too low by hundreds of log
#' units, with a small standard error. `"elbo"` is only a lower bound, which is looser at higher
#' ranks. It alone accepts fractional counts and `NA`, and it alone can use a GPU.
#'
#' @inheritParams bnmf
#' @inheritParams common-arguments
#' @param rank One or more ranks.
#' @param method See the table. `"auto"` chooses for each rank.
#' @param effort Multiplies the number of independent runs, from 0.1 to 1,000.
#' @return A data frame with a row for each `rank`: the `value`, its standard error `se` over the
#'   runs (zero if exact, `NA` for a bound), and the `method`.
#' @references
#' Cemgil, Kurutmaz, Yildirim, Barsbey and Simsekli (2019). Bayesian allocation model.
#' \doi{10.48550/arXiv.1903.04478}
#'
#' Neal (2001). Annealed importance sampling. Statistics and Computing 11.
#' @examples
#' x <- rbind(c(4, 3, 0), c(0, 0, 3), c(0, 0, 3))
#' log_evidence(x, rank = 1:3)
#' @export
log_evidence <- function(x, rank, prior = bnmf_prior(),
                         method = c("auto", "exact", "smc", "ais", "elbo"), ..., effort = 1,
                         samples_in = c("columns", "rows"), seed = NULL, device = "auto",
                         threads = NULL) {
  check_dots_empty(...)
  rank <- check_ranks(rank, "rank")
  method <- check_choice(method)
  effort <- check_number(effort, 0.1, 1000)
  device <- check_device(device)
  threads <- resolve_threads(threads)
  remedy <- if (!method %in% c("auto", "elbo")) 'Use {.code method = "elbo"}.'
  data <- prepare_counts(
    x, samples_in, threads, remedy %||% "warn", unobserved = remedy %||% "allow"
  )

  seed <- resolve_seed(seed)
  models <- lapply(rank, function(k) with_rank(list(prior = prior), k, data))
  methods <- vapply(rank, function(k) evidence_method(method, data, k), "")
  if (method %in% c("smc", "ais") && data$tokens > evidence_limits[[method]][["trusted"]]) {
    warn(
      "evidence", "{.val {method}} cannot be trusted past {evidence_limits[[method]][['trusted']]}",
      "tokens: it may be far too low, whatever its standard error. {.fn select_rank} has no limit."
    )
  }
  if (startsWith(device, "cuda") && any(methods != "elbo")) {
    inform("Only {.val elbo} can use a GPU; the other methods run on the CPU.")
  }
  values <- vapply(seq_along(rank), function(at) {
    estimate_evidence(data, models[[at]], methods[at], seed, effort, new_way(device, threads))
  }, numeric(2))
  data.frame(rank = rank, value = values[1, ], se = values[2, ], method = methods)
}

evidence_method <- function(method, data, rank) {
  if (method == "elbo" || data$first_fraction > 0 || !is.null(data$missing)) {
    if (data$tokens > 0 || !is.null(data$missing)) require_tokens(data)
    return(if (data$tokens > 0) "elbo" else "exact")
  }
  digits <- sum(lchoose(data$x@x + rank - 1, rank - 1)) / log(10)
  sizes <- c(exact = 10^digits, smc = data$tokens, ais = data$tokens)
  suitable <- c(names(sizes)[sizes <= vapply(evidence_limits, `[[`, 0, "trusted")], "elbo")[1]
  if (method == "auto") return(suitable)
  if (sizes[[method]] > evidence_limits[[method]][["refused"]]) {
    abort(
      "size", "{.val {method}} would not end: at rank {rank} there are",
      if (method == "exact") "about 10^{big_number(round(digits))} allocations.",
      if (method != "exact") "{big_number(data$tokens)} tokens.",
      "Use {.code method = {describe(suitable)}}."
    )
  }
  method
}

# The value and its standard error.
estimate_evidence <- function(data, model, method, seed, effort, way) {
  args <- list(data = data, model = model, method = method, seed = seed, threads = way$threads)
  if (method == "exact") return(c(native("exact_evidence", args, "Allocations")$value, 0))
  if (method == "elbo") return(c(best_bound(data, model, seed, effort, way), NA))

  # The length is particles or steps. Small problems get more runs, within a fixed amount of work.
  args$length <- if (method == "smc") 2000 else min(max(1000, 2 * data$tokens), 1e4)
  cells <- if (method == "smc") data$tokens else length(data$x@x) + 4 * sum(dim(data$x))
  args$runs <- max(ceiling(effort * min(max(1e8 / (args$length * cells * model$rank), 16), 400)), 2)
  values <- native("sampled_evidence", args, "Runs", args$runs)$values
  weights <- exp(values - max(values))
  c(max(values) + log(mean(weights)), stats::sd(weights) / mean(weights) / sqrt(args$runs))
}

# Small problems take many random starts to find the best bound. Large ones do best from a
# `collapsed` start.
best_bound <- function(data, model, seed, effort, way) {
  work <- as.double(length(data$x@x)) * model$rank
  small <- work <= 2000
  control <- resolve_control(bnmf_control(tol = if (small) 1e-6 else 1e-4))
  runs <- ceiling(effort * min(1e6 / work, 200))
  fits <- lapply(list(c(runs, 0), c(ceiling(runs / 10), 100))[c(runs > 1, TRUE)], function(kind) {
    plan <- c(new_plan("vb", control, data, seed, kind[1]), warm_up = kind[2])
    point_margins(data, model, plan, way)
  })
  best <- fits[[which.max(vapply(fits, function(fit) max(fit$scores), 0))]]
  if (small && is.null(data$missing)) refined_bound(best, data, model) else max(best$scores)
}

# Sweeps in float leave the bound a few digits short, so a small problem takes its last in double.
refined_bound <- function(margins, data, model) {
  cells <- Matrix::mat2triplet(data$x)
  alpha <- rep_len(model$prior$w, nrow(data$x))
  add_up <- function(shares, index, size) {
    sums <- matrix(0, model$rank, size)
    sums[, sort(unique(index))] <- t(rowsum(shares, index))
    sums
  }
  n <- t(margins$features)
  m <- margins$samples
  bound <- -Inf
  for (sweep in seq_len(2000)) {
    log_w <- digamma(n[, cells$i, drop = FALSE] + by_column(alpha[cells$i], model$rank)) -
      digamma(sum(alpha) + rowSums(n))
    log_p <- t(log_w + digamma(model$prior$h + m[, cells$j, drop = FALSE]))
    log_p <- log_p - log_p[cbind(seq_along(cells$x), max.col(log_p, "first"))]
    log_p <- log_p - log(rowSums(exp(log_p)))
    shares <- cells$x * exp(log_p)
    n <- add_up(shares, cells$i, ncol(n))
    m <- add_up(shares, cells$j, ncol(m))
    last <- bound
    bound <- margin_terms(n, m, model$prior) - sum(shares * log_p) - data$log_factorials
    if (bound - last < 1e-13 * abs(bound)) break
  }
  bound
}
