# The samples' variables for component_effects(), from `data` and from outside it. `samples` has
# their `names` and `count`.

# The `data` in the order of the samples, with those of the formula's variables that lie outside it,
# and `take(values, arg)`, which puts any other values in that order.
sample_variables <- function(samples, formula, data) {
  if (is.null(data)) data <- data.frame(row.names = seq_len(samples$count))
  if (!is.data.frame(data) && !is.matrix(data) && !inherits(data, "DataFrame")) {
    abort("argument", "{.arg data} must be a data frame, not {describe(data)}.")
  }
  given <- as.data.frame(data, optional = isS4(data))
  at <- sample_places(given, samples$names, samples$count, "data", spare = TRUE)$at
  data <- if (is.null(at)) given else given[at, , drop = FALSE]
  take <- function(values, arg) beside_data(values, given, at, samples, arg)
  for (name in setdiff(all.vars(formula), names(data))) {
    values <- get0(name, environment(formula) %||% baseenv())
    if (is.atomic(values) && NROW(values) == samples$count) data[[name]] <- take(values, name)
    if (is.list(values) || isS4(values)) require_in_order(values, name, samples, is.unsorted(at))
  }
  list(data = data, take = take)
}

# Values without names may be in the order of the samples, or in that of `data`.
beside_data <- function(values, given, at, samples, arg) {
  named <- if (is.data.frame(values)) {
    !is.null(suppressMessages(sample_places(values, samples$names, samples$count, arg, TRUE))$at)
  } else {
    !is.atomic(values) || any(rownames(as.matrix(values)) %in% samples$names)
  }
  is_column <- \(rows) any(vapply(given, \(one) identical(unname(one[rows]), unname(values)), NA))
  if (!named && !is.null(at) && is_column(TRUE)) return(values[at])
  if (named || !is.unsorted(at) || is_column(at)) {
    return(per_sample(values, samples$names, samples$count, arg, spare = TRUE))
  }
  abort(
    "argument", "The rows of {.arg data} are not in the samples' order, and {.arg {arg}} has no",
    "names to say which order it has. Make it a column of {.arg data}."
  )
}

# What a formula takes out of an object, as in ~ sheet$treated, goes by position.
require_in_order <- function(values, name, samples, reordered) {
  sheet <- (is.data.frame(values) || inherits(values, "DataFrame")) && nrow(values) == samples$count
  at <- if (sheet) {
    suppressMessages(sample_places(as.data.frame(values), samples$names, samples$count, name))$at
  }
  if (if (is.null(at)) reordered else is.unsorted(at)) {
    abort(
      "argument", "{.arg formula} takes values from {.var {name}}, which may not be in the",
      "samples' order. Give them as columns of {.arg data}, and use only those in the formula."
    )
  }
}

# The columns that `values` names, or else `values` in the order of the samples, as a data frame.
columns_or_values <- function(values, variables, arg) {
  data <- variables$data
  if (!is.character(values) || !length(values) %in% seq_len(min(nrow(data) - 1, 10))) {
    return(as.data.frame(variables$take(values, arg)))
  }
  unknown <- setdiff(values, names(data))
  if (length(unknown) > 0) {
    abort(
      "argument", "{.arg {arg}} names {describe(unknown[1])}, which is not in {.arg data}.",
      if (ncol(data) > 0) "Its columns are {.val {names(data)}}."
    )
  }
  data[values]
}

resolve_replicate <- function(replicate, variables) {
  if (is.null(replicate) || identical(replicate, NA)) return(NULL)
  labels <- columns_or_values(replicate, variables, "replicate")
  if (ncol(labels) == 0 || !all(vapply(labels, \(one) is.atomic(one) && is.null(dim(one)), NA))) {
    abort("argument", "{.arg replicate} must have one label for each sample.")
  }
  replace(combination_codes(labels), !stats::complete.cases(labels), NA)
}
