# Keywords tie a component to a few features: see `Keyword` in src/sweep/model.h.

# A named list of character vectors. An entry without a name takes its first keyword's.
check_keywords <- function(keywords) {
  is_words <- function(words) {
    (is.character(words) || is.factor(words)) && length(words) > 0 && !anyNA(words)
  }
  # A dictionary of quanteda keeps each entry in a list, with any entries beneath it.
  if (is.list(keywords)) keywords <- lapply(as.list(keywords), unlist, use.names = FALSE)
  if (!is.list(keywords) || !length(keywords) %in% 1:1024 || !all(vapply(keywords, is_words, NA))) {
    abort(
      "prior", "{.arg keywords} must be a list with the names of some features for each of up to",
      '1,024 components, such as {.code list(sport = c("ball", "team"))}.'
    )
  }
  keywords <- lapply(keywords, \(words) unique(as.character(words)))
  given <- names(keywords) %||% character(length(keywords))
  lacking <- is.na(given) | !nzchar(given)
  given[lacking] <- vapply(keywords[lacking], `[`, "", 1)
  stats::setNames(keywords, make.unique(given))
}

# The model with its prior's keywords as pairs of a `feature` and a `component`, both from zero.
with_keywords <- function(model, data) {
  keywords <- check_prior(model$prior)[["keywords"]]
  if (is.null(keywords)) return(model)
  if (is.null(rownames(data$x))) {
    abort("prior", "{.arg keywords} are matched by name, but the features of {.arg x} have none.")
  }
  words <- unlist(keywords, use.names = FALSE)
  features <- lapply(words, match_keyword, rownames(data$x), data$feature_totals > 0)
  found <- lengths(features) > 0
  component <- rep(rep(seq_along(keywords), lengths(keywords)), lengths(features))
  pairs <- unique(cbind(unlist(features), component, deparse.level = 0))
  empty <- names(keywords)[tabulate(component, length(keywords)) == 0]
  if (length(empty) > 0) {
    abort(
      "prior", "{.arg x} has no counts of any keyword of {.val {empty}}.",
      "Spell them as its features are spelled, such as {describe(rownames(data$x)[1])}."
    )
  }
  if (!all(found)) {
    warn(
      "keywords",
      "{.arg x} has no counts of {.val {unique(words[!found])}}, so {?it is/they are} left out."
    )
  }
  model$keywords <- list(
    feature = pairs[, 1] - 1L, component = count_known(model$known) + pairs[, 2] - 1L,
    names = names(keywords)
  )
  model
}

# The features that a keyword stands for: the one of that name, or else those that fit it, where `*`
# is any letters and `?` is one.
match_keyword <- function(word, features, occurring) {
  at <- match(word, features, 0)
  if (at == 0 && grepl("[*?]", word, useBytes = TRUE)) {
    escaped <- gsub("([][{}()+^$|.\\\\])", "\\\\\\1", drawable(word))
    pattern <- paste0("^", gsub("*", ".*", chartr("?", ".", escaped), fixed = TRUE), "$")
    at <- grep(pattern, drawable(features))
  }
  as.integer(at[at > 0][occurring[at]])
}

# The first components, which keep their places: the known ones, and those with keywords.
count_apart <- function(model) count_known(model$known) + length(model[["keywords"]]$names)

# Free components must be there to take the common features.
keyword_rank <- function(model) {
  count <- length(model[["keywords"]]$names)
  if (count > 0) as.integer(min(count_apart(model) + max(ceiling(count / 5), 2), 1024))
}
