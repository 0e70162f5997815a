#' Components that recur
#'
#' Real components come back from fit to fit, and artefacts do not. This makes many fits, each from
#' its own start and with a fresh subsample of the largest samples' counts, and keeps the components
#' that at least half of them find. Use it to discover mutational signatures, or programmes of genes
#' or topics that do not depend on the seed.
#'
#' A fit with more components than the counts need splits real ones in two. So within each run, two
#' components are merged if no sample tells them apart by three standard errors; up to a third can
#' go in this way. The components of all runs are then clustered by their likeness, and each result
#' is the mean of a cluster. Last, the samples' shares of those are fitted with all their counts.
#'
#' Clustering is by average linkage, down to a cosine of 0.9. It compares how each component differs
#' from the mean component, in square roots.
#'
#' @section What is chosen from the counts:
#' A first fit shows how noisy and how sparse the counts are.
#' * `cap`. A few very deep samples would get components for their own noise, so each run sees a
#'   random part of their counts. If a count's variance is `mean + mean^2 / r`, it tells little more
#'   once it exceeds `r`. The cap is `r`, or 200 if that is less, times the number of features that
#'   a usual sample is spread over (one over the sum of their squared shares), and at least 1,000.
#' * The prior's `w` is the value that best explains that fit's components. Its `h` is one over the
#'   rank and at most 0.05, which keeps spare components from splitting the real ones.
#' * Without a `rank`, each run has 1.5 times as many free components (those not `known`) as
#'   [select_rank()] chooses. Far more than that brings false components, which can recur too.
#'
#' @section Limits:
#' * Processes that nearly every sample has, in like shares, cannot be told apart. In real breast
#'   genomes, the flat SBS3 and SBS5 and the ever-present SBS1 come back only as mixtures, and
#'   pooling several kinds of cancer loses the flat ones. Extract from one kind at a time, and give
#'   as `known` the signatures that are sure to be there.
#' * Every run sees the same noise in the samples that are below the cap. With few samples and too
#'   high a `rank`, that noise recurs too: a high `support` is no proof that a component is real.
#' * For mutational signatures keep the Poisson family: to the negative binomial, a signature with
#'   one peak looks like a noisy feature. For noisy cells or texts, `"negbin"` is the safer.
#'
#' @inheritParams bnmf
#' @inheritParams common-arguments
#' @param x Whole counts, with features in rows and samples in columns: a matrix, or anything that
#'   [as_counts()] takes. `NA` is allowed.
#' @param rank The number of components in each run, counting the known ones. The result usually has
#'   fewer. `runs` times the free components may be 10,000 at most.
#' @param runs How many fits to make, at least 2.
#' @param family `"poisson"` or `"negbin"`, as in [bnmf()]; see "Limits".
#' @param prior From [bnmf_prior()], with one value of `h` and no keywords; or `NULL` to choose it.
#' @param cap The most counts that a sample brings to a run, on average. `Inf` keeps them all, and
#'   `NULL` chooses it.
#' @param cluster From [parallel::makeCluster()]; its workers divide the runs.
#' @return A `bnmf_fit`, as from [bnmf()]. It also has each component's `support`, the share of the
#'   runs that found it, which is 1 for a known one; and `consensus`, a list of the `runs`, their
#'   `rank` and the `cap`.
#' @seealso [match_components()] names the components, and [attribute_counts()] says which samples
#'   have them.
#' @examples
#' truth <- simulate_counts(60, 100, rank = 4, seed = 1)
#' found <- bnmf_consensus(truth$counts, rank = 6, seed = 1)
#' found$support
#' match_components(found, truth$w)
#' @export
bnmf_consensus <- function(x, rank, ..., runs = 20, known = NULL, family = c("poisson", "negbin"),
                           batch = NULL, prior = NULL, cap = NULL,
                           samples_in = c("columns", "rows"), seed = NULL, device = "auto",
                           threads = NULL, cluster = NULL, control = bnmf_control()) {
  check_dots_empty(...)
  rank <- if (!missing(rank)) check_rank(rank)
  runs <- as.integer(check_whole(runs, 2, most_columns))
  family <- check_choice(family)
  if (!is.null(cap) && !identical(cap, Inf)) cap <- check_number(cap, 10, max_tokens)
  if (!is.null(prior)) check_run_prior(check_prior(prior))
  control <- resolve_control(control, tol = NULL)
  way <- new_way(device, threads, cluster, control)
  data <- prepare_counts(x, samples_in, way$threads, "Round them first.", unobserved = "allow")
  require_tokens(data)
  labels <- resolve_batch(batch, x, data)
  model <- new_model(prior %||% bnmf_prior(w = 0.1, h = most_h), known, family, labels, data)
  data <- with_batches(data, model)
  seed <- resolve_seed(seed)
  if (!is.null(rank)) check_run_rank(rank, model, runs)

  settled <- settle_runs(data, model, list(rank = rank, cap = cap, prior = prior), seed, way)
  check_run_rank(settled$rank, model, runs)
  model$prior <- settled$prior
  thinned <- cap_samples(data, settled$cap, seed, way$threads)
  plan <- new_plan("collapsed", control, thinned, seed)
  plan$keep <- kept_shares(data, settled$cap)
  made <- make_thinned_fits(data, with_rank(model, settled$rank, thinned), plan, way, runs)
  # The runs of the negative binomial are on the scale of tables, which vary as Poisson counts do.
  shape <- if (is_negbin(model)) Inf else settled$shape
  held <- count_known(model$known)
  merged <- lapply(made$runs, merge_splits, held, pick_cells(thinned, 2.5e5), shape)
  found <- recurring_components(merged, held)

  fit <- place_consensus(found, data, model, new_plan("collapsed", control, data, seed), way)
  fit$device <- made$device
  fit$consensus <- list(runs = runs, rank = settled$rank, cap = settled$cap)
  fit$selection <- settled$selection
  fit$taxa <- feature_taxa(x)[rownames(fit$w)]
  fit
}

