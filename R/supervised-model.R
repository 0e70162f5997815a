#' Components that predict a response
#'
#' [bnmf()] finds the components that explain the counts, which need not be those that predict the
#' samples' classes or outcomes. This finds components that do. A few steps of inference, the
#' *layers*, give a sample's proportions of the components, and a linear map takes those to the
#' response. The components and the map are trained together by back-propagation.
#'
#' @section Layers:
#' A sample `x` with total `n` starts from equal proportions `p` of the `K` components. With
#' `g = t(w) %*% (x / (w %*% p))` and `c = 0.1`:
#' * `"em"` sets `p` to `(p * g + c) / (n + c * K)`.
#' * `"mirror"` multiplies `p` by `exp((g + c / p) / (n + c * K))` and normalises it. The exponent
#'   is cut off at 3, without which short samples overflow.
#'
#' @section Training:
#' The optimiser Adam trains the logits of `w` and the linear map on mini-batches, at a rate that
#' falls linearly to zero. A step touches only the features that occur in its mini-batch. With
#' classes, components start as the classes' totals, so a `rank` of at least the number of classes
#' works best. Training has no test of convergence: judge it on samples that were held out.
#'
#' @inheritParams common-arguments
#' @param y The response, in the order of the samples. A factor, text or logical values are up to
#'   1,024 classes, learnt by cross-entropy. Numbers, as a vector or as a matrix with a row for each
#'   sample, are standardised and learnt by squared error. `NULL` maximises the likelihood of the
#'   counts.
#' @param rank The number of components, from 1 to 1,024.
#' @param layer The kind of layer; see "Layers".
#' @param link For classes. `"softmax"` turns the linear output into probabilities. Under
#'   `"identity"` it is the probabilities already, because each component's coefficients are kept
#'   a distribution over the classes.
#' @param layers The number of layers, up to 100.
#' @param epochs Passes over the samples. `NULL` means 5, or as many as make 150 steps; without
#'   classes, twice that.
#' @param batch_size The most samples in a step. `NULL` means a thirtieth of them, from 32 to 500.
#' @param learning_rate The first rate of the logits, at most 1; the linear map takes twice this.
#'   `NULL` means 0.05, and 0.1 without classes.
#' @param dropout The share of the non-zeros that each epoch leaves out at random, up to 0.95.
#' @return A `bnmf_supervised`, which is also a `bnmf_fit` as [bnmf()] describes it. `h` is the
#'   output of the last layer. A row of `trace` is an epoch: its `objective` is minus the mean loss,
#'   and `moved` includes the noise of dropout. `converged` is `NA`. It also has:
#'
#'   * `coefficients`: see [coef.bnmf_supervised()].
#'   * `classes`, `levels`, `ordered`: the classes that occur in `y`, all its levels, and whether
#'     they are ordered.
#'   * `layer`, `layers`, `loss`, and the other settings as `training`.
#'
#'   The result does not depend on the number of threads.
#' @references
#' Chen, He, Shen, Xiao, He, Gao, Song and Deng (2015). End-to-end learning of LDA by mirror-descent
#' back propagation over a deep architecture. NIPS.
#'
#' Kingma and Ba (2015). Adam: a method for stochastic optimization. ICLR.
#' @seealso [predict.bnmf_supervised()], [kernel_svm()]
#' @examples
#' test <- seq(1, 269, by = 5)
#' fit <- bnmf_supervised(austen$counts[, -test], austen$label[-test], rank = 6, seed = 1)
#' fit
#' mean(predict(fit, austen$counts[, test]) == austen$label[test])
#' top_features(fit, n = 2)
#' @export
bnmf_supervised <- function(x, y, rank, layer = c("em", "mirror"), link = c("softmax", "identity"),
                            ..., layers = 10, epochs = NULL, batch_size = NULL,
                            learning_rate = NULL, dropout = 0.5, samples_in = c("columns", "rows"),
                            seed = NULL, device = "auto", threads = NULL) {
  check_dots_empty(...)
  if (missing(y)) abort("response", "{.arg y} is missing. Give classes, numbers or NULL.")
  rank <- check_rank(rank)
  layer <- check_choice(layer)
  link <- check_choice(link)
  layers <- check_whole(layers, 1, max_layers)
  device <- check_device(device)
  threads <- resolve_threads(threads)
  data <- prepare_counts(x, samples_in, threads)
  require_tokens(data)
  target <- prepare_target(y, link, data$x, samples_in)
  samples <- ncol(data$x)
  training <- resolve_training(epochs, batch_size, learning_rate, dropout, samples, target)

  network <- network_shape(rank, layer, layers, target$loss, target$outputs, samples / data$tokens)
  args <- c(training, list(
    data = data, label = target$label - 1L, response = as.double(target$standardised),
    network = network, seed = resolve_seed(seed), threads = threads
  ))
  seconds <- sweep_seconds(data$x, rank, layers * training$epochs, threads)
  result <- on_device(device, seconds, function(gpu) {
    native("train_network", c(args, gpu = gpu), "Samples", samples * (training$epochs + 1))
  })
  new_supervised(result, args, target, training)
}

