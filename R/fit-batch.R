# Each sample's batch, as a factor without empty levels. `x` is the object as the user gave it.
resolve_batch <- function(batch, x, data, arg = "batch") {
  if (!is.null(batch)) batch_labels(batch_variables(batch, x, data, arg), data)
}

batch_labels <- function(variables, data) {
  stats::setNames(Reduce(combine_labels, variables), colnames(data$x))
}

# Where a fit's batches came from, so that new samples can be labelled alike.
batch_source <- function(batch, x) {
  in_metadata <- is.character(batch) && is.null(dim(batch)) &&
    all(batch %in% names(sample_metadata(x)))
  variables <- if (in_metadata) batch else if (is.list(batch)) names(batch) else colnames(batch)
  if (!is.null(variables)) list(variables = unname(variables), in_metadata = in_metadata)
}

# A factor for each of the variables whose combinations are the batches.
batch_variables <- function(batch, x, data, arg = "batch") {
  named <- batch_source(batch, x)$variables
  batch <- from_metadata(batch, x, arg)
  variables <- if (is.list(batch) && !is.data.frame(batch)) batch else list(batch)
  columns <- do.call(c, lapply(variables, function(values) {
    values <- per_sample(values, colnames(data$x), ncol(data$x), arg)
    if (is.matrix(values)) asplit(values, 2) else if (is.list(values)) values else list(values)
  }))
  if (length(columns) == 0 || !all(vapply(columns, is.atomic, NA))) {
    abort("argument", "{.arg {arg}} must have a label for each sample, not be {describe(batch)}.")
  }
  lacking <- which(Reduce(`|`, lapply(columns, \(column) is.na(as.vector(column)))))
  if (length(lacking) > 0) {
    abort(
      "argument", "{.arg {arg}} is NA for {length(lacking)} sample{?s}, such as",
      "{describe(colnames(data$x)[lacking[1]] %||% lacking[1])}.",
      "Give those a label of their own, or leave them out."
    )
  }
  columns <- lapply(unname(columns), \(column) factor(unname(c(column))))
  stats::setNames(columns, if (length(named) == length(columns)) named)
}

# The batches of new samples, spelt as the fit spells them.
fitted_batch <- function(fit, batch, x, data) {
  source <- fit[["batch_source"]]
  if (is.null(batch) && isTRUE(source$in_metadata) && !is.null(sample_metadata(x))) {
    batch <- source$variables
  }
  known <- levels(fit[["batch"]])
  if (is.null(batch)) {
    if (length(known) > 1) inform("Without {.arg batch}, the new samples get no batch's factors.")
    return(NULL)
  }
  variables <- batch_variables(batch, x, data)
  by_name <- !anyDuplicated(names(variables)) && !is.null(source) &&
    setequal(names(variables), source$variables)
  orders <- if (by_name) list(source$variables) else arrangements(length(variables))
  labels <- lapply(orders, \(order) batch_labels(variables[order], data))
  seen <- lapply(labels, \(own) match(spell_numbers(levels(own)), spell_numbers(known)))
  best <- which.max(vapply(seen, \(at) sum(!is.na(at)), 0))
  respelt <- !is.na(seen[[best]]) & !levels(labels[[best]]) %in% known
  levels(labels[[best]])[respelt] <- known[seen[[best]][respelt]]
  labels[[best]]
}

# Every order of up to four things, with their own first.
arrangements <- function(count) {
  if (count == 1 || count > 4) return(list(seq_len(count)))
  do.call(c, lapply(arrangements(count - 1), function(order) {
    lapply(count:1 - 1, append, x = order, values = count)
  }))
}

# R writes the double 100000 as "1e+05", but not the integer.
spell_numbers <- function(labels) {
  at <- gregexpr("(?<=^|:)-?[0-9](\\.[0-9]+)?e[-+][0-9]+(?=:|$)", labels, perl = TRUE)
  regmatches(labels, at) <- lapply(regmatches(labels, at), function(numbers) {
    vapply(as.double(numbers), format, "", scientific = FALSE, digits = 15)
  })
  labels
}

# The combinations that occur. Unlike interaction(), it never lists those that do not, and keeps
# apart two whose joined names are alike.
combine_labels <- function(first, second) {
  codes <- (as.double(first) - 1) * nlevels(second) + as.integer(second)
  found <- sort(unique(codes))
  at <- match(found, codes)
  factor(match(codes, found), labels = make.unique(paste(first[at], second[at], sep = ":")))
}

check_batch_sizes <- function(batch, data) {
  if (is.null(batch)) return(invisible())
  count <- nlevels(batch)
  too_many <- function(...) {
    abort(
      "memory", "{.arg batch} has {big_number(count)} labels, and each needs a factor for",
      "every one of the {big_number(nrow(data$x))} features.", ...,
      "Is it an identifier of the samples?",
      frame = environment()
    )
  }
  if (count > 65535) too_many("The limit is 65,535.")
  tryCatch(
    reserve_memory(64 * count * nrow(data$x)),
    bnmf_error_memory = function(e) too_many("They would not fit in memory.")
  )
  alone <- levels(batch)[tabulate(batch) == 1]
  if (length(alone) > 0) {
    warn(
      "batch", "{length(alone)} batch{?es} {?has/have} only one sample, such as",
      "{describe(alone[1])}. Its factors absorb most of what sets that sample apart."
    )
  }
}
