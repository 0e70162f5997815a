#' The prior
#'
#' What a fit assumes before it sees the counts. A smaller `w` favours components with few features,
#' and a smaller `h` samples with few components. Each component's distribution over the features is
#' Dirichlet(`w`), each sample's proportions are Dirichlet(`h`), and its size is Gamma(`shape`,
#' `rate`). Topic-model packages call `h` alpha, and `w` beta, delta or eta.
#'
#' [bnmf()] and [select_rank()] choose a `w` or `h` that is `NULL` from the counts, and a fit's
#' `prior` has the numbers. For `NULL`, other functions take 0.1 for `w` and 0.25 for `h`, or
#' `1 / rank` for `h` if that is less and every component is known.
#'
#' Every value must lie between 1e-300 and 1e12. While counts are shared among the components,
#' which is done in single precision, a `w` or `h` below 1e-9 acts as 1e-9.
#'
#' @param w One value, or one for each feature in the order of the counts.
#' @param h One value, or one for each component.
#' @param shape,rate One value each. A `NULL` rate is `shape` over the mean sample total.
#' @param clumping For Gibbs sampling under `family = "negbin"`: the mean and standard deviation of
#'   a normal prior on each feature's `log(log(1 + phi))`, which is cut off at a `phi` of 1e6.
#'   `NULL` centres it on the trend with a standard deviation of 1, or without a trend is `c(0, 2)`.
#' @param keywords For [bnmf()] and [select_rank()]: a named list with the names of a few features,
#'   such as words or marker genes, for each of some components. Those components come first, after
#'   any known ones, and take those names. In a keyword, `*` stands for any letters and `?` for one,
#'   and a dictionary of quanteda will do as the list. A keyword pulls its component towards it, as
#'   strongly as if every use of the word were seen once more, in that component; so `w` overstates
#'   it. Leave some components without keywords, to take the features that are common everywhere.
#'   Keywords need the method `"collapsed"` or `"gibbs"`.
#' @param strength How many tokens' worth of its neighbours' proportions each sample borrows, from 0
#'   to 1e6. `NULL` is chosen from the counts, if [bnmf()] has `neighbours`.
#' @param trend Under `family = "negbin"`, does each feature's extra variance `phi` follow a curve
#'   against the features' totals? `NULL` means yes. `FALSE` gives each feature a `phi` of its own
#'   and every sample its full weight. That suits features whose noise differs widely, but can take
#'   a marker of one type for noise.
#' @inheritParams common-arguments
#' @return A `bnmf_prior`.
#' @references Cemgil, Kurutmaz, Yildirim, Barsbey and Simsekli (2019). Bayesian allocation model.
#'   \doi{10.48550/arXiv.1903.04478}
#' @examples
#' bnmf(austen$counts, rank = 3, prior = bnmf_prior(w = 0.5, h = 1), seed = 1)
#'
#' guided <- bnmf_prior(keywords = list(navy = c("ship", "captain", "admiral")))
#' head(top_features(bnmf(austen$counts, rank = 6, prior = guided, seed = 1)))
#' @export
bnmf_prior <- function(w = NULL, h = NULL, shape = 1, rate = NULL, ..., clumping = NULL,
                       keywords = NULL, strength = NULL, trend = NULL) {
  check_dots_empty(...)
  prior <- list(
    w = if (!is.null(w)) check_prior_values(w, "w"),
    h = if (!is.null(h)) check_prior_values(h, "h"),
    shape = check_prior_values(shape, "shape", single = TRUE),
    rate = if (!is.null(rate)) check_prior_values(rate, "rate", single = TRUE),
    format_version = 2L
  )
  if (!is.null(clumping)) {
    if (!is.numeric(clumping) || length(clumping) != 2) {
      abort("prior", "{.arg clumping} must be a mean and a standard deviation.")
    }
    prior$clumping <- c(
      check_number(clumping[[1]], -15, 2.5, "clumping[1]"),
      check_number(clumping[[2]], 1e-3, 100, "clumping[2]")
    )
  }
  if (!is.null(keywords)) prior$keywords <- check_keywords(keywords)
  if (!is.null(strength)) prior$strength <- check_number(strength, 0, 1e6)
  if (!is.null(trend)) prior$trend <- check_flag(trend)
  structure(prior, class = "bnmf_prior")
}