most_columns <- 10000

check_run_prior <- function(prior) {
  check_rank_may_vary(prior)
  if (!is.null(prior[["keywords"]])) {
    abort("prior", "Components with {.arg keywords} would always recur. Fit them with {.fn bnmf}.")
  }
}

check_run_rank <- function(rank, model, runs) {
  free <- rank - count_known(model$known)
  if (free < 1) {
    abort("argument", "{.arg rank} counts the known components too, and must leave one free.")
  }
  if (runs * free > most_columns) {
    abort(
      "size", "{runs} runs with {free} free components are too many to compare; the limit is",
      "{big_number(most_columns)} in all. Lower {.arg runs} or {.arg rank}."
    )
  }
}

make_thinned_fits <- function(data, model, plan, way, runs) {
  reserve_memory(model$rank * runs * (40 * nrow(data$x) + model$rank * (24 * runs + 1024)))
  seconds <- sweep_seconds(data$x, model$rank, 150 * runs, way$threads, runs)
  with_workers(data, way, runs, seconds, function(workers) {
    make_runs(workers, "thinned_fits", model, plan, runs)
  })
}

# A fit of all the counts with the components held, which then says that only the known ones were.
place_consensus <- function(found, data, model, plan, way) {
  known <- count_known(model$known)
  given <- colnames(model$known)
  model$known <- cbind(model$known, found$w)
  colnames(model$known) <- seq_len(ncol(model$known))
  fit <- fit_point(data, with_rank(model, ncol(model$known), data), plan, way, no_journal())

  ordered <- component_order(fit$tokens, known)
  names <- make.unique(c(given, component_names(ncol(found$w))))
  fit$w <- structure(fit$w[, ordered, drop = FALSE], dimnames = list(rownames(fit$w), names))
  fit$h <- structure(fit$h[ordered, , drop = FALSE], dimnames = list(names, colnames(fit$h)))
  fit$tokens <- stats::setNames(fit$tokens[ordered], names)
  fit$support <- stats::setNames(c(rep(1, known), found$support)[ordered], names)
  fit$known <- known
  fit
}
