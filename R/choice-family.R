# Which family suits the counts, by how far they vary about a fit.

# Below these ratios the negative binomial changes little: in a point fit, and in intervals.
tolerated_dispersion <- function(method) if (method == "gibbs") 1.2 else 2.5

lacks_family <- function(model) model$family == "auto"

is_unusual_family <- function(name) name == "negbin"

choose_family <- function(data, model, plan, way) {
  if (plan$method %in% c("vb", "em")) return(choice("poisson", "the only one of this method"))
  if (nrow(large_cells(data)) > 0) return(choice("negbin", "a few counts are huge"))
  if (has_ruling_samples(data, model, plan)) return(choice("negbin", "a few samples are very deep"))
  limit <- tolerated_dispersion(plan$method)
  found <- pilot_dispersion(data, model, plan, in_process(way, "cpu"), limit)
  if (is.null(found)) return(choice("poisson", "too few samples or counts to measure their noise"))
  noisy <- found$ratio > limit && found$p_value < 0.01
  # The negative binomial would take a catalogue's errors for noise, and bend the shares. Intervals
  # need it all the same.
  if (noisy && plan$method != "gibbs" && isTRUE(found$in_totals > 3 * found$ratio)) {
    return(choice("poisson", "the known components miss alike in all samples, which is not noise"))
  }
  reason <- sprintf("counts vary %.3g times as much as Poisson", signif(found$ratio, 2))
  choice(if (noisy) "negbin" else "poisson", reason)
}

# A rough fit leaves larger residuals than a finished one, so it is enough unless they are too
# large. The ratio allows for the numbers that were fitted, which are many beside so few samples.
pilot_dispersion <- function(data, model, plan, way, limit) {
  data[c("weights", "neighbours")] <- NULL
  samples <- enough_samples(data, 5e4, min(10 * (model$rank + model$batches), 2000))
  x <- gather_samples(data, samples)
  known <- count_known(model$known)
  if (known == 0 && is.null(data$missing)) x <- take_rows(x, tabulate(x@i + 1L, nrow(x)) > 0)
  data <- choice_counts(data, samples, way$threads, x)
  size <- dim(x)
  free <- min(model$rank - known, max(min(size) %/% 3, 1))
  batches <- max(length(unique(data$batch)) - 1, 0)
  if (data$tokens < 50 || any(c(free, free + batches) >= size)) return(NULL)

  model[c("family", "keywords", "rank")] <- list("poisson", NULL, known + free)
  model$prior <- do.call(bnmf_prior, as.list(first_priors(data, model)))
  model <- with_rank(model, model$rank, data)
  # One repetitive document in a hundred can double the ratio, but hardly moves a point fit.
  spared <- if (plan$method == "gibbs") 0 else 0.02
  plan <- new_plan("collapsed", resolve_control(bnmf_control(), tol = NULL), data, 1)
  measure <- function(state) {
    fit <- trial_fit(state, data, model, plan, way)
    # A sample uses few components of a catalogue.
    used <- c(free + sum(fit$h[seq_len(known), ] > 0.01) / size[2], free + batches)
    found <- measure_dispersion(fit, data, prod(pmax(1 - used / size, 0.1)), spared)
    if (free == 0 && batches == 0 && is.null(data$missing)) {
      expected <- fit$w %*% (fit$h %*% fit$size)
      found$in_totals <- sum((data$feature_totals - expected)^2) / data$tokens
    }
    found
  }
  rough <- replace(plan, c("control", "scored"), list(bnmf_control(20, 0), FALSE))
  found <- measure(point_margins(data, model, rough, way))
  if (found$ratio > limit) measure(trial_state(data, model, plan, way)) else found
}

describe_dispersion <- function(fit) {
  family <- if (is.null(fit[["phi"]])) "Poisson" else "the negative binomial"
  sprintf("%.3g times %s (p = %.2f)", fit$dispersion$ratio, family, fit$dispersion$p_value)
}

# The negative binomial is itself only an approximation to variances that grow faster than the mean,
# so it is held to a looser standard.
warn_of_dispersion <- function(fit) {
  limit <- if (is_negbin(fit)) 2 else tolerated_dispersion("gibbs")
  if (!isTRUE(fit$dispersion$p_value < 0.01 && fit$dispersion$ratio > limit)) return(invisible())
  warn(
    "dispersion", "The counts vary {format(fit$dispersion$ratio, digits = 3)} times as much as",
    "the family {.val {fit$family}} allows, so intervals are too narrow."
  )
}
