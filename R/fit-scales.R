# Under the negative binomial the solvers share tables, which are clumps of tokens, while a fit is
# on the scale of tokens. A table of feature i holds rho[i] tokens on average.

is_negbin <- function(fit) identical(fit[["family"]], "negbin")

table_sizes <- function(phi) ifelse(phi > 0, phi / log1p(phi), 1)

# The tokens in a table of each component, in each sample. `w` is on the scale of tables.
tokens_per_table <- function(w, rho, factors, batch) {
  if (is.null(factors)) return(drop(crossprod(w, rho)) / colSums(w))
  (crossprod(w * rho, factors) / crossprod(w, factors))[, batch, drop = FALSE]
}

# Margins of tables as tokens. Each sample's add up to its counts, unless it has missing cells.
margins_as_tokens <- function(margins, ratio, data) {
  tokens <- margins * ratio
  found <- colSums(tokens)
  exact <- found > 0 & (if (is.null(data$missing)) TRUE else diff(data$missing@p) == 0)
  tokens * by_column(ifelse(exact, data$sample_totals / found, 1), nrow(tokens))
}

# The estimates of a solver's result, with their names. `ordered` takes the solver's components to
# theirs. A sampler brings its own `mean_w` and `mean_h`, and under the negative binomial its `phi`
# and `size`.
estimates_of <- function(result, data, model, method, threads) {
  added <- smoothing(method, model$prior)
  observed <- is.null(data$missing) && !is_negbin(model)
  totals <- if (observed) data$sample_totals else colSums(result$samples)
  found <- list(
    w = result$mean_w %||% result$features, add_w = if (is.null(result$mean_w)) added$w else 0,
    h = result$mean_h %||% result$samples, add_h = if (is.null(result$mean_h)) added$h else 0,
    size = if (method == "em") totals else (model$prior$shape + totals) / (model$prior$rate + 1),
    totals = totals,
    # N also holds the extra tokens of keywords.
    tokens = if (is.null(model[["keywords"]])) colSums(result$features) else rowSums(result$samples)
  )
  if (is.null(result$mean_w) && !is.null(result[["factors"]])) {
    found[c("w", "add_w")] <- list((found$w + found$add_w) * result$correction, 0)
  }
  if (is_negbin(model)) found <- tables_as_tokens(found, result, data, model, threads)

  ordered <- component_order(found$tokens, count_apart(model))
  components <- model_components(model)
  features <- rownames(data$x)
  samples <- colnames(data$x)
  w <- proportions_of(
    found$w, found$add_w, threads,
    columns = ordered, names = list(features, components)
  )
  if (!is.null(model$known)) w[, seq_len(ncol(model$known))] <- model$known
  h <- proportions_of(found$h, found$add_h, threads, ordered, names = list(components, samples))
  list(
    w = w, h = h, size = stats::setNames(found$size, samples),
    tokens = stats::setNames(found$tokens[ordered], components),
    totals = stats::setNames(found$totals, samples),
    phi = if (is_negbin(model)) stats::setNames(found$phi, features), ordered = ordered
  )
}

# Takes what estimates_of() has `found` so far to the scale of tokens.
tables_as_tokens <- function(found, result, data, model, threads) {
  found$phi <- result[["phi"]] %||% expm1(result$clumps)
  rho <- table_sizes(found$phi)
  sampled <- !is.null(result$mean_w)
  w <- proportions_of(found$w, found$add_w, threads)
  if (sampled) w <- w / rho
  if (!is.null(model$known)) w[, seq_len(ncol(model$known))] <- model$known / rho
  ratio <- tokens_per_table(w, rho, result[["factors"]], data[["batch"]] + 1L)
  margins <- margins_as_tokens(result$samples, ratio, data)
  found$tokens <- rowSums(margins)
  found$totals <- if (is.null(data$missing)) data$sample_totals else colSums(margins)
  if (sampled) return(replace(found, "size", list(c(result$size))))
  h <- proportions_of(found$h, found$add_h, threads) * ratio
  scaled <- list(w = w * rho, h = h, size = found$size * colSums(h), add_w = 0, add_h = 0)
  replace(found, names(scaled), scaled)
}

# A fit on the scale of tables, with the `ratio` that takes it back.
as_tables <- function(fit) {
  if (!is_negbin(fit)) return(fit)
  rho <- table_sizes(fit$phi)
  fit$w <- normalise_columns(fit$w / rho)
  fit$ratio <- tokens_per_table(fit$w, rho, fit$batch_effects, as.integer(fit[["batch"]]))
  fit$size <- fit$size * colSums(fit$h / fit$ratio)
  fit$h <- normalise_columns(fit$h / fit$ratio)
  fit$totals <- pmax(fit$size * (fit$prior$rate + 1) - fit$prior$shape, 0) * (fit$totals > 0)
  fit$tokens <- rowSums(sample_margins(fit))
  fit
}

# N and M, back from the estimates.
feature_margins <- function(fit) {
  alpha <- rep_len(smoothing(fit$method, fit$prior)$w, nrow(fit$w))
  exposure <- if (is.null(fit[["batch"]])) {
    by_column(fit$tokens, nrow(fit$w))
  } else {
    by_batch <- rowsum(t(sample_margins(fit)), fit$batch)
    fit$batch_effects %*% (by_batch / crossprod(fit$batch_effects, fit$w))
  }
  pmax(fit$w * (sum(alpha) + exposure) - alpha, 0)
}

sample_margins <- function(fit) {
  beta <- rep_len(smoothing(fit$method, fit$prior)$h, nrow(fit$h))
  pmax(fit$h * by_column(sum(beta) + fit$totals, nrow(fit$h)) - beta, 0)
}

# The tokens of each component in each fitted sample.
token_margins <- function(fit) {
  if (!is_negbin(fit)) return(sample_margins(fit))
  tables <- as_tables(fit)
  margins_as_tokens(sample_margins(tables), tables$ratio, list(sample_totals = fit$totals))
}
