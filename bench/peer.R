# Fits one peer on one thread, with bnmf's default priors. run_peer() in common.R starts it.
files <- commandArgs(trailingOnly = TRUE)
job <- readRDS(files[1])
words <- paste0("w", seq_len(job$size[1]))
documents <- paste0("d", seq_len(job$size[2]))

fit_topicmodels <- function() {
  x <- slam::simple_triplet_matrix(
    job$j, job$i, as.integer(job$x), job$size[2], job$size[1], list(documents, words)
  )
  used <- slam::row_sums(x) > 0 # It refuses an empty document.
  x <- x[used, ]
  control <- list(alpha = 0.25, delta = 0.1, iter = job$iterations, seed = 1)
  loadNamespace("topicmodels")
  time <- system.time(fit <- topicmodels::LDA(x, job$rank, "Gibbs", control))
  h <- matrix(1 / job$rank, job$rank, job$size[2])
  h[, used] <- t(fit@gamma)
  list(w = t(exp(fit@beta)), h = h, seconds = time[["elapsed"]])
}

fit_text2vec <- function() {
  x <- Matrix::sparseMatrix(
    job$j, job$i,
    x = job$x, dims = rev(job$size), dimnames = list(documents, words), repr = "R"
  )
  set.seed(1)
  model <- text2vec::LDA$new(job$rank, doc_topic_prior = 0.25, topic_word_prior = 0.1)
  lgr::get_logger("text2vec")$set_threshold("error")
  time <- system.time(
    h <- model$fit_transform(x, n_iter = job$iterations, convergence_tol = -1, progressbar = FALSE)
  )
  # It reports both factors without the prior.
  smooth <- function(tokens, prior) proportions(t(tokens) + prior, 2)
  list(
    w = smooth(model$components, 0.1), h = smooth(h * Matrix::rowSums(x), 0.25),
    seconds = time[["elapsed"]]
  )
}

saveRDS(switch(job$peer, topicmodels = fit_topicmodels(), text2vec = fit_text2vec()), files[2])
