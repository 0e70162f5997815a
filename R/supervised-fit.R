new_supervised <- function(result, args, target, training) {
  x <- args$data$x
  rank <- args$network$rank
  totals <- stats::setNames(args$data$sample_totals, colnames(x))
  h <- normalise_columns(result$h)
  tokens <- drop(h %*% totals)
  by_weight <- component_order(tokens, 0)
  components <- component_names(rank)
  w <- normalise_columns(result$w[, by_weight, drop = FALSE])
  h <- h[by_weight, , drop = FALSE]
  coefficients <- head_coefficients(result$head, target, rank)[, by_weight, drop = FALSE]
  dimnames(w) <- list(rownames(x), components)
  dimnames(h) <- list(components, colnames(x))
  dimnames(coefficients) <- list(target$names, components)

  fit <- list(
    w = w, h = h, size = totals, tokens = stats::setNames(tokens[by_weight], components),
    totals = totals, known = 0L,
    trace = data.frame(
      sweep = seq_along(result$loss), moved = result$moved, objective = -result$loss,
      discarded = FALSE
    ),
    converged = NA, scores = -result$loss[training$epochs], cells = prod(dim(x)),
    method = "supervised", family = "poisson", default_rate = TRUE,
    prior = resolve_prior(bnmf_prior(h = layer_smoothing), dim(x), rank, args$data$tokens),
    coefficients = coefficients, classes = target$classes, levels = target$levels,
    ordered = target$ordered, layer = args$network$layer, layers = args$network$layers,
    loss = target$loss, training = training, device = result$device, threads = args$threads,
    seed = args$seed, format_version = fit_format_version
  )
  fit$log_lik <- fit_log_lik(fit, args$data)
  fit$dispersion <- measure_dispersion(fit, args$data)
  structure(fit, class = c("bnmf_supervised", "bnmf_fit"))
}

# Proportions sum to one, so the bias can go into every component's coefficients.
head_coefficients <- function(head, target, rank) {
  head <- matrix(head, target$outputs, rank + 1)
  joined <- head[, seq_len(rank), drop = FALSE] + head[, rank + 1]
  switch(target$loss,
    softmax = joined - by_column(colMeans(joined), nrow(joined)),
    simplex = normalise_columns(joined),
    squares = joined * target$spread + target$centre,
    joined
  )
}

check_supervised <- function(fit, arg) {
  check_fit(fit, arg)
  require_whole(c(layers = isTRUE(fit$layers %in% seq_len(max_layers))), arg)
}

supervised_fields <- function(fit) {
  fields <- fit_fields(fit)
  outputs <- nrow(fit$coefficients)
  response <- switch(fit$loss,
    softmax = paste(outputs, "classes, softmax link"),
    simplex = paste(outputs, "classes, identity link"),
    squares = paste(outputs, if (outputs == 1) "number" else "numbers"),
    "none"
  )
  c(fields[c("counts", "rank")], list(
    response = response, layers = paste(fit$layers, fit$layer), device = fit$device,
    epochs = paste0(
      big_number(nrow(fit$trace)), ", last loss ", signif(-utils::tail(fit$trace$objective, 1), 3)
    )
  ))
}

#' @export
print.bnmf_supervised <- function(x, ...) {
  check_supervised(x, "x")
  print_fields("<bnmf_supervised>", supervised_fields(x))
  invisible(x)
}

#' @export
summary.bnmf_supervised <- function(object, ...) {
  check_supervised(object, "object")
  result <- NextMethod()
  result$overview <- supervised_fields(object)
  result
}
