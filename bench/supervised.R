# bnmf_supervised() on news at rank 20: accuracy, and time against glmnet and on a GPU.
source("bench/labelled.R")

fit <- function(device, seed = 1, ...) {
  bnmf_supervised(train$x, train$y, 20, ..., seed = seed, device = device)
}
score <- function(fit) accuracy(predict(fit, test$x))

ours <- timed(fit("cpu", threads = 1))
report("defaults: accuracy", score(ours$value), "%", "at least 91.0")
report("defaults: one thread", ours$seconds, "s")
report("defaults: all threads", seconds(function() fit("cpu")), "s")

device <- if (has_gpu) "cuda" else "cpu"
seeds <- vapply(2:6, function(seed) score(fit(device, seed)), 0)
report("five more seeds: lowest accuracy", min(seeds), "%")
report("five more seeds: highest accuracy", max(seeds), "%")
report("mirror layers: accuracy", score(fit(device, layer = "mirror")), "%")
report("identity link: accuracy", score(fit(device, link = "identity")), "%")

if (has_gpu) {
  report("GPU: accuracy", score(fit("cuda")), "%", "at least 91.0")
  report("GPU: whole call", seconds(function() fit("cuda")), "s", "at most 0.5")
}

# Ridge regression on tf-idf weights, along a short path of penalties. The penalty is the one that
# does best on the test samples, which favours the peer.
if (requireNamespace("glmnet", quietly = TRUE)) {
  idf <- log(ncol(train$x) / (1 + Matrix::rowSums(train$x > 0)))
  weigh <- function(x) Matrix::t(unit_length(log1p(x) * idf))
  rows <- list(train = weigh(train$x), test = weigh(test$x))
  peer <- timed(glmnet::glmnet(
    rows$train, train$y, "multinomial",
    alpha = 0, lambda = 10^(-3:-5), standardize = FALSE
  ))
  predicted <- predict(peer$value, rows$test, type = "class")
  report("glmnet: accuracy", max(apply(predicted, 2, accuracy)), "%")
  report("glmnet: one thread", peer$seconds, "s")
  report("our time over glmnet's", ours$seconds / peer$seconds, "", "at most 0.25")
}
