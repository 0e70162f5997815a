# The priors that predict held-out tokens best. Fixed-point estimates would run to zero.

prior_range <- c(0.003, 4)
prior_step <- 2.5
least_gain <- 0.002 # nats a token
strengths <- c(10, 30, 100, 300, 1000)

# The usual values, or less where they would outweigh the counts.
first_priors <- function(data, model) {
  rank <- model$rank
  typical <- typical_total(data$sample_totals)
  usual <- usual_priors(rank, count_known(model$known))
  values <- pmin(usual, c(0.3 * data$tokens / nrow(data$x) / rank, typical / 4 / rank))
  signif(pmax(values, least_priors(data)), 2)
}

# Gibbs sampling needs a prior `w` that sums to 0.05.
least_priors <- function(data) c(w = max(prior_range[1], 0.06 / nrow(data$x)), h = prior_range[1])

# A choice for each of the `open` ones among "w", "h" and "strength".
choose_priors <- function(data, model, plan, way, open) {
  values <- c(first_priors(data, model), strength = 0)[open]
  reasons <- stats::setNames(rep("too few counts to hold some out", length(open)), open)
  light <- light_priors(data, model, values)
  reasons[light] <- "it hardly matters here"
  if (plan$method == "em") reasons[] <- "it affects only the start"
  # Neighbours gain so much where counts are few that fewer can show it.
  enough <- data$tokens >= ifelse(open == "strength", 300, 2000)
  searched <- if (plan$method != "em") setdiff(open[enough], light)
  found <- NULL
  if (length(searched) > 0) {
    found <- search_priors(data, model, plan, in_process(way), values, searched)
    values <- found$values
    reasons[searched] <- "predicts held-out counts best"
    reasons[setdiff(searched, found$searched)] <- "set by the counts in a component"
  }
  structure(Map(choice, values, reasons), supported = found$supported)
}

# Those that cannot matter, or that are below a tenth of what they weigh against in large counts.
light_priors <- function(data, model, values) {
  typical <- typical_total(data$sample_totals)
  weights <- c(w = nrow(data$x) / data$tokens, h = 1 / typical) * model$rank
  light <- data$tokens > 1e6 && all(values * weights[names(values)] < 0.1, na.rm = TRUE)
  idle <- c("w", "h", "strength")[model$rank == c(count_known(model$known), 1, 1)]
  intersect(names(values), c(idle, if (light) c("w", "h")))
}

# The best `values`, which of them were `searched`, and any lower rank that the counts `supported`.
search_priors <- function(data, model, plan, way, values, searched) {
  samples <- enough_samples(data, 2e6, 20 * model$rank)
  # `w` weighs against a component's tokens, so part of the samples cannot judge it. It is scaled to
  # weigh as much there as it will in the whole.
  part <- sum(data$sample_totals[samples]) / data$tokens
  if (length(samples) < sum(data$sample_totals > 0)) searched <- setdiff(searched, "w")
  if (length(searched) == 0) return(list(values = values))
  refit <- prior_trials(choice_counts(data, samples, way$threads), model, plan, way, part)
  climb <- function(from) climb_priors(from, refit, searched, least_priors(data))
  first <- refit(values, NULL)
  best <- climb(first)
  if ("strength" %in% searched) {
    # A large `h` and neighbours both smooth a sample, so the one must not be settled first.
    leaning <- first
    for (strength in strengths) {
      tried <- refit(replace(values, "strength", strength), leaning$states)
      if (tried$score < leaning$score + least_gain / 20) break
      leaning <- tried
    }
    if (leaning$values[["strength"]] > 0) leaning <- climb(leaning)
    # Even false neighbours smooth a sample, and so gain a little.
    if (leaning$score > best$score + least_gain / 2) best <- leaning
  }
  list(values = best$values, searched = searched, supported = best[["supported"]])
}

# Each prior in turn goes up or down while that gains. A step that turns components into copies is
# not taken; if it would have gained, the counts have `supported` fewer.
climb_priors <- function(best, refit, searched, least) {
  supported <- NULL
  improves <- function(name, step) {
    value <- signif(min(max(best$values[[name]] * step, least[[name]]), prior_range[2]), 2)
    if (value == best$values[[name]]) return(FALSE)
    tried <- refit(replace(best$values, name, value), best$states)
    if (tried$score < best$score + least_gain) return(FALSE)
    taken <- tried$distinct >= best$distinct
    if (taken) best <<- tried else supported <<- min(supported, tried$distinct)
    taken
  }
  moves <- function(name, step) {
    steps <- 0
    while (improves(name, step)) steps <- steps + 1
    steps > 0
  }
  # A round that changes nothing would be repeated exactly.
  for (round in 1:2) {
    either_way <- function(name) moves(name, prior_step) || moves(name, 1 / prior_step)
    if (!any(vapply(intersect(c("h", "w"), searched), either_way, NA))) break
  }
  c(best, list(supported = supported))
}

# A function that fits nine tenths of the tokens with some prior `values`, going on from earlier
# `states`, and scores the rest. Few counts are split several times.
prior_trials <- function(data, model, plan, way, part) {
  plan$method <- if (plan$method == "vb") "vb" else "collapsed"
  plan$warm_up <- if (plan$method == "vb") plan$control$start_sweeps else 0
  splits <- lapply(seq_len(min(ceiling(3e4 / data$tokens), 5)), function(seed) {
    args <- list(x = data$x, probability = 0.1, seed = seed, threads = way$threads)
    held <- native("thin_counts", args)$kept
    train <- prepare_counts(with_values(data$x, data$x@x - held), "columns", way$threads)
    list(train = replace(data, names(train), train), test = with_values(data$x, held))
  })
  function(values, states) {
    model$prior[names(values)] <- as.list(values)
    model <- with_rank(model, model$rank, data)
    model$prior$w <- model$prior$w * part
    trials <- lapply(seq_along(splits), function(at) {
      train <- splits[[at]]$train
      sweeps <- if (is.null(states)) plan$control$max_sweeps else 20
      state <- trial_state(train, model, plan, way, states[[at]], sweeps)
      fit <- trial_fit(state, train, model, plan, way)
      fit$w <- pmax(fit$w, least_weight)
      test <- splits[[at]]$test
      list(
        state = state, score = score_tokens(fit, test, data$missing, way$threads) / sum(test@x),
        distinct = sum(is.na(copied_components(fit, count_apart(model))))
      )
    })
    field <- function(name) vapply(trials, `[[`, 0, name)
    list(
      values = values, states = lapply(trials, `[[`, "state"), score = mean(field("score")),
      distinct = min(field("distinct"))
    )
  }
}
