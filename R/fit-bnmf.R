#' Factorise a matrix of counts
#'
#' Finds a few components behind a matrix of counts, and how much of each every sample has. With
#' nothing but the counts, it also chooses how many components there are, how noisy the counts are,
#' and the priors. `print()` shows each choice with its reason, and whatever you give is kept.
#'
#' @section Terms:
#' * *Features* are what is counted, such as genes, words or species, in *samples* such as cells,
#'   texts or plots. A *component* is a programme of genes, a topic or a community, and the *rank*
#'   is the number of components.
#' * A *token* is one unit of a count: one read, word or individual. A *deep* sample has many.
#' * A fit shares each count among the components, and a *sweep* does that once for every count that
#'   is not zero. So time grows with the number of these *non-zeros* times the rank.
#' * A *point fit* gives estimates without intervals, as every method but `"gibbs"` does.
#' * *Shards* are counts kept on disk: see [count_shards()].
#'
#' @section The model:
#' Each of the \eqn{K} components is a distribution over the features, and each sample is a mixture
#' of them. The count of feature \eqn{i} in sample \eqn{j} has the mean
#' \deqn{\mu_{ij} = L_j \sum_k W_{ik} H_{kj}}{mu[i, j] = L[j] * sum over k of W[i, k] H[k, j]}
#' where \eqn{W}, \eqn{H} and \eqn{L} are the fit's `w`, `h` and `size`. Their priors follow, in
#' which `w` and `h` are the arguments of [bnmf_prior()]:
#' \deqn{W_{\cdot k} \sim \mathrm{Dirichlet}(w), \quad H_{\cdot j} \sim \mathrm{Dirichlet}(h), \quad
#'   L_j \sim \mathrm{Gamma}(shape, rate)}{
#'   W[, k] ~ Dirichlet(w),   H[, j] ~ Dirichlet(h),   L[j] ~ Gamma(shape, rate)}
#'
#' * **Family.** Under `"poisson"` the count is Poisson. Under `"negbin"` it is negative binomial,
#'   with the variance \eqn{(1 + \phi_i) \mu_{ij}}{(1 + phi[i]) mu[i, j]}: tokens then come in
#'   clumps, as when a text repeats a word, and the priors above apply to the clumps. A point fit
#'   takes \eqn{\phi_i}{phi[i]} from a *trend*: a curve against the features' totals. Under
#'   `"gibbs"`, \eqn{\log \log(1 + \phi_i)}{log(log(1 + phi[i]))} has a normal prior about that
#'   trend, with a standard deviation of one.
#' * **Batches.** In a sample of batch \eqn{b}, \eqn{W_{ik}}{W[i, k]} becomes
#'   \eqn{W_{ik} G_{ib} / \sum_f W_{fk} G_{fb}}{W[i, k] G[i, b] / sum(W[, k] * G[, b])}. Each factor
#'   \eqn{G_{ib}}{G[i, b]} has a Gamma(5, 5) prior, so it stays near one until the batch has several
#'   counts of the feature.
#' * **Neighbours.** The prior of a sample's proportions gains `strength` times the mean proportions
#'   of its neighbours.
#' * **Keywords** add to the prior `w` of their component: see [bnmf_prior()].
#'
#' @section What is chosen:
#' * **The rank** is the number of patterns that stand above the noise, and does not depend on the
#'   seed: see [select_rank()]. It errs low where there are few samples or tokens.
#' * **The family** is `"negbin"` if the counts vary more than 2.5 times as much as Poisson counts
#'   would about a trial fit, or 1.2 times under `"gibbs"`; or if a few counts are huge, or a few
#'   samples very deep. `"vb"` and `"em"` are always Poisson. So is a point fit with only known
#'   components, if it errs in the same way in every sample, since that is not noise.
#' * **The priors** `w`, `h` and `strength` are those that best predict a held-out tenth of the
#'   tokens. Above a million tokens `w` and `h` are 0.1 and 0.25, if the counts outweigh those
#'   tenfold.
#'
#' Fractions, as in estimated counts, are rounded at random for these choices, and fitted as they
#' are. If some components end as copies of others, a chosen rank falls to match. A given rank
#' stays, and a message says how many components the counts support.
#'
#' @section Methods:
#' * `"collapsed"`, the default, predicts held-out counts best. It is zero-order collapsed
#'   variational Bayes.
#' * `"vb"` is mean-field variational Bayes. Its objective is a lower bound on the log evidence.
#' * `"em"` is maximum likelihood, which is non-negative matrix factorisation (NMF) under the
#'   Kullback-Leibler divergence. Its objective is the Poisson log-likelihood. The prior affects
#'   only its start.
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
#' narrow. Under `"negbin"`, `w`, `h` and `size` mean what they do under Poisson. Its variance is
#' linear in the mean, so `phi` is not the dispersion of edgeR or DESeq2. In a point fit no sample
#' weighs more than four of median depth, so that a few deep ones cannot dominate. `"gibbs"` takes
#' all counts at full weight, and is exact but for a normal approximation in counts above a million.
#'
#' @section Neighbours:
#' Spots in a tissue, plots in a forest and days in a series often have few counts, and resemble
#' those around them. With `neighbours`, each sample borrows `strength` tokens' worth of its
#' neighbours' proportions. A sample with many counts hardly moves, so sharp boundaries survive. The
#' strength is zero where borrowing does not help to predict, as among single cells of mixed types;
#' `neighbourhood` then still shows the regions.
#'
#' @section Going on from a fit:
#' With `start = fit`, the components keep their names and their order. `x` may have more features,
#' and other samples if both have names: new samples get their proportions, new features begin at
#' the prior, and then everything is fitted together. A higher `rank` adds components after the old
#' ones, for what those cannot explain. The fit's prior, family, batches, neighbours and known
#' components hold unless the call gives others, as it must for the neighbours of other samples. A
#' family that was chosen is chosen again for another method, and a `rate` that was the default is
#' worked out again.
#'
#' @section Batches:
#' Give `batch` to keep differences between runs, sites or sources out of the components. Each batch
#' multiplies each feature by a number of its own, its *factor*, in all components alike, and each
#' component is scaled to sum to one again. `w` leaves the factors out, so `h` can be compared
#' across batches. A type of sample that only one batch has still gets its own component. Under
#' `"negbin"`, any feature may then be noisier than the trend. That mixes the batches better, but
#' can blur a type that one gene marks. `"collapsed"` learns the factors. `"gibbs"` holds them at
#' those of the fit that it starts from, so its intervals leave out their uncertainty.
#'
#' **A batch that is confounded with the treatment takes the treatment's effect away.** If all
#' treated samples are in one batch, no method can tell the two apart. A response that differs
#' between cell types is another matter: it is real signal, one factor for each gene cannot remove
#' it, and it will still separate the batches within a type. At most 65,535 batches are allowed, and
#' each takes up to 64 bytes for every feature.
#'
#' @section Missing values:
#' An `NA`, or *missing cell* of the matrix, is a count that was not observed. It is not taken for a
#' zero, and [fitted()][fitted.bnmf_fit] predicts it. Each costs about as much time as a few
#' non-zeros.
#'
#' @section What cannot be combined:
#' The options of the model go with each other, and with shards, a cluster and a checkpoint, which
#' change only the rounding. These are refused, before any work:
#' * `"vb"` or `"em"`, with `family = "negbin"`, with `batch` or with a prior that has `keywords`;
#' * shards, with missing values or with `start = "spectral"`;
#' * counts that are not whole, under `"gibbs"`;
#' * `neighbours`, with any method but `"collapsed"`, or on a cluster with shards or a checkpoint.
#'
#' @inheritParams common-arguments
#' @param x Counts, with features in rows and samples in columns: a matrix, anything that
#'   [as_counts()] takes, or shards from [count_shards()].
#' @param rank The number of components, from 1 to 1,024, counting the known ones. Without it,
#'   `start`, the prior's keywords or `known` gives the rank, or else it is chosen.
#' @param method How to fit; see "Methods".
#' @param prior From [bnmf_prior()].
#' @param known Components to hold fixed, such as a catalogue of signatures: features by components,
#'   in any form that [attribute_counts()] takes. Its columns are scaled to sum to one. Features are
#'   matched by name, or by position if either side has no names.
#' @param start How the fit begins.
#'   * `NULL` fits a few of the samples with 1.5 times as many components, merges the extra ones
#'     away, and then brings in the other samples. With `batch` there are no extra components. It
#'     gives `"vb"` and `"em"` a short `"collapsed"` fit too.
#'   * `"random"` is simpler, but often leaves one component split and two others fused.
#'   * `"spectral"` starts from the singular vectors of [count_spectrum()].
#'   * A fit is continued; see "Going on from a fit".
#' @param restarts How many runs to make. The one with the highest log-likelihood is kept; under
#'   `"vb"`, the one with the highest bound. [summary()][summary.bnmf_fit] then says how stable each
#'   component is. After a fit or `"spectral"` as the `start`, the later runs start at random.
#'   `NULL` means one, or four if the rank is chosen and fewer than 500,000 counts are not zero. On
#'   such small counts, where anything is chosen, random starts also compete with the default one.
#' @param family The noise: `"poisson"`, `"negbin"` for counts that vary more than that, or `"auto"`
#'   to have it chosen.
#' @param neighbours A matrix of samples by samples, as from [neighbour_graph()], whose column `j`
#'   has the weights of sample `j`'s neighbours. Samples are matched by name where both sides have
#'   names.
#' @param batch A label for each sample, matched by name where both sides have names; or the name of
#'   a column of the samples' metadata in `x`. Several variables, as a list, a data frame or several
#'   names, mean their combinations.
#' @param cluster From [parallel::makeCluster()]; its workers need bnmf, and access to any shards.
#'   They divide the restarts or chains of a matrix in memory, and otherwise the samples. `threads`
#'   and `device` then apply to each worker.
#' @param control From [bnmf_control()].
#' @return A `bnmf_fit`: a list that does not hold `x`. Components are ordered by their tokens,
#'   after the known ones and those with keywords.
#'
#'   * `w`: features by components. Columns sum to one.
#'   * `h`: components by samples. Columns sum to one.
#'   * `size`: each sample's expected total.
#'   * `tokens`, `totals`: the counts that fell to each component, and to each sample, with
#'     those expected for missing values. `cells` is how many entries of `x` were not `NA`.
#'   * `trace`: a data frame with a row per sweep: the share of tokens that `moved` to another
#'     component, the `objective` (of `"vb"` and `"em"`), and whether the sweep was `discarded`
#'     because its step was too long.
#'   * `converged`, the log-likelihood `log_lik`, and the `scores` by which runs were compared.
#'   * `dispersion`: the `ratio` of the squared residuals to what the family expects, and its
#'     `p_value`, from some of the counts. Too low a rank raises it too.
#'   * `phi`, for each feature, under `"negbin"`. With batches, each sample's `batch`; the factors
#'     as `batch_effects`, features by batches; and any variables that named them, as
#'     `batch_source`.
#'   * `repeated`: any feature names that `x` repeated, under the unique ones that they were given.
#'   * `taxa`, for a phyloseq object: the lowest known taxon of each feature.
#'   * `own_phi`: what each feature's `phi` would be without the trend.
#'   * `weights`, for each sample, if deep ones weighed less.
#'   * With neighbours: their graph as `neighbours`, and `neighbourhood`, which is like `h` but has
#'     the neighbours' mean proportions. A sample that has none has its own.
#'   * `choices`: a data frame of `what` was chosen, its `value` as text, and the `reason`.
#'   * `supported`: how many components the counts support, if fewer than were asked for; and any
#'     `copies`, each with the name of its original.
#'   * `default_rate`: whether the prior's `rate` came from the counts.
#'   * `method`, `family`, `prior`, `known` (how many), `device`, `threads`, `seed` and
#'     `format_version`.
#'   * `stability` after restarts, and `selection`, as from [select_rank()], if the rank was chosen.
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
#' fit <- bnmf(austen$counts, seed = 1)
#' fit
#' top_features(fit, n = 3)
#'
#' # Themes that the novels share, in words that come in bursts
#' summary(bnmf(austen$counts, rank = 4, family = "negbin", batch = austen$label, seed = 1))
#' @export
bnmf <- function(x, rank, method = c("collapsed", "vb", "em", "gibbs"), prior = bnmf_prior(),
                 known = NULL, start = NULL, restarts = NULL, ...,
                 family = c("auto", "poisson", "negbin"), batch = NULL, neighbours = NULL,
                 samples_in = c("columns", "rows"), seed = NULL, device = "auto", threads = NULL,
                 cluster = NULL, control = bnmf_control()) {
  # Check
  check_dots_empty(...)
  method <- check_choice(method)
  asked <- list(
    rank = if (!missing(rank)) check_rank(rank), prior = check_prior(prior), known = known,
    method = method, family = check_choice(family), batch = batch, neighbours = neighbours
  )
  open <- c(
    prior = missing(prior), family = missing(family), batch = missing(batch),
    neighbours = missing(neighbours)
  )
  if (!is.null(restarts)) restarts <- check_restarts(restarts)
  if (!is.null(seed)) resolve_seed(seed)
  control <- resolve_control(control, tol = NULL, checkpoints = TRUE)
  way <- new_way(device, threads, cluster, control)
  start <- check_start(start)
  check_method_has(asked)

  # Read
  remedy <- if (method == "gibbs") 'Round them, or use {.code method = "collapsed"}.' else "warn"
  data <- prepare_large(x, samples_in, way$threads, remedy)
  require_tokens(data)
  resumed <- read_checkpoint(way$checkpoint)
  asked$batch_source <- batch_source(batch, x)
  if (is.list(start)) {
    start <- match_start(start, data$x)
    asked <- continued_call(asked, open, start, x, data, resumed)
    check_method_has(asked)
  }
  model <- asked_model(asked, x, data, resumed)
  data <- with_batches(data, model)
  data$neighbours <- resolve_neighbours(asked$neighbours, data, way)
  restarts <- restarts %||% resumed$fingerprint$restarts %||% default_restarts(data, model)
  plan <- new_plan(method, control, data, seed %||% resumed$fingerprint$seed, restarts)
  check_call(data, model, plan, start)

  # Choose
  data$large <- large_cells(data)
  chosen <- choose_model(data, model, plan, way, resumed)
  if (is.null(resumed)) report_choices(chosen$choices)

  # Fit, and report
  fit <- fit_chosen(data, chosen, plan, start, way, resumed)
  fit$batch_source <- asked$batch_source
  fit$taxa <- feature_taxa(x)[rownames(fit$w)]
  fit
}

