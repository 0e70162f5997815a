#' Predict from supervised components
#'
#' `predict()` gives the class or outcome of new samples, and `coef()` what each component says
#' about it. New samples pass through the layers that the fit was trained with, each on its own.
#'
#' @param object A result of [bnmf_supervised()].
#' @param newdata Counts without `NA`, a vector for one sample, or `NULL` for the fitted samples.
#'   Features are matched by name if both sides have names. One that `newdata` lacks counts as zero
#'   and one that the fit lacks is left out, with a message.
#' @inheritParams common-arguments
#' @param type The `"response"`, the `"probability"` of each class, the `"proportions"` of the
#'   components, or the `"counts"` that fall to them. A fit without a response gives proportions by
#'   default.
#' @return `predict()`: the response as a factor with the levels of `y`, as a numeric vector, or as
#'   a matrix with a row for each sample if `y` had several columns. The other types are matrices
#'   with a column for each sample.
#'
#'   `coef()`: a matrix of classes, or columns of `y`, by components. A column is the output for a
#'   sample made of that component alone, so `coef(fit) %*% fit$h` is the output for the fitted
#'   samples: centred logits under the softmax link, probabilities under the identity link, and
#'   numbers in the units of `y`.
#' @examples
#' fit <- bnmf_supervised(austen$counts[, -1], austen$label[-1], rank = 6, seed = 1)
#' predict(fit, austen$counts[, 1])
#' round(predict(fit, austen$counts[, 1], type = "probability"), 3)
#' round(coef(fit), 1)
#' @export
predict.bnmf_supervised <- function(object, newdata = NULL,
                                    type = c("response", "probability", "proportions", "counts"),
                                    ..., samples_in = c("columns", "rows"), device = "auto",
                                    threads = NULL) {
  check_dots_empty(...)
  check_supervised(object, "object")
  type <- if (missing(type) && object$loss == "counts") "proportions" else check_choice(type)
  if (type == "response" && object$loss == "counts") {
    abort("argument", 'The fit has no response. Ask for {.code type = "proportions"}.')
  }
  if (type == "probability" && !object$loss %in% c("softmax", "simplex")) {
    abort("argument", "Probabilities need classes. Fit again with {.arg y} as a factor.")
  }
  device <- check_device(device)
  threads <- resolve_threads(threads)

  samples <- if (is.null(newdata)) {
    object[c("h", "totals")]
  } else {
    run_layers(object, new_samples(object, newdata, samples_in, threads), device, threads)
  }
  h <- samples$h
  switch(type,
    proportions = h,
    counts = layer_tokens(h, samples$totals),
    probability = class_probabilities(object, h),
    response = predicted_response(object, h)
  )
}

#' @rdname predict.bnmf_supervised
#' @importFrom stats coef
#' @export
coef.bnmf_supervised <- function(object, ...) {
  check_dots_empty(...)
  check_supervised(object, "object")
  object$coefficients
}

run_layers <- function(fit, new, device, threads) {
  if (sum(new$data$missing) > 0) {
    abort(
      "counts", "{.arg newdata} has missing cells, which the layers cannot use.",
      "Drop those samples, or write 0 if none was seen."
    )
  }
  x <- new$data$x
  args <- list(
    x = x, w_by_feature = t(new$known), network = network_shape(ncol(fit$w), fit$layer, fit$layers),
    threads = threads
  )
  seconds <- sweep_seconds(x, ncol(fit$w), fit$layers, threads)
  result <- on_device(device, seconds, function(gpu) {
    native("apply_network", c(args, gpu = gpu), "Samples", ncol(x))
  })
  h <- structure(normalise_columns(result$h), dimnames = list(colnames(fit$w), colnames(x)))
  list(h = h, totals = new$data$sample_totals)
}

# The proportions without their smoothing, scaled to the samples' totals.
layer_tokens <- function(h, totals) {
  smoothed <- h * by_column(totals + layer_smoothing * nrow(h), nrow(h))
  normalise_columns(pmax(smoothed - layer_smoothing, 0)) * by_column(totals, nrow(h))
}

predicted_response <- function(fit, h) {
  outputs <- t(fit$coefficients %*% h)
  if (fit$loss != "squares") return(predicted_classes(fit, max.col(outputs, "first"), colnames(h)))
  if (ncol(outputs) > 1) outputs else stats::setNames(c(outputs), colnames(h))
}

# A level that no sample had gets zero.
class_probabilities <- function(fit, h) {
  outputs <- fit$coefficients %*% h
  if (fit$loss == "softmax") {
    outputs <- exp(outputs - by_column(apply(outputs, 2, max), nrow(outputs)))
  }
  result <- matrix(0, length(fit$levels), ncol(h), dimnames = list(fit$levels, colnames(h)))
  result[match(fit$classes, fit$levels), ] <- normalise_columns(outputs)
  result
}
