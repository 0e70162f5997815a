# The step between a solver's state and a fit's estimates, both ways: estimates_of() and state_of().
# The state has the margins N (`features`) and M (`samples`), and any `clumps` and `factors`. Under
# the negative binomial it counts tables, while a fit is on the scale of tokens.

# The prior's part in the estimates: none under maximum likelihood.
smoothing <- function(method, prior) if (method == "em") list(w = 0, h = 0) else prior

# Under the trend, the solver's is of other means than the fit's, and of counts that were weighed.
solver_gives_likelihood <- function(model) !follows_trend(model)

# The tokens in a table of each component, in each batch. `w` is on the scale of tables.
tokens_per_table <- function(w, rho, factors) {
  if (is.null(factors)) return(drop(crossprod(w, rho)) / colSums(w))
  crossprod(w * rho, factors) / crossprod(w, factors)
}

# Margins of tables as tokens, by scale_columns(). Each sample's add up to its counts, unless it has
# missing cells.
margins_as_tokens <- function(margins, ratio, data, threads, batch = NULL, ...) {
  gaps <- if (!is.null(data$missing)) diff(data$missing@p) > 0
  totals <- replace(data$sample_totals, gaps, NA)
  scale_columns(margins, threads, 0, ratio, batch, totals, ...)
}

# The estimates of a solver's result, with their names. `ordered` takes the solver's components to
# theirs. A sampler brings its own `mean_w` and `mean_h`, and under the negative binomial its `phi`
# and `size`.
estimates_of <- function(result, data, model, method, threads) {
  added <- smoothing(method, model$prior)
  if (is.null(model[["labels"]])) result$factors <- NULL
  observed <- is.null(data$missing) && !is_negbin(model)
  totals <- if (observed) data$sample_totals else colSums(result$samples)
  found <- list(
    w = result$mean_w %||% result$features, add_w = if (is.null(result$mean_w)) added$w else 0,
    h = result$mean_h %||% with_lent(result), add_h = if (is.null(result$mean_h)) added$h else 0,
    size = if (method == "em") totals else (model$prior$shape + totals) / (model$prior$rate + 1),
    totals = totals,
    # N also holds the extra tokens of keywords.
    tokens = if (is.null(model[["keywords"]])) colSums(result$features) else rowSums(result$samples)
  )
  if (is.null(result$mean_w) && !is.null(result[["factors"]])) {
    found[c("w", "add_w")] <- list((found$w + found$add_w) * result$correction, 0)
  }
  if (is_negbin(model)) found <- tables_as_tokens(found, result, data, model, threads)

  ordered <- component_order(found$tokens, max(count_apart(model), length(model[["kept"]])))
  components <- model_components(model)
  features <- rownames(data$x)
  samples <- colnames(data$x)
  w <- proportions_of(
    found$w, found$add_w, threads,
    columns = ordered, names = list(features, components)
  )
  if (!is.null(model$known)) w[, seq_len(ncol(model$known))] <- model$known
  h <- scale_columns(
    found$h, threads, found$add_h, found[["ratio"]] %||% 1, data[["batch"]] + 1L, 1,
    rows = ordered, names = list(components, samples)
  )
  if (!is.null(found[["ratio"]])) found$size <- found$size * h$sums
  list(
    w = w, h = h$values, size = stats::setNames(found$size, samples),
    tokens = stats::setNames(found$tokens[ordered], components),
    totals = stats::setNames(found$totals, samples),
    phi = if (is_negbin(model)) stats::setNames(found$phi, features),
    own_phi = if (!is.null(found[["own_phi"]])) stats::setNames(found$own_phi, features),
    ordered = ordered
  )
}

with_lent <- function(state) {
  if (is.null(state[["lent"]])) state$samples else state$samples + state$lent
}