# The model as far as the call settles it.
asked_model <- function(asked, x, data, resumed) {
  labels <- resumed_batches(resolve_batch(asked$batch, x, data), resumed)
  model <- with_keywords(new_model(asked$prior, asked$known, asked$family, labels, data), data)
  if (isTRUE(count_apart(model) > asked[["kept_apart"]])) {
    inform("Known components and keywords come first, so those of {.arg start} are renamed.")
  } else {
    model$kept <- asked[["kept"]]
  }
  model$rank <- asked[["rank"]] %||% keyword_rank(model) %||% ncol(model$known)
  model
}

# Seeds find different optima that score alike. A few runs show that, where they cost little.
default_restarts <- function(data, model) {
  if (is.null(model[["rank"]]) && is_small(data)) 4 else 1
}

is_small <- function(data) non_zeros(data$x) < 5e5

fit_chosen <- function(data, chosen, plan, start, way, resumed) {
  model <- chosen$model
  chosen$model <- NULL
  journal <- open_journal(way, resumed, fingerprint(data, model, plan, start), chosen)
  data <- with_weights(data, model, plan)
  plan <- allow_for_unexplained(plan, data, model)
  staged <- resumed$defaults$staged %||% is.null(start)
  plan$rivals <- staged && NROW(chosen[["choices"]]) > 0 && has_rivals(data, model, plan)
  solve <- if (plan$method == "gibbs") fit_gibbs else fit_point
  begun <- plan_start(start, data, model, plan, way, staged)
  fit <- solve(data, model, c(plan, begun), way, journal)

  # A rank that was not the user's may fall.
  while (!is.null(chosen[["selection"]]) && isTRUE(fit$converged)) {
    copied <- copied_components(fit, 0)
    if (all(is.na(copied))) break
    plan[c("start", "restarts", "rivals")] <- list(merged_copies(fit, copied, model), 1, FALSE)
    model$rank <- sum(is.na(copied))
    fit <- solve(data, model, plan, way, no_journal())
    chosen$choices[chosen$choices$what == "rank", -1] <- c(model$rank, "the others were copies")
    inform("Merged the components that were copies, which leaves {model$rank}.")
  }
  fit$choices <- chosen[["choices"]]
  fit$selection <- chosen[["selection"]]
  note_copies(fit, count_apart(model), if (is.null(fit[["selection"]])) chosen[["supported"]])
}
