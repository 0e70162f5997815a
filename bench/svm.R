# kernel_svm() on news scaled to unit length: against e1071 on 4,000 posts, and on all the posts.
source("bench/labelled.R")

train$x <- unit_length(train$x)
test$x <- unit_length(test$x)
set.seed(1)
some <- sort(sample(ncol(train$x), 4000))

run <- function(samples, kernel = "rbf", ...) {
  model <- kernel_svm(train$x[, samples], train$y[samples], kernel, 10, 1, offset = 1, ...)
  list(model = model, classes = predict(model, test$x, ...))
}

compare <- function(kernel) {
  ours <- timed(run(some, kernel, device = "cpu", threads = 1))
  rows <- lapply(list(train = train$x[, some], test = test$x), Matrix::t)
  peer <- timed({
    model <- e1071::svm(
      rows$train, train$y[some],
      kernel = sub("rbf", "radial", kernel), cost = 10, gamma = 1, coef0 = 1, scale = FALSE,
      fitted = FALSE
    )
    predict(model, rows$test, decision.values = TRUE)
  })
  # It names each pair in the order in which the classes first occur.
  theirs <- t(attr(peer$value, "decision.values"))
  theirs <- rbind(theirs, `rownames<-`(-theirs, sub("(.*)/(.*)", "\\2/\\1", rownames(theirs))))
  decisions <- predict(ours$value$model, test$x, "decision")
  say <- function(what, ...) report(paste0(kernel, ", 4,000 posts: ", what), ...)
  say("same class as e1071", 100 * mean(ours$value$classes == peer$value), "%", "at least 99.5")
  difference <- max(abs(decisions - theirs[rownames(decisions), ]))
  say("largest difference of decisions", difference, "", "at most 0.01")
  say("fit and predict, one thread", ours$seconds, "s")
  say("e1071", peer$seconds, "s")
  say("times faster", peer$seconds / ours$seconds, "", if (kernel == "rbf") "at least 10")
}
if (requireNamespace("e1071", quietly = TRUE)) {
  for (kernel in c("rbf", "linear", "polynomial")) compare(kernel)
}

all <- seq_len(ncol(train$x))
ours <- timed(run(all, device = "cpu", threads = 1))
report("rbf, all posts: accuracy", accuracy(ours$value$classes), "%")
report("rbf, all posts: fit and predict, one thread", ours$seconds, "s")
report("rbf, all posts: all threads", seconds(function() run(all, device = "cpu"), 1), "s")
if (has_gpu) {
  same <- 100 * mean(run(all, device = "cuda")$classes == ours$value$classes)
  report("rbf, all posts: same class on the GPU", same, "%")
  report("rbf, all posts: GPU", seconds(function() run(all, device = "cuda")), "s", "at most 3")
}
