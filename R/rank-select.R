#' Choose the rank
#'
#' How many components are behind the counts? By default this counts the patterns that stand above
#' the noise, which needs no fit and no seed. It can also fit several ranks to part of the counts,
#' and score each on the rest.
#'
#' @section Criteria:
#' `"spectrum"`, the default, scales the features and the samples until the noise is alike in all of
#' them, after taking out any batches. The eigenvalues of such noise have a known upper edge, and
#' each one beyond it is a component. Real texts trail off into the noise with no gap, so after the
#' first 20 only those count that are 1.3 times the edge. It looks at up to 20,000 samples, and at
#' the 800 or 1,600 features that are in most of them. So it misses a component that only rare
#' features mark, and it errs low with a few dozen tokens in a sample, or a dozen samples.
#'
#' `"completion"` is used instead with missing values, with fewer than 8 features or samples, and in
#' a call that gives `ranks`, `folds`, `prior`, `known` or `family` but no `criterion`. A family and
#' priors that are not given are then chosen as by [bnmf()].
#'
#' `"completion"` asks how well a fit predicts part of a new sample from the rest of it. It splits
#' the samples into folds and the features into five parts, and fits all folds but one. A sample of
#' that fold gets its proportions from four parts, and these predict its counts in the fifth, for
#' each part in turn. Every sample weighs the same, whatever its total. The choice is the smallest
#' rank within two standard errors of the highest score, where the error is that of the paired
#' differences; or within a fiftieth of what an average component gains. It uses at most 20,000
#' samples, and beyond 1,000 only as many as have 5 million non-zeros. On large data it scores only
#' as many folds as hold 500 samples. So a component of a handful of cells in a million is not seen.
#'
#' `"tokens"` splits each count at random among the folds, and chooses the highest [log_score()]. It
#' is right for Poisson counts only: where tokens come in clumps, each clump falls in every fold,
#' and more components always look better. It takes no `"negbin"`, `batch` or keywords.
#'
#' Without `ranks`, the search begins coarsely, goes higher while the top rank is clearly the best
#' (up to 256), and is then refined around the choice, to the nearest rank or a tenth of it.
#'
#' @inheritParams bnmf
#' @inheritParams common-arguments
#' @param x Counts, as for [bnmf()]. The criterion `"tokens"` needs whole ones.
#' @param ranks The ranks to try, counting the known components and those with keywords.
#' @param cluster From [parallel::makeCluster()]. Its workers divide the fits.
#' @param folds The number of folds for cross-validation, from 2 to 100.
#' @param criterion See below.
#' @param family,batch As for [bnmf()].
#' @return A `bnmf_rank`, which has a plot.
#'
#'   * `best`: the choice, which [bnmf()] takes. `highest` is the rank with the top score, or under
#'     the spectrum the last above the noise.
#'   * `smallest`: the smallest rank that is as good as that. Under completion this is `best`; under
#'     `"tokens"` it is within one standard error.
#'   * `scores`: a data frame of `rank`, `score` and its standard error `se`. Under the spectrum the
#'     score is the eigenvalue over the edge of the noise, and otherwise the mean log probability of
#'     a token. Under completion `se` is that of the difference from the top score, and `gain` is
#'     the score less that of the `baseline`: rank one, or the known components alone.
#'   * `criterion`, `device` and `seed`; and where they apply, the number of `folds`, and of the
#'     `features` and `samples` that were used.
#' @references Landa, Zhang and Kluger (2022). Biwhitening reveals the rank of a count matrix. SIAM
#'   Journal on Mathematics of Data Science 4.
#' @examples
#' select_rank(austen$counts)
#'
#' truth <- simulate_counts(50, 60, rank = 3, mean_size = 200, seed = 1)
#' select_rank(truth$counts, 1:6, seed = 1)
#' @export
select_rank <- function(x, ranks = NULL, folds = 5, prior = bnmf_prior(), known = NULL, ...,
                        criterion = c("spectrum", "completion", "tokens"),
                        family = c("auto", "poisson", "negbin"), batch = NULL,
                        samples_in = c("columns", "rows"), seed = NULL, device = "auto",
                        threads = NULL, cluster = NULL, control = bnmf_control()) {
  check_dots_empty(...)
  of_fits <- c(
    ranks = !is.null(ranks), folds = !missing(folds), prior = !missing(prior),
    family = !missing(family), known = !is.null(known)
  )
  wanted <- if (!missing(criterion)) check_choice(criterion)
  if (!is.null(ranks)) ranks <- sort(unique(check_ranks(ranks, "ranks")))
  folds <- check_whole(folds, 2, 100)
  family <- check_choice(family)
  check_criterion(wanted, of_fits)
  check_method_has(list(method = wanted %||% "completion", family = family, batch = batch))
  control <- resolve_control(control, tol = NULL)
  way <- new_way(device, threads, cluster, control)
  choose_device(way$device, 0) # A GPU that is asked for must be there, even if it is not needed.
  prior <- check_prior(prior)
  if (!is.null(seed)) resolve_seed(seed)
  remedy <- if (identical(wanted, "tokens")) "Round them first." else "warn"
  data <- prepare_large(x, samples_in, way$threads, remedy)
  require_tokens(data)
  if (identical(wanted, "spectrum") && !is.null(data$missing)) {
    abort("argument", 'With missing cells, use {.code criterion = "completion"}.')
  }
  model <- with_keywords(new_model(prior, known, family, resolve_batch(batch, x, data), data), data)
  model$prior$trend <- prior[["trend"]] %||% TRUE
  plan <- c(new_plan("collapsed", control, data, seed), folds = folds)
  criterion <- wanted %||% if (any(of_fits)) "completion" else "spectrum"
  selection <- choose_rank(with_batches(data, model), model, plan, way, criterion, ranks)
  if (still_rises(selection)) inform(rising_note(selection))
  selection
}