# Takes what estimates_of() has `found` so far to the scale of tokens.
tables_as_tokens <- function(found, result, data, model, threads) {
  found$phi <- result[["phi"]] %||% expm1(c(result$clumps))
  # A feature that is noisier than the trend has larger tables, and its weights must add up to its
  # tokens. Known components were brought to the scale of tables by the trend.
  if (!is.null(result[["own_clumps"]]) && is.null(model$known)) {
    found$own_phi <- expm1(c(result$own_clumps))
  }
  rho <- table_sizes(found[["own_phi"]] %||% found$phi)
  sampled <- !is.null(result$mean_w)
  w <- proportions_of(found$w, found$add_w, threads)
  if (sampled) w <- w / rho
  if (!is.null(model$known)) w[, seq_len(ncol(model$known))] <- model$known / rho
  ratio <- tokens_per_table(w, rho, result[["factors"]])
  weights <- data[["weights"]] %||% 1
  margins <- margins_as_tokens(
    result$samples, ratio, data, threads, data[["batch"]] + 1L,
    times = 1 / weights, kept = FALSE
  )
  found$tokens <- margins$row_sums
  tables <- if (is.null(result[["lent"]])) found$totals else colSums(found$h)
  found$totals <- data$sample_totals
  if (!is.null(data$missing)) {
    found$totals <- ifelse(diff(data$missing@p) > 0, margins$sums / weights, found$totals)
  }
  if (sampled) return(replace(found, "size", list(c(result$size))))
  # The `ratio` is left for the one pass that makes `h`, which also completes the size.
  size <- found$size / weights / (tables + sum(rep_len(found$add_h, model$rank)))
  replace(found, c("w", "add_w", "ratio", "size"), list(w * rho, 0, ratio, size))
}

# The state that gives a fit's estimates, with the `ratio` of its tokens to its tables.
state_of <- function(fit) {
  added <- smoothing(fit$method, fit$prior)
  alpha <- rep_len(added$w, nrow(fit$w))
  beta <- rep_len(added$h, nrow(fit$h))
  state <- list(ratio = 1, factors = fit[["batch_effects"]])
  w <- fit$w
  h <- fit$h
  totals <- fit$totals
  if (is_negbin(fit)) {
    state$clumps <- clumps_of(fit$phi)
    state$own_clumps <- clumps_of(fit[["own_phi"]] %||% fit$phi)
    rho <- table_sizes(fit[["own_phi"]] %||% fit$phi)
    w <- normalise_columns(w / rho)
    state$ratio <- tokens_per_table(w, rho, state$factors)
    tables <- scale_columns(h, 1, 0, 1 / state$ratio, fit[["batch"]], 1)
    size <- fit$size * sample_weights(fit) * tables$sums
    totals <- pmax(size * (fit$prior$rate + 1) - fit$prior$shape, 0) * (totals > 0)
    h <- tables$values
  }
  if (isTRUE(fit$prior[["strength"]] > 0)) {
    state$lent <- fit$prior$strength * unname(as.matrix(h %*% fit$neighbours))
    beta <- beta + state$lent
  }
  state$samples <- pmax(h * by_column(colSums(cbind(beta)) + totals, nrow(h)) - beta, 0)
  exposure <- if (is.null(state$factors)) {
    by_column(if (is_negbin(fit)) rowSums(state$samples) else fit$tokens, nrow(w))
  } else {
    state$factors %*% (rowsum(t(state$samples), fit$batch) / crossprod(state$factors, w))
  }
  c(state, list(features = pmax(w * (sum(alpha) + exposure) - alpha, 0)))
}

# What a fit's solver had learned, as far as another model shares it. `rows` are the fit's features
# in the order of the new counts.
continued_state <- function(fit, rows, model) {
  if (!is_negbin(model)) fit$family <- "poisson"
  state <- state_of(fit)
  same_batches <- identical(unname(model$labels), unname(fit[["batch"]]))
  list(
    features = state$features[rows, , drop = FALSE], samples = state$samples,
    clumps = state$clumps[rows], factors = if (same_batches) state$factors[rows, , drop = FALSE],
    own_clumps = state$own_clumps[rows], lent = state[["lent"]]
  )
}

# The tokens of each component in each fitted sample.
token_margins <- function(fit) {
  state <- state_of(fit)
  totals <- list(sample_totals = fit$totals)
  margins_as_tokens(
    state$samples, state$ratio, totals, 1, fit[["batch"]],
    names = dimnames(fit$h)
  )$values
}