max_layers <- 100
max_outputs <- 1024
layer_smoothing <- 0.1

network_shape <- function(rank, layer, layers, loss = "counts", outputs = 0, token_weight = 1) {
  list(
    rank = rank, layer = layer, layers = layers, loss = loss, outputs = outputs,
    smoothing = layer_smoothing, token_weight = token_weight
  )
}

# The loss that `y` calls for, and `y` as that loss reads it.
prepare_target <- function(y, link, x, samples_in) {
  if (!is.null(y)) y <- check_response(y, x, samples_in)
  if (is_label(y)) {
    target <- as_classes(y, max_outputs)
    loss <- if (link == "softmax") "softmax" else "simplex"
    return(c(target, list(loss = loss, outputs = length(target$classes), names = target$classes)))
  }
  if (link != "softmax") {
    abort("argument", "{.arg link} is for classes only. Leave it out, or make {.arg y} a factor.")
  }
  if (is.null(y)) list(loss = "counts", outputs = 0) else standardise(as.matrix(y))
}

standardise <- function(y) {
  if (ncol(y) < 1 || ncol(y) > max_outputs) {
    abort("response", "{.arg y} has {ncol(y)} columns. Give from 1 to {max_outputs}.")
  }
  centre <- colMeans(y)
  deviations <- t(y) - centre
  spread <- sqrt(rowMeans(deviations^2))
  flat <- which(!is.finite(spread) | spread == 0 | apply(y, 2, function(y) all(y == y[1])))[1]
  if (!is.na(flat)) {
    abort(
      "response", if (ncol(y) > 1) "Column {flat} of", "{.arg y} does not vary, or is too large",
      "or small to square. Drop it or rescale it."
    )
  }
  list(
    loss = "squares", outputs = ncol(y), standardised = deviations / spread, centre = centre,
    spread = spread, names = colnames(y)
  )
}

resolve_training <- function(epochs, batch_size, learning_rate, dropout, samples, target) {
  # Without classes, the start knows nothing and there is further to go.
  effort <- if (is.null(target$classes)) 2 else 1
  batch_size <- batch_size %||% min(max(samples %/% 30, 32), 500)
  batch_size <- min(check_whole(batch_size, 1, arg = "batch_size"), samples)
  batches <- ceiling(samples / batch_size)
  epochs <- epochs %||% (effort * max(5, ceiling(150 / batches)))
  list(
    epochs = check_whole(epochs, 1, max(1, 1e9 %/% batches), "epochs"), batch_size = batch_size,
    learning_rate = check_number(learning_rate %||% (effort * 0.05), 0, 1, "learning_rate"),
    dropout = check_number(dropout, 0, 0.95)
  )
}