# `of_fits` says which of the arguments were given that only fits can use.
check_criterion <- function(criterion, of_fits) {
  if (identical(criterion, "spectrum") && any(of_fits)) {
    abort(
      "argument", "The spectrum needs no fit, so it cannot use {.arg {names(which(of_fits))}}.",
      'Use {.code criterion = "completion"}.'
    )
  }
}

# A `bnmf_rank`. Completion serves where the spectrum cannot.
choose_rank <- function(data, model, plan, way, criterion = "spectrum", ranks = NULL) {
  check_rank_may_vary(model$prior)
  with_rank(model, c(ranks, max(count_apart(model), 1))[1], data) # Refuses what would fail.
  size <- c(sum(data$feature_totals > 0), sum(data$sample_totals > 0))
  check_enough(data, size, criterion)
  found <- if (criterion == "spectrum" && is.null(data$missing)) {
    spectrum_criterion(data, way)
  }
  if (is.null(found)) {
    # In the place of the spectrum, the choice must not vary with the seed either.
    if (criterion == "spectrum") plan$seed <- 1
    criterion <- sub("spectrum", "completion", criterion)
    found <- compare_ranks(data, model, plan, way, ranks, criterion)
  }
  if (found$best == 1 && is.null(ranks) && (min(size) < 50 || data$tokens < 30 * size[2])) {
    inform("So few samples or tokens may hide components. If you expect more, give {.arg rank}.")
  }
  about <- list(criterion = criterion, seed = plan$seed, format_version = 3L)
  structure(c(found, about), class = "bnmf_rank")
}

# `size` has the features and the samples with counts. One of either has the rank one.
check_enough <- function(data, size, criterion) {
  by_fits <- criterion == "completion" || !is.null(data$missing) || min(size) > 1
  if (criterion != "tokens" && ((by_fits && min(size) < 4) || data$tokens < 50)) {
    abort(
      "counts", "{.arg x} has {size[1]} feature{?s} and {size[2]} sample{?s} with counts, which",
      "sum to {big_number(round(data$tokens))}: too few to show how many components there are.",
      "Give {.fn bnmf} a {.arg rank}, or compare ranks with {.fn log_evidence}."
    )
  }
}

