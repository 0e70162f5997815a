# Values that are not whole: estimated counts, which fit, or normalised ones, which must not.

# `remedy` is as `fractions` in prepare_counts(). `x` is in memory, and `found` names a fraction.
report_fractions <- function(x, found, remedy, arg) {
  if (remedy == "allow") return(invisible())
  how <- normalisation(x)
  if (!is.null(how)) {
    abort(
      "counts", "{.arg {arg}} holds {how}, but the model needs the raw counts. Give those, or",
      "factorise these values with {.fn nmf_beta}."
    )
  }
  has <- "{.arg {arg}} has {found}."
  if (remedy != "warn") abort("counts", has, "This needs whole counts.", remedy)
  warn("fractional", has, "Fractions are used as they are, which suits estimated counts only.")
}

# What the arithmetic of some samples shows was done to the counts, or NULL.
normalisation <- function(x) {
  filled <- which(diff(x@p) > 0)
  filled <- filled[spaced(length(filled), 100)]
  samples <- lapply(filled, function(j) x@x[(x@p[j] + 1):x@p[j + 1]])
  # Where reads are shared among genes, many genes still have their own alone.
  estimated <- mean(unlist(samples) %% 1 == 0) > 0.25
  units <- vapply(samples, min, 0)
  varied <- length(unique(signif(units, 3))) > max(length(units) / 2, 2)
  if (!estimated && has_set_total(samples)) return("proportions, or samples scaled to one total")
  linear <- are_multiples(samples, units, samples)
  if (all(!estimated, varied, linear)) {
    return("counts that were divided by a factor for each sample")
  }
  is_base <- function(base) {
    undone <- lapply(samples, function(values) base^values - 1)
    (!estimated && has_set_total(undone, most = 2e6)) || are_multiples(undone, 1, samples) ||
      are_multiples(undone, base^units - 1, samples)
  }
  # Tiny values are in proportion to their exponentials too.
  if (any(vapply(c(exp(1), 2, 10), is_base, NA)) && !linear) "logarithms"
}

# Whether all samples have the same sum, to the rounding of a text file. With one or two, that must
# be a power of ten.
has_set_total <- function(samples, most = Inf) {
  totals <- vapply(samples, sum, 0)
  set <- if (length(totals) > 2) stats::median(totals) else 10^round(log10(totals[1]))
  isTRUE(set < most && all(abs(totals / set - 1) < 2e-3))
}

# Whether each sample's values are whole multiples of its unit, which shows even after features were
# dropped. Only those that were `given` as fractions are evidence; one in 25 would pass by chance.
are_multiples <- function(samples, units, given) {
  ratios <- unlist(Map(\(own, unit, raw) unique(own[raw %% 1 != 0]) / unit, samples, units, given))
  ratios <- ratios[which(ratios > 1.02 & ratios < 10.5)]
  near <- if (length(unique(unlist(given))) >= 10) 0.02 else 1e-5
  length(ratios) >= 10 && mean(abs(ratios - round(ratios)) < near) > 0.9
}
