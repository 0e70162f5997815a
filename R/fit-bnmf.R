#' Factorise a matrix of counts
#'
#' Models each count as Poisson or negative binomial, with mean `(w %*% h)[i, j] * size[j]`. A sweep
#' visits the non-zeros only, so time grows with their number times the rank.
#'
#' A *token* is one unit of a count: one read, one word, one mutation or one individual. A fit
#' shares the tokens of each cell among the components, and a *sweep* does that once for every cell.
#'
#' @section Methods:
#' * `"collapsed"` is zero-order collapsed variational Bayes. It predicts held-out counts best.
#' * `"vb"` is mean-field variational Bayes. Its objective is a lower bound on the log evidence.
#' * `"em"` is maximum likelihood, which is NMF under the Kullback-Leibler divergence. Its objective
#'   is the Poisson log-likelihood. The prior affects only its start.
#' * `"gibbs"` samples the posterior, for [credible_intervals()] and [presence()]. It needs whole
#'   counts, and a prior `w` that sums to at least 0.05. Every chain starts from the same
#'   `"collapsed"` fit, so the draws describe the uncertainty about that solution; `restarts` shows
#'   whether there are others. It warns if the chains disagree, and if the counts vary more than the
#'   family allows, which makes intervals too narrow. Its draws can take 500 MB: see
#'   [bnmf_control()].
#'
#' @section Counts that vary more than Poisson:
#' Most real counts do: words repeat within a text, and genes are transcribed in bursts. A Poisson
#' fit then spends components on the noise of the commonest features, and its intervals are too
#' narrow. Every fit measures this, and `print()` says when to try `family = "negbin"`. Under that
#' family a count of feature `i` has the variance `(1 + phi[i]) * mean`, and `phi` is learned. That
#' is linear in the mean, so `phi` is not the dispersion of edgeR or DESeq2. `w`, `h` and `size`
#' mean what they do under Poisson. The priors apply to the clumps that tokens come in, not to
#' single tokens. `"collapsed"` and `"gibbs"` have this family. The sampler is exact, but for a
#' normal approximation to the number of clumps in a count above a million.
#'
#' @section Batches:
#' With `batch`, each batch multiplies each feature by a factor of its own, in all components alike,
#' and each component is scaled to sum to one again. `w` leaves the factors out, so `h` can be
#' compared across batches. A type of sample that only one batch has still gets its own component.
#' `"collapsed"` learns the factors. `"gibbs"` holds them at those of the fit that it starts from,
#' so its intervals leave out their uncertainty.
#'
#' **A batch that is confounded with the treatment takes the treatment's effect away.** If all
#' treated samples are in one batch, no method can tell the two apart. A response that differs
#' between cell types is another matter: it is real signal, one factor for each gene cannot remove
#' it, and it will still separate the batches within a type. At most 65,535 batches are allowed, and
#' each takes up to 64 bytes for every feature.
#'
#' @section Missing cells:
#' A cell that is `NA` was not observed. It is not taken for a zero, and [fitted()] predicts it.
#' Each such cell costs about as much as a few non-zeros.
#'
#' @section What cannot be combined:
#' The options of the model go with each other, and with shards, a cluster and a checkpoint, which
#' change only the rounding. These are refused, before any work:
#' * `"vb"` or `"em"`, with `family = "negbin"`, with `batch` or with a prior that has `keywords`;
#' * shards, with missing cells or with `start = "spectral"`;
#' * counts that are not whole, under `"gibbs"` or where the rank is to be chosen.
#'
#' @inheritParams common-arguments
#' @param x Counts, with features in rows and samples in columns: a matrix, anything that
#'   [as_counts()] takes, or shards from [count_shards()].
#' @param rank The number of components, from 1 to 1,024, counting the known ones. Without it,
#'   `start`, the prior's keywords or `known` gives the rank, or else [select_rank()] chooses it.
#' @param method See below.
#' @param prior From [bnmf_prior()].
#' @param known Components to hold fixed, such as a catalogue of signatures: features by components,
#'   in any form that [attribute_counts()] takes. Its columns are scaled to sum to one. Features are
#'   matched by name, or by position if either side has no names.
#' @param start How the fit begins.
#'   * `NULL` fits a few of the samples with half as many components again, merges the extra ones
#'     away, and then brings in the other samples. With `batch` there are no extra components. It
#'     gives `"vb"` and `"em"` a short `"collapsed"` fit too.
#'   * `"random"` is simpler, but often leaves one component split and two others fused.
#'   * `"spectral"` starts from the singular vectors of [count_spectrum()].
#'   * A fit of the same samples and rank is continued, with its prior, family, batches and known
#'     components unless the call gives others. A `rate` that was the default is worked out again.
#' @param restarts How many runs to make. The one with the highest log-likelihood is kept; under
#'   `"vb"`, the one with the highest bound. [summary()][summary.bnmf_fit] then says how stable each
#'   component is. After a fit or `"spectral"` as the `start`, the later runs start at random.
#' @param family `"poisson"` or `"negbin"`; see below.
#' @param batch A label for each sample, matched by name where both sides have names; or the name of
#'   a column of the samples' metadata in `x`. Several variables, as a list, a data frame or several
#'   names, mean their combinations.
#' @param cluster From [parallel::makeCluster()]; its workers need bnmf, and access to any shards.
#'   They divide the restarts or chains of a matrix in memory, and otherwise the samples. `threads`
#'   and `device` then apply to each worker.
#' @param control From [bnmf_control()].
#' @return A `bnmf_fit`: a list that does not hold `x`. Components are ordered by weight, after the
#'   known ones and those with keywords.
#'
#'   * `w`: features by components. Columns sum to one.
#'   * `h`: components by samples. Columns sum to one.
#'   * `size`: each sample's expected total.
#'   * `tokens`, `totals`: the counts that fell to each component, and to each sample, with
#'     those expected in missing cells. `cells` is the number observed.
#'   * `trace`: a data frame with a row per sweep: the share of tokens that `moved`, the `objective`
#'     (of `"vb"` and `"em"`), and whether it was `discarded` because momentum overshot.
#'   * `converged`, `log_lik`, and `scores`, by which the runs were compared.
#'   * `dispersion`: the `ratio` of the squared residuals to what the family expects, and its
#'     `p_value`, from a subsample of the cells. Too low a rank raises it too.
#'   * `phi`, for each feature, under `"negbin"`. With batches, each sample's `batch`, and the
#'     `batch_effects`: features by batches.
#'   * `repeated`: any feature names that `x` repeated, under the unique ones that they were given.
#'   * `default_rate`: whether the prior's `rate` came from the counts.
#'   * `method`, `family`, `prior`, `known` (how many), `device`, `threads`, `seed` and
#'     `format_version`.
#'   * `stability` after restarts, and `selection` if the rank was chosen.
#'   * Under `"gibbs"`: `draws` and `diagnostics`; see [credible_intervals()].
#'
#'   `w`, `h` and `size` are posterior means, except under `"em"`.
#' @references
#' Cemgil, Kurutmaz, Yildirim, Barsbey and Simsekli (2019). Bayesian allocation model.
#' \doi{10.48550/arXiv.1903.04478}
#'
#' Asuncion, Welling, Smyth and Teh (2009). On smoothing and inference for topic models. UAI.
#'
#' Lee and Seung (2001). Algorithms for non-negative matrix factorization. NIPS.
#' @seealso [summary()][summary.bnmf_fit], [plot()][plot.bnmf_fit], [top_features()],
#'   [component_markers()], [component_effects()], [predict()][predict.bnmf_fit], [log_score()]
#' @examples
#' fit <- bnmf(austen$counts, rank = 6, seed = 1)
#' fit
#' top_features(fit, n = 3)
#'
#' # Themes that the novels share, in words that come in bursts
#' summary(bnmf(austen$counts, rank = 4, family = "negbin", batch = austen$label, seed = 1))
#' @export
bnmf <- function(x, rank, method = c("collapsed", "vb", "em", "gibbs"), prior = bnmf_prior(),
                 known = NULL, start = NULL, restarts = 1, ..., family = c("poisson", "negbin"),
                 batch = NULL, samples_in = c("columns", "rows"), seed = NULL, device = "auto",
                 threads = NULL, cluster = NULL, control = bnmf_control()) {
  check_dots_empty(...)
  given <- if (!missing(rank)) check_rank(rank)
  method <- check_choice(method)
  restarts <- check_restarts(restarts)
  control <- resolve_control(control, tol = NULL, checkpoints = TRUE)
  way <- new_way(device, threads, cluster, control)
  start <- check_start(start)
  check_early(prior, seed)
  source <- if (missing(batch) && is.list(start)) start[["batch_source"]] else batch_source(batch, x)
  if (is.list(start)) {
    known <- known %||% continued_known(start)
    if (missing(family)) family <- start$family
    if (missing(batch)) batch <- unname(start[["batch"]])
  }
  family <- check_choice(family)
  inherits_prior <- missing(prior) && is.list(start)
  check_method_has(method, family, batch, if (inherits_prior) start$prior else prior)
  selecting <- is.null(given %||% known %||% prior[["keywords"]]) && !is.list(start)
  data <- prepare_large(x, samples_in, way$threads, fractions_remedy(method, selecting))
  require_tokens(data)
  if (is.list(start)) check_continues(start, given, data$x)

  resumed <- read_checkpoint(way$checkpoint)
  if (inherits_prior) prior <- resumed$defaults$prior %||% continued_prior(start, data$x)
  labels <- resumed_batches(resolve_batch(batch, x, data), resumed)
  model <- new_model(prior, known, family, labels, data)
  model <- with_keywords(model, data)
  data <- with_batches(data, model)
  plan <- new_plan(method, control, data, seed %||% resumed$fingerprint$seed, restarts)
  rank <- given %||% implied_rank(start, model)
  check_call(data, model, rank, plan, start, way, resumed)
  selection <- resumed[["selection"]]
  if (is.null(rank) && is.null(resumed)) selection <- choose_rank(data, model, plan$seed, way)
  rank <- rank %||% selection$best %||% check_rank(resumed$fingerprint$rank)
  model <- with_rank(model, rank, data)
  journal <- open_journal(way, resumed, fingerprint(data, model, plan, start), selection)
  plan <- allow_for_unexplained(plan, data, model)
  staged <- resumed$defaults$staged %||% is.null(start)
  plan <- c(plan, plan_start(start, data, model, plan, way, staged))
  fit <- (if (method == "gibbs") fit_gibbs else fit_point)(data, model, plan, way, journal)
  fit$selection <- selection
  fit$taxa <- feature_taxa(x)[rownames(fit$w)]
  fit$batch_source <- source
  fit
}

implied_rank <- function(start, model) {
  if (is.list(start)) ncol(start$w) else keyword_rank(model) %||% ncol(model$known)
}

fractions_remedy <- function(method, selecting) {
  if (method == "gibbs") return('Round them, or use {.code method = "collapsed"}.')
  if (selecting) "Round them, or give a {.arg rank} so that none has to be chosen." else "warn"
}
