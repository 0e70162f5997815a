# The layers and losses of bnmf_supervised() in plain R. `head` is outputs by components and bias.
twin_layers <- function(w, x, layer, layers) {
  rank <- ncol(w)
  theta <- rep(1 / rank, rank)
  for (l in seq_len(layers)) {
    g <- drop(crossprod(w, x / (w %*% theta)))
    if (layer == "em") {
      theta <- (theta * g + 0.1) / (sum(x) + 0.1 * rank)
    } else {
      theta <- proportions(theta * exp(pmin((g + 0.1 / theta) / (sum(x) + 0.1 * rank), 3)))
    }
  }
  theta
}

twin_loss <- function(w, head, x, y, net) {
  theta <- twin_layers(w, x, net$layer, net$layers)
  z <- drop(head %*% c(theta, 1))
  switch(net$loss,
    softmax = log(sum(exp(z))) - z[y],
    simplex = -log(z[y]),
    squares = sum((z - y)^2),
    counts = -net$token_weight * sum(x * log(w %*% theta))
  )
}

finite_differences <- function(f, at, step = 1e-5) {
  slope <- function(i) {
    (f(replace(at, i, at[i] + step)) - f(replace(at, i, at[i] - step))) / (2 * step)
  }
  replace(at, seq_along(at), vapply(seq_along(at), slope, 0))
}

# The package's own passes over one sample, in double.
double_gradient <- function(w, head, x, y, net) {
  result <- native("network_gradient", list(
    network = net, x = x, w_by_feature = t(w), head = head,
    label = if (net$loss %in% c("softmax", "simplex")) y - 1 else 0, response = as.double(y)
  ))
  result$at_log_w <- t(matrix(result$at_log_w, ncol(w)))
  result$at_head <- outer(result$at_outputs, c(result$theta, 1))
  result
}

twin_words <- function(low, high, purpose, seed, step) {
  twin_philox(list(low, high, step, purpose * 2^24), c(seed, 0))
}

twin_network_start <- function(x, y, net, seed) {
  uniform <- function(lines, word) {
    words <- function(k) twin_words(seq(0, lines), 0, 64, seed, k)[seq_len(lines), word]
    matrix((vapply(seq_len(net$rank) - 1, words, numeric(lines)) + 0.5) / 2^32, lines, net$rank)
  }
  noise <- function(lines) -log(uniform(lines, 1))
  if (!net$loss %in% c("softmax", "simplex")) {
    w <- rowSums(x) / net$rank * (0.5 + 0.5 * noise(nrow(x)))
    return(list(w = w + 0.1, head = cbind(2 * uniform(net$outputs, 2) - 1, numeric(net$outputs))))
  }
  own <- outer(seq_len(net$outputs), seq_len(net$rank), "-") %% min(net$outputs, net$rank) == 0
  shares <- own[y, ] * if (net$rank > net$outputs) noise(ncol(x)) else 1
  head <- if (net$loss == "simplex") proportions(exp(5 * own), 2) else 5 * own
  list(w = x %*% shares + 0.1, head = cbind(head, 0))
}

# The samples of each batch, and the counts that dropout leaves.
twin_epoch <- function(x, batches, dropout, seed, epoch) {
  for (j in seq_len(ncol(x))) {
    cells <- which(x[, j] > 0)
    words <- t(twin_words(j - 1, seq(0, length(cells) %/% 4), 66, seed, epoch))
    x[cells[words[seq_along(cells)] < dropout * 2^32], j] <- 0
  }
  shuffled <- order(twin_words(seq_len(ncol(x)) - 1, 0, 65, seed, epoch)[, 1])
  list(x = x, batches = split(shuffled, rep(1:batches, diff((0:batches * ncol(x)) %/% batches))))
}

# Training, on the gradients that finite differences have checked. `y` has a column for each sample.
twin_training <- function(x, y, net, epochs, batches, rate, dropout, seed) {
  start <- twin_network_start(x, c(y), net, seed)
  w <- proportions(start$w, 2)
  head <- start$head
  first <- second <- owed <- 0 * w
  head_first <- head_second <- 0 * head
  last <- rep(0, nrow(w))
  step <- 0
  move <- function(first, second) {
    size <- rate * (1 - (step - 1) / (epochs * batches))
    -size * first / (1 - 0.9^step) / sqrt(second / (1 - 0.999^step) + 1e-16)
  }
  for (epoch in seq_len(epochs) - 1) {
    dealt <- twin_epoch(x, batches, dropout, seed, epoch)
    for (batch in dealt$batches) {
      step <- step + 1
      passes <- lapply(batch, function(j) double_gradient(w, head, dealt$x[, j], y[, j], net))
      mean_of <- function(name) Reduce(`+`, lapply(passes, `[[`, name)) / length(batch)
      rows <- rowSums(dealt$x[, batch]) > 0
      owed <- owed + rep(colSums(mean_of("at_log_w")) * length(batch), each = nrow(w))
      slope <- mean_of("at_log_w") - w * owed / length(batch)
      first[rows, ] <- (0.9^(step - last) * (first - slope) + slope)[rows, ]
      second[rows, ] <- (0.999^(step - last) * second + 0.001 * slope^2)[rows, ]
      owed[rows, ] <- 0
      last[rows] <- step
      w <- proportions(w * exp(rows * move(first, second)), 2)

      slope <- mean_of("at_head")
      if (net$loss == "simplex") slope <- head * sweep(slope, 2, colSums(head * slope))
      head_first <- 0.9 * head_first + 0.1 * slope
      head_second <- 0.999 * head_second + 0.001 * slope^2
      change <- 2 * move(head_first, head_second)
      head <- if (net$loss != "simplex") {
        head + change
      } else {
        cbind(proportions((head * exp(change))[, seq_len(net$rank)], 2), 0)
      }
    }
  }
  list(w = w, head = head)
}
