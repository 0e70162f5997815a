layer_kinds <- c("em", "mirror")
losses <- c("softmax", "simplex", "squares", "counts")

test_that("two em layers give the worked example", {
  w <- cbind(c(0.5, 0.3, 0.2), c(0.1, 0.2, 0.7))
  net <- network_shape(2, "em", 2, "softmax", 2)
  found <- double_gradient(w, cbind(diag(2), 0), c(3, 1, 2), 1, net)
  expect_close(
    c(found$theta[1], found$loss, found$at_log_w[1, 1] / w[1, 1]),
    c(0.643782308, 0.559666128, -0.162501860), 1e-9
  )
})

test_that("the gradients of each layer and loss match finite differences", {
  withr::local_seed(1)
  x <- c(19, 0, 1, 2.5, 0, 1, 1)
  for (layer in layer_kinds) {
    for (loss in losses) {
      # The first feature marks the first component so well that a mirror layer is cut off.
      for (mark in c(1, 200)) {
        w <- dirichlet_columns(7, 5, 2)
        w[1, -1] <- w[1, -1] / mark
        head <- cbind(dirichlet_columns(3, 5, 1), 0.1)
        y <- if (loss == "squares") c(1, -2, 0.5) else 2
        net <- network_shape(5, layer, 4, loss, 3, token_weight = 0.3)
        found <- double_gradient(w, head, x, y, net)
        info <- paste(layer, loss, mark)
        expect_close(found$loss, twin_loss(w, head, x, y, net), 1e-12, info)
        by_w <- finite_differences(function(at) twin_loss(exp(at), head, x, y, net), log(w))
        by_head <- finite_differences(function(at) twin_loss(w, at, x, y, net), head)
        expect_close(c(found$at_log_w, found$at_head), c(by_w, by_head), 1e-6, info)
      }
    }
  }
})

test_backends("training follows its twin, with batches and dropout", {
  x <- planted(features = 60, samples = 20, size = 25)$x
  label <- rep(1:3, length.out = 20)
  numbers <- cbind(a = sin(1:20), b = 100 + 1:20)
  standardised <- t(scale(numbers)) * sqrt(20 / 19)
  cases <- expand.grid(loss = losses, layer = layer_kinds, stringsAsFactors = FALSE)
  cases$rank <- c(3, 2, 4, 3, 18, 5, 2, 2)
  for (case in split(cases, seq_len(nrow(cases)))) {
    y <- switch(case$loss, squares = numbers, counts = NULL, factor(label))
    fit <- bnmf_supervised(
      x, y, case$rank, case$layer, if (case$loss == "simplex") "identity" else "softmax",
      layers = 3, epochs = 2, batch_size = 7, learning_rate = 0.1, dropout = 0.25, seed = 5,
      device = device
    )
    net <- network_shape(case$rank, case$layer, 3, case$loss, nrow(coef(fit)), 20 / sum(x))
    twin <- twin_training(x, if (is.matrix(y)) standardised else t(label), net, 2, 3, 0.1, 0.25, 5)
    h <- apply(x, 2, twin_layers, w = twin$w, layer = case$layer, layers = 3)
    by_weight <- order(h %*% colSums(x), decreasing = TRUE)
    info <- paste(case, collapse = " ")
    expect_close(fit$w, twin$w[, by_weight], 1e-4, info)
    expect_close(fit$h, h[by_weight, ], 1e-4, info)
    z <- twin$head %*% rbind(h, 1)
    if (case$loss == "squares") {
      expected <- t(z * apply(numbers, 2, sd) * sqrt(19 / 20) + colMeans(numbers))
      expect_close(predict(fit), expected, 1e-3, info)
    } else if (case$loss != "counts") {
      expected <- if (case$loss == "softmax") proportions(exp(z), 2) else z
      expect_close(predict(fit, type = "probability"), expected, 1e-4, info)
    }
  }
})

test_backends("long samples and high ranks pass through the layers as in the twin", {
  x <- planted(features = 700, samples = 4, size = 5000)$x
  for (layer in layer_kinds) {
    for (rank in c(1, 33, 300)) {
      fit <- bnmf_supervised(x, 1:4, rank, layer, epochs = 2, seed = 1, device = device)
      expected <- apply(x, 2, twin_layers, w = fit$w, layer = layer, layers = 10)
      expect_close(fit$h, expected, 1e-5)
      expect_close(predict(fit, x, "proportions", device = device), expected, 1e-5)
    }
  }
})

test_backends("a feature that marks one of many components does not overflow a mirror layer", {
  x <- 1000 * diag(20)
  fit <- bnmf_supervised(x, factor(1:20), 20, "mirror", epochs = 1, seed = 1, device = device)
  # The fixed point gives the marked component all 10 tokens: (10 + c) / (10 + 20 c).
  expect_close(max(predict(fit, x[, 1] / 100, "proportions", device = device)), 10.1 / 12, 1e-3)
})
