# Finds the replicates or the series that a call to component_effects() did not name.

# From so many replicates on, their spread gives errors that hold for any series within each.
enough_replicates <- 8

with_dependence <- function(design, q, y, search) {
  if (search) {
    residuals <- y - q %*% crossprod(q, y)
    design <- with_found_replicate(design, are_nested, q, residuals)
    if (is.null(design$replicate) && is.null(design$time)) {
      design <- with_found_series(design, q, residuals)
      test <- if (is.null(design$time)) responds_apart else are_nested
      design <- with_found_replicate(design, test, q, residuals)
    }
  }
  count <- length(unique(design$replicate))
  if (is.null(design$time) || count < 2) return(design)
  # No length of series makes up for few replicates in a comparison between them.
  between <- any(vapply(design$compared, is_constant_within, NA, design$replicate))
  if (count >= enough_replicates || between) {
    inform("The errors come from the {count} replicates, and allow for any series within each.")
    design$time <- NULL
  }
  design
}

# The coarsest grouping that passes the `test`.
with_found_replicate <- function(design, test, q, residuals) {
  groupings <- Filter(Negate(is.null), lapply(design$data, as_grouping))
  for (name in names(groupings)[order(vapply(groupings, max, 0))]) {
    groups <- groupings[[name]]
    if (test(name, groups, design, q, residuals)) {
      inform(
        "Taking the {max(groups)} values of {.field {name}} as replicates, since the samples of",
        "each are alike. {.code replicate = NA} says that the samples are independent."
      )
      design$replicate <- groups
      return(with_terms(design))
    }
  }
  design
}

are_nested <- function(name, groups, design, q, residuals) {
  !name %in% design$variables && could_replicate(groups, design) &&
    follows_groups(residuals, groups, q, if (is.null(design$time)) 2 else 1)
}

# Whether subjects that each had both sides of the first comparison differ in its effect. Cell types
# and sexes do so too, and are no replicates, so only the column's name can tell.
responds_apart <- function(name, groups, design, q, residuals) {
  subjects <- "^(donor|subject|patient|participant|individual|animal|mouse|replicate)s?(.?id)?$"
  if (!grepl(subjects, name, ignore.case = TRUE) || length(design$compared) == 0) return(FALSE)
  side <- design$compared[[1]]
  if (!is_discrete(side)) side <- cbind(side)[, 1] > mean(cbind(side)[, 1])
  within <- \(values) values - (rowsum(values, groups) / tabulate(groups))[groups, , drop = FALSE]
  turn <- svd(within(q), nv = 0)
  q <- turn$u[, turn$d > 1e-7, drop = FALSE]
  residuals <- within(residuals)
  residuals <- residuals - q %*% crossprod(q, residuals)
  follows_groups(residuals, combination_codes(list(groups, side)), q, 2, max(groups))
}

# Codes from one, or NULL if the values are no labels. A sample without a label stands alone.
as_grouping <- function(values) {
  whole <- is_time(values) && all(as.double(values) %% 1 == 0, na.rm = TRUE)
  if (!(whole || is_discrete(values)) || !is.null(dim(values))) return(NULL)
  groups <- match(values, unique(values[!is.na(values)]))
  count <- max(groups, 0, na.rm = TRUE)
  if (count < 2 || count > 0.9 * sum(!is.na(groups))) return(NULL)
  replace(groups, is.na(groups), count + seq_len(sum(is.na(groups))))
}

# Replicates are nested in a variable of the formula. In a series they run side by side, and may
# instead be what tells the samples of one time apart.
could_replicate <- function(groups, design) {
  nested <- any(vapply(design$compared, is_constant_within, NA, groups))
  time <- design$time
  if (is.null(time)) return(nested)
  side_by_side <- sum(diff(groups[order(time, -groups)]) != 0) > 2 * max(groups)
  visits <- max(combination_codes(list(groups, time)))
  side_by_side && !is_constant_within(time, groups) &&
    (nested || (anyDuplicated(time) > 0 && visits > 0.95 * length(time)))
}

# An analysis of variance of the residuals, for any component, after `taken` means were removed.
# Groups that leave fewer degrees of freedom than the `least` are the comparison by another name.
follows_groups <- function(residuals, groups, q, least, taken = 0) {
  sizes <- tabulate(groups)
  between <- length(sizes) - taken - sum(rowsum(q, groups)^2 / sizes)
  within <- nrow(q) - ncol(q) - taken - between
  if (between < least - 0.5 || within < 1) return(FALSE)
  explained <- colSums(rowsum(residuals, groups)^2 / sizes)
  ratio <- explained / between / pmax((colSums(residuals^2) - explained) / within, 1e-20)
  stats::pf(max(ratio), between, within, lower.tail = FALSE) < 0.05 / ncol(residuals)
}

# The candidates are the formula's numbers and dates, and other columns that are plainly times.
with_found_series <- function(design, q, residuals) {
  times <- Filter(\(values) is_time(values) && all(is.finite(values)), design$data)
  plain <- !vapply(times, is.numeric, NA) |
    grepl("^(time|date|hour|day|week|month|year)s?$", names(times), ignore.case = TRUE)
  times <- times[plain | names(times) %in% design$variables]
  strengths <- vapply(times, serial_strength, 0, residuals, q)
  if (!any(strengths > stats::qnorm(0.05 / ncol(residuals), lower.tail = FALSE))) return(design)
  name <- names(times)[which.max(strengths)]
  inform(
    "Taking the samples as a series along {.field {name}}, since neighbours in it are alike.",
    "{.code replicate = NA} says that they are independent."
  )
  design$time <- times[[name]]
  design
}

# The highest correlation of a component's residuals at successive times, in standard errors.
serial_strength <- function(time, residuals, q) {
  step <- combination_codes(as.double(time))
  count <- max(step)
  if (count < 10) return(-Inf)
  by_time <- function(values) rowsum(values, step) / sqrt(tabulate(step))
  lagged <- function(values) colSums(values[-1, , drop = FALSE] * values[-count, , drop = FALSE])
  sums <- by_time(residuals)
  # Fitting a smooth term leaves independent residuals with a negative correlation.
  expected <- -sum(lagged(by_time(q))) / max(count - ncol(q), 1)
  (max(lagged(sums) / pmax(colSums(sums^2), 1e-20)) - expected) * sqrt(count)
}
