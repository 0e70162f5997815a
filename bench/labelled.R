# What the benchmarks of classifiers share.
source("bench/common.R")

news <- dataset("news")
held_out <- yardstick$test_samples(news$counts)
train <- list(x = news$counts[, -held_out], y = news$label[-held_out])
test <- list(x = news$counts[, held_out], y = news$label[held_out])
has_gpu <- any(machine$usable[-1])

accuracy <- function(predicted) 100 * mean(as.character(predicted) == test$y)

unit_length <- function(x) {
  x@x <- x@x / rep(sqrt(Matrix::colSums(x^2)), diff(x@p))
  x
}

# The value of `code`, and the processor's time for it, which other jobs disturb least.
timed <- function(code) {
  time <- system.time(value <- code)
  list(value = value, seconds = time[["user.self"]] + time[["sys.self"]])
}