# By fits, whose family and priors are chosen at a middling rank.
compare_ranks <- function(data, model, plan, way, ranks, criterion) {
  way$checkpoint <- NULL
  data$neighbours <- model$prior$strength <- NULL
  plan$method <- "collapsed"
  plan$folds <- plan[["folds"]] %||% 5
  if (criterion == "completion") plan$folds <- min(plan$folds, sum(data$sample_totals > 0))
  if (criterion == "tokens") model$family <- "poisson"
  usual <- count_apart(model) + min(max(min(dim(data$x)) %/% 4, 2), 8)
  model$rank <- if (is.null(ranks)) usual else ranks[ceiling(length(ranks) / 2)]
  model <- settle_noise(data, model, plan, way)$model
  # The last sweeps of a fit change no score by completion enough to show.
  if (criterion == "completion" && plan$default_tol) plan$control$tol <- 3 * plan$control$tol
  make <- if (criterion == "tokens") tokens_criterion else completion_criterion
  scorer <- make(data, model, plan, way)
  found <- NULL
  score <- function(ranks) {
    earlier <- found$device
    found <<- scorer$score(ranks)
    found$device <<- union(earlier, found$device)
    `rownames<-`(found$scores[order(found$scores$rank), ], NULL)
  }
  scores <- if (is.null(ranks)) {
    search_ranks(score, scorer$range(), scorer$steps, criterion)
  } else {
    score(ranks)
  }
  found[c("scores", "device")] <- list(scores, toString(found$device))
  c(pick_ranks(scores, criterion), found, folds = plan$folds)
}

# The merged results of a task that fits each rank on the first `folds` folds.
validate_ranks <- function(data, model, plan, way, task, ranks, folds) {
  models <- lapply(ranks, \(rank) with_rank(model, rank, data))
  plan[c("ranks", "betas")] <- list(ranks, vapply(models, \(own) own$prior$h, 0))
  runs <- folds * length(ranks)
  seconds <- sum(sweep_seconds(data$x, ranks, 150 * folds, way$threads, folds))
  # Even a lone run must not have its samples divided.
  with_workers(data, way, max(runs, 2), seconds, function(workers) {
    make_runs(workers, task, models[[1]], plan, runs)
  })
}

highest_rank <- function(data, model) min(count_apart(model) + min(dim(data$x), 256), 1024)

# Which ranks are as good as the top one. Differences below 1e-9 are rounding, as where every rank
# fits one feature alike.
is_good <- function(scores, criterion) {
  top <- which.max(scores$score)
  margin <- scores$se[top]
  if (identical(criterion, "completion")) {
    # On deep counts a spare component gains a trifle, reliably, by making up for the prior.
    trifle <- scores$gain[top] / max(scores$rank[top] - 1, 1) / 50
    margin <- pmax(2 * scores$se, trifle)
  }
  scores$score >= scores$score[top] - margin - 1e-9
}

pick_ranks <- function(scores, criterion) {
  highest <- scores$rank[scores$score >= max(scores$score) - 1e-9][1]
  smallest <- scores$rank[is_good(scores, criterion)][1]
  list(
    best = if (criterion == "completion") smallest else highest, smallest = smallest,
    highest = highest
  )
}

# `range` has the lowest rank, the top of the first `steps` ranks, and the limit.
search_ranks <- function(score, range, steps, criterion) {
  spaced <- exp(seq(0, log(range[2] - range[1] + 1), length.out = steps))
  ranks <- unique(round(range[1] - 1 + spaced))
  while (length(ranks) > 0) {
    scores <- score(ranks)
    ranks <- setdiff(next_ranks(scores, range[3], criterion), scores$rank)
  }
  scores
}

# A higher rank if the top one is best, and otherwise the midpoints beside the best.
next_ranks <- function(scores, limit, criterion) {
  picked <- pick_ranks(scores, criterion)
  best <- picked$best
  clear <- picked$smallest == best || best < 20
  if (best == max(scores$rank) && best < limit && clear) return(min(ceiling(1.5 * best), limit))
  neighbours <- scores$rank[abs(seq_along(scores$rank) - match(best, scores$rank)) == 1]
  (neighbours[abs(neighbours - best) > max(1, if (best > 24) best / 10)] + best) %/% 2
}
