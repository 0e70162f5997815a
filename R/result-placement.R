# Placing new samples among the components of a fit.

# A new batch with fewer samples gets no factors of its own: they would absorb its signal.
least_batch_samples <- 50

# The `factors` of the batches of new samples, a column for each, and which is `of_sample`.
new_batches <- function(fit, data, batch, absent, way) {
  if (is.null(batch)) return(NULL)
  seen <- match(levels(batch), levels(fit[["batch"]]))
  few <- is.na(seen) & tabulate(batch) < least_batch_samples
  if (any(few)) {
    inform(
      "{sum(few)} new batch{?es} get{?s/} no factors, for having fewer than {least_batch_samples}",
      "samples. The first is {describe(levels(batch)[few][1])}."
    )
  }
  learnt <- levels(batch)[is.na(seen) & !few]
  if (length(learnt) > 0) inform("Learning the factors of {.val {learnt}}, which the fit lacks.")
  reserve_memory(16 * nrow(fit$w) * nlevels(batch))
  factors <- vapply(seq_along(seen), function(b) {
    if (!is.na(seen[b])) return(fit$batch_effects[, seen[b]])
    if (few[b]) return(rep(1, nrow(fit$w)))
    learn_factors(fit, data, which(as.integer(batch) == b), absent, way)
  }, numeric(nrow(fit$w)))
  list(factors = matrix(factors, nrow(fit$w)), of_sample = as.integer(batch))
}

# The factors of one new batch, from up to 5,000 of its samples, with the components fixed.
learn_factors <- function(fit, data, samples, absent, way) {
  samples <- samples[spaced(length(samples), 5000)]
  x <- gather_samples(data, samples)
  absent <- unname(absent)
  new <- suppressMessages(suppressWarnings(new_samples(fit, x, "columns", way$threads, absent)))
  factors <- rep(as.double(absent == "unobserved"), nrow(fit$w))
  if (new$data$tokens == 0) return(factors * 0 + 1)
  model <- c(fixed_model(fit, new), batches = 1L)
  model$known <- normalise_columns(model$known)
  new$data$batch <- integer(length(samples))
  plan <- new_plan("collapsed", bnmf_control(200, 1e-4), new$data, 1)
  found <- point_margins(new$data, model, plan, way)$factors
  replace(factors, new$rows, found[seq_along(new$rows)])
}

# Calls use(data, model) for the samples of each batch, and joins the results in the samples' order.
# They are lists whose fields are as R/workers-parts.R describes.
by_new_batch <- function(fit, new, batches, use) {
  if (is.null(batches)) return(use(new$data, fixed_model(fit, new)))
  groups <- split(seq_along(batches$of_sample), batches$of_sample)
  parts <- lapply(unname(groups), function(samples) {
    factors <- batches$factors[, batches$of_sample[samples[1]]]
    use(some_samples(new$data, samples), fixed_model(fit, new, factors))
  })
  pick_samples(join_samples(parts), order(unlist(groups)))
}

# Each sample is fitted on its own. Gives the margins of its tables.
place_batch <- function(fit, data, model, way) {
  args <- list(
    data = data, model = model, threads = way$threads, method = fit$method,
    control = bnmf_control(max_sweeps = 2000, tol = 1e-5)
  )
  seconds <- sweep_seconds(data$x, model$rank, 50, way$threads)
  result <- on_device(way$device, seconds, function(gpu) {
    native("place", c(args, gpu = gpu), "Samples", ncol(data$x))
  })
  if (result$unconverged > 0) {
    warn(
      "convergence", "{result$unconverged} sample{?s} had not settled after 2,000 sweeps.",
      "Some components may be too alike to tell apart in the features that were observed."
    )
  }
  result$samples
}

# The `tokens` or the proportions `h` of new samples.
place_samples <- function(fit, new, way, batches = NULL, what = "tokens") {
  placed <- by_new_batch(fit, new, batches, function(data, model) {
    tables <- place_batch(fit, data, model, way)
    values <- switch(what,
      h = normalise_columns((tables + smoothing(fit$method, fit$prior)$h) * model$ratio),
      tokens = margins_as_tokens(tables, model$ratio, data, way$threads)$values
    )
    list(samples = list(values = values))
  })
  structure(placed$samples$values, dimnames = list(colnames(fit$w), colnames(new$data$x)))
}