check_prior_values <- function(values, arg, single = FALSE) {
  if (!is.numeric(values) || length(values) == 0 || (single && length(values) > 1)) {
    abort(
      "prior", "The prior's {.arg {arg}} must be",
      if (single) "one positive number," else "positive numbers,", "not {describe(values)}."
    )
  }
  values <- as.double(values)
  bad <- which(is.na(values) | values < 1e-300 | values > 1e12)
  if (length(bad) > 0) {
    abort(
      "prior", "The prior's {.arg {arg}} must be positive, from 1e-300 to 1e12, but",
      "element {bad[1]} is {describe(values[bad[1]])}."
    )
  }
  values
}

check_prior <- function(prior) {
  if (!is.list(prior) || !inherits(prior, "bnmf_prior")) {
    abort("prior", "{.arg prior} must come from {.fn bnmf_prior}, not be {describe(prior)}.")
  }
  checked <- bnmf_prior(
    prior[["w"]], prior[["h"]], prior[["shape"]], prior[["rate"]],
    clumping = prior[["clumping"]], keywords = prior[["keywords"]],
    strength = prior[["strength"]], trend = prior[["trend"]]
  )
  # Format 1 had no trend, and its NULL was not chosen but `fixed` at the usual value.
  if (isTRUE(prior$format_version == 1)) checked$trend <- FALSE
  if (isTRUE(prior$format_version == 1) || isTRUE(prior[["fixed"]])) checked$fixed <- TRUE
  checked
}

usual_priors <- function(rank, known) c(w = 0.1, h = min(0.25, if (known == rank) 1 / rank))

# Fills in the defaults, and checks the lengths, for `size` features by samples.
resolve_prior <- function(prior, size, rank, tokens, known = 0, has_keywords = FALSE) {
  prior <- check_prior(prior)
  if (!has_keywords && !is.null(prior[["keywords"]])) {
    abort("prior", "Only {.fn bnmf} and {.fn select_rank} take a prior with {.arg keywords}.")
  }
  usual <- usual_priors(rank, known)
  prior[c("w", "h")] <- list(prior$w %||% usual[["w"]], prior$h %||% usual[["h"]])
  prior$fixed <- NULL
  mean_total <- if (tokens > 0) tokens / size[2] else 1
  prior$rate <- prior$rate %||% min(max(prior$shape / mean_total, 1e-300), 1e12)
  check_length <- function(arg, count, unit) {
    if (!length(prior[[arg]]) %in% c(1, count)) {
      abort(
        "prior", "The prior's {.arg {arg}} has {length(prior[[arg]])} values.",
        "Give one, or one for each {unit}: {count}."
      )
    }
  }
  check_length("w", size[1], "feature")
  check_length("h", rank, "component")
  prior
}

#' @export
print.bnmf_prior <- function(x, ...) {
  show <- function(values) {
    if (is.null(values)) return("default")
    if (length(values) == 1) return(format(values, digits = 4))
    sprintf("%d values from %.4g to %.4g", length(values), min(values), max(values))
  }
  prior <- check_prior(x)
  fields <- lapply(prior[c("w", "h", "shape", "rate")], show)
  fields$clumping <- if (!is.null(prior[["clumping"]])) toString(prior$clumping)
  fields$strength <- prior[["strength"]]
  fields$trend <- prior[["trend"]]
  fields$keywords <- if (!is.null(prior[["keywords"]])) toString(names(prior$keywords), 70)
  print_fields("<bnmf_prior>", fields)
  invisible(x)
}
