# From a formula and the samples' variables to the design of component_effects().

most_coefficients <- 500

check_formula <- function(formula) {
  if (missing(formula) || !inherits(formula, "formula") || length(formula) != 2) {
    abort(
      "argument", "{.arg formula} must be a formula without a left side, such as",
      "{.code ~ treatment}."
    )
  }
  if (any(c("|", "offset") %in% all.names(formula))) {
    abort(
      "argument", "{.arg formula} cannot have random effects or offsets.",
      "Give the unit of replication as {.arg replicate}."
    )
  }
}

# R's own complaints about a formula, as ours.
with_formula <- function(code) {
  tryCatch(code, error = function(e) {
    abort("argument", "{.arg formula} cannot be used on these samples: {conditionMessage(e)}.")
  })
}

combination_codes <- function(columns) {
  data.table::frankv(as.list(as.data.frame(columns)), ties.method = "dense")
}

is_constant_within <- function(values, groups) {
  codes <- combination_codes(values)
  all(codes == codes[match(groups, groups)])
}

is_discrete <- function(values) is.factor(values) || is.character(values) || is.logical(values)

# The model frame of the `samples` that can be used, with the same rows of `data`, `replicate` and
# `time`.
usable_samples <- function(samples, formula, data, replicate, time) {
  variables <- sample_variables(samples, formula, data)
  data <- variables$data
  replicate <- resolve_replicate(replicate, variables)
  if (!is.null(time)) time <- check_time(columns_or_values(time, variables, "time"))
  frame <- with_formula(stats::model.frame(formula, data, na.action = stats::na.pass))
  if (nrow(frame) != nrow(data)) {
    abort("argument", "The formula's variables have {nrow(frame)} values for {nrow(data)} samples.")
  }
  usable <- samples$occupied & !is.na(replicate %||% 1) & !is.na(time %||% 1)
  if (ncol(frame) > 0) usable <- usable & stats::complete.cases(frame)
  if (sum(usable) < 2) {
    abort("replicates", "Fewer than two samples have both counts and every variable.")
  }
  if (!all(usable)) {
    inform("Leaving out {sum(!usable)} sample{?s} with no counts, or with NA in a variable.")
  }
  frame <- frame[usable, , drop = FALSE]
  # droplevels() would also drop the contrasts of a factor that needs no change.
  spare <- vapply(frame, \(values) is.factor(values) && !all(levels(values) %in% values), NA)
  for (name in names(frame)[spare]) frame[[name]] <- droplevels(frame[[name]])
  list(
    samples = which(usable), frame = frame, data = data[usable, , drop = FALSE],
    replicate = replicate[usable], time = time[usable]
  )
}

# Adds the model `matrix`, and which variables are `involved` in each of its columns.
effect_design <- function(samples, formula, data, replicate, time) {
  design <- usable_samples(samples, formula, data, replicate, time)
  frame <- design$frame
  terms <- attr(frame, "terms")
  # Variables by terms, with the intercept as term zero.
  involved <- cbind(logical(ncol(frame)), if (length(labels(terms)) > 0) attr(terms, "factors") > 0)
  check_design_size(frame, involved)
  design$matrix <- with_formula(stats::model.matrix(terms, frame))
  if (ncol(design$matrix) == 0 || !all(is.finite(design$matrix))) {
    abort("argument", "{.arg formula} must have a term, and only finite values.")
  }
  design$involved <- involved[, attr(design$matrix, "assign") + 1, drop = FALSE]
  design$variables <- all.vars(terms)
  with_terms(design)
}

# Adds which columns are `reported`, the variables `compared` in those, whether the formula
# `has_replicates`, the coefficients that belong to a spline's `basis`, and the variables that are
# in the `first` term or interact with it.
with_terms <- function(design) {
  frame <- design$frame
  involved <- design$involved
  is_replicate <- function(values) {
    !is.null(design$replicate) && is_discrete(values) &&
      is_constant_within(values, design$replicate) && is_constant_within(design$replicate, values)
  }
  uses <- function(test) colSums(involved[vapply(frame, test, NA), , drop = FALSE]) > 0
  reported <- colSums(involved) > 0 & !uses(is_replicate)
  if (!any(reported)) reported[] <- TRUE
  variables <- as.list(attr(attr(frame, "terms"), "variables"))[-1]
  leading <- colSums(involved[involved[, which(reported)[1]], , drop = FALSE]) > 0
  found <- list(
    reported = reported, has_replicates = any(uses(is_replicate)),
    compared = frame[rowSums(involved[, reported, drop = FALSE]) > 0],
    basis = colnames(design$matrix)[uses(function(values) NCOL(values) > 1)],
    first = unlist(lapply(variables[rowSums(involved[, leading, drop = FALSE]) > 0], all.vars))
  )
  replace(design, names(found), found)
}

# Before the matrix is built, since a label that is unique to each sample would make it square.
check_design_size <- function(frame, involved) {
  widths <- vapply(frame, \(one) if (is_discrete(one)) length(unique(one)) - 1 else NCOL(one), 0)
  constant <- names(frame)[widths == 0 & rowSums(involved) > 0]
  if (length(constant) > 0) {
    abort("replicates", "{.var {constant[1]}} has one value only, so there is nothing to compare.")
  }
  columns <- sum(apply(involved, 2, function(variables) prod(widths[variables])))
  if (columns > most_coefficients) {
    abort(
      "argument", "{.arg formula} has {big_number(columns)} coefficients; the limit is",
      "{most_coefficients}. Merge levels, or give a label with many of them as {.arg replicate}."
    )
  }
  reserve_memory(64 * nrow(frame) * columns)
}
