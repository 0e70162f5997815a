# Whatever a call leaves open is settled here, before the fit.

choice <- function(value, reason) list(value = value, reason = reason)

# The priors that are left to the package.
open_priors <- function(model, data) {
  prior <- model$prior
  names <- c(if (!isTRUE(prior[["fixed"]])) c("w", "h"), if (!is.null(data$neighbours)) "strength")
  names[vapply(names, \(name) is.null(prior[[name]]), NA)]
}

# The whole `model`, the `choices` that it took, and any `selection` of its rank. A call that
# `resumed` takes those of its checkpoint.
choose_model <- function(data, model, plan, way, resumed) {
  open <- open_priors(model, data)
  if (!is.null(resumed)) return(resumed_model(data, model, resumed, open))
  model$prior$trend <- model$prior[["trend"]] %||% TRUE
  selection <- if (is.null(model[["rank"]])) choose_rank(data, model, plan, way)
  made <- list()
  if (!is.null(selection)) {
    made$rank <- choice(selection$best, describe_selection(selection))
    model$rank <- selection$best
  }
  settled <- settle_noise(data, model, plan, way)
  made <- c(made, settled$made)
  choices <- data.frame(
    what = as.character(names(made)), value = vapply(made, \(it) spell_value(it$value), ""),
    reason = vapply(made, `[[`, "", "reason"), row.names = NULL
  )
  list(
    model = with_rank(settled$model, model$rank, data), choices = choices, selection = selection,
    supported = settled$supported
  )
}

spell_value <- function(value) format(value, scientific = FALSE, decimal.mark = ".")

# The family and the priors of a model that has a rank.
settle_noise <- function(data, model, plan, way) {
  made <- list()
  if (lacks_family(model)) {
    made$family <- choose_family(data, model, plan, way)
    model$family <- made$family$value
  }
  model <- with_outliers(model, data)
  open <- open_priors(model, data)
  priors <- if (length(open) > 0) {
    choose_priors(with_weights(data, model, plan), model, plan, way, open)
  }
  model$prior[open] <- lapply(priors, `[[`, "value")
  list(model = model, made = c(made, priors), supported = attr(priors, "supported"))
}

resumed_model <- function(data, model, resumed, open) {
  begun <- resumed$fingerprint
  if (lacks_family(model)) model$family <- begun$family
  model$prior[open] <- c(begun$prior, strength = begun[["strength"]])[open]
  model$prior$trend <- model$prior[["trend"]] %||% begun[["trend"]] %||% TRUE
  model <- with_rank(with_outliers(model, data), model[["rank"]] %||% check_rank(begun$rank), data)
  c(list(model = model), resumed[intersect(c("choices", "selection", "supported"), names(resumed))])
}

# Says what a user could not have expected. The rest is in print().
report_choices <- function(choices) {
  said <- choices[choices$what == "rank" | is_unusual_family(choices$value), ]
  for (row in seq_len(NROW(said))) {
    inform("Chose {said$what[row]} {said$value[row]}: {said$reason[row]}.")
  }
}
