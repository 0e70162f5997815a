# Arguments that have one value for each sample, such as a batch or a group.

# `values` in the order of the samples: a vector, or a data frame or matrix with a row for each.
# Names decide if both sides have them. With `spare`, named values may include other samples too.
# A column that holds the names is left out.
per_sample <- function(values, samples, count, arg, spare = FALSE) {
  places <- sample_places(values, samples, count, arg, spare)
  if (!is.null(places$column)) values <- values[-places$column]
  if (is.null(places$at)) return(values)
  if (length(dim(values)) == 2) values[places$at, , drop = FALSE] else values[places$at]
}

# Where each sample is `at` among the values, or NULL if position decides, and the `column` of a
# data frame that said so.
sample_places <- function(values, samples, count, arg, spare = FALSE) {
  tabular <- length(dim(values)) == 2
  if (!tabular && (!is.atomic(values) || length(dim(values)) > 1)) {
    abort("argument", "{.arg {arg}} must have a value for each sample, not be {describe(values)}.")
  }
  spare <- spare || isTRUE(attr(values, "spare"))
  found <- if (is.data.frame(values) && !is.null(samples)) {
    frame_names(values, samples, arg)
  } else {
    list(names = if (tabular) rownames(values) else names(values))
  }
  at <- match_samples(found$names, samples, arg, spare)
  if (is.null(at) && NROW(values) != count) {
    abort(
      "argument", "{.arg {arg}} has {NROW(values)} value{?s} for {count} sample{?s}.",
      "Give one for each sample."
    )
  }
  if (!is.null(found$column) && !identical(found$names, samples)) {
    inform("Matching {.arg {arg}} to the samples by its {.field {names(values)[found$column]}}.")
  }
  list(at = at, column = found$column)
}

# Each sample's place among the `given` names, or NULL where position decides.
match_samples <- function(given, samples, arg, spare) {
  if (is.null(given) || is.null(samples)) return(NULL)
  if (identical(given, samples)) return(seq_along(samples))
  at <- match(samples, given)
  if (all(is.na(at))) {
    if (are_looked_up(given)) return(NULL)
    abort(
      "argument", "No name in {.arg {arg}} is a sample's: it has {describe(given[1])} where the",
      "samples have {describe(samples[1])}. Correct the names, or remove them to match by position."
    )
  }
  repeated <- c(given[duplicated(given) & given %in% samples], samples[duplicated(samples)])
  if (length(repeated) > 0) {
    abort(
      "argument", "{.arg {arg}} cannot be matched by name, since {describe(repeated[1])} occurs",
      "twice. Make the names unique, or remove them to match by position."
    )
  }
  strange <- setdiff(given, samples)
  if (anyNA(at) || (length(strange) > 0 && !spare)) {
    abort(
      "argument", "The names of {.arg {arg}} do not match the samples.",
      if (anyNA(at)) "It lacks {sum(is.na(at))}, such as {describe(samples[is.na(at)][1])}.",
      if (length(strange) > 0) "No sample is named {describe(strange[1])}.",
      "Correct the names, or remove them to match by position."
    )
  }
  at
}

# lookup[id] repeats its names, and lookup[id, ] numbers the repeats as make.unique() does.
are_looked_up <- function(names) {
  stems <- sub("[.][0-9]+$", "", names, useBytes = TRUE)
  anyDuplicated(names) > 0 || identical(make.unique(stems), names) && anyDuplicated(stems) > 0
}

# What a container of counts holds about its samples, as a data frame, or NULL.
sample_metadata <- function(x) {
  if (!isS4(x)) return(NULL)
  if (methods::is(x, "Seurat")) return(x[[]])
  if (methods::is(x, "SummarizedExperiment")) {
    return(as.data.frame(SummarizedExperiment::colData(x), optional = TRUE))
  }
  if (methods::is(x, "phyloseq") && !is.null(x@sam_data)) {
    return(data.frame(x@sam_data, check.names = FALSE))
  }
  if (methods::is(x, "dfm")) {
    return(data.frame(quanteda::docvars(x), row.names = rownames(x), check.names = FALSE))
  }
  NULL
}

# `values`, or the columns of the metadata of `x` that they name. One column comes as a vector.
from_metadata <- function(values, x, arg) {
  metadata <- if (is.character(values) && is.null(dim(values))) sample_metadata(x)
  if (is.null(metadata) || length(values) == 0) return(values)
  unknown <- setdiff(values, names(metadata))
  if (length(unknown) == 0) {
    columns <- metadata[, values]
    if (!methods::is(x, "Seurat")) return(columns)
    # The assay that has the counts may have only some of the cells.
    if (length(values) == 1) names(columns) <- rownames(metadata)
    return(structure(columns, spare = TRUE))
  }
  if (length(values) > 1 && (length(values) == nrow(metadata) || all(values %in% unknown))) {
    return(values)
  }
  abort(
    "argument", "{.arg {arg}} names {describe(unknown[1])}, which is not in the samples' metadata.",
    if (ncol(metadata) > 0) "Its columns are {.val {names(metadata)}}."
  )
}

check_time <- function(time) {
  if (is.data.frame(time) && ncol(time) == 1) time <- time[[1]]
  if (!is_time(time) || any(is.infinite(time)) || all(is.na(time))) {
    abort("argument", "{.arg time} must have a number or a date for each sample.")
  }
  unname(time)
}

is_time <- function(values) {
  is.null(dim(values)) && (is.numeric(values) || inherits(values, c("Date", "POSIXct", "difftime")))
}
