# Fits one peer on one thread, with bnmf's default priors, and takes its CPU time. run_peer() in
# common.R starts it.
files <- commandArgs(trailingOnly = TRUE)
job <- readRDS(files[1])
words <- paste0("w", seq_len(job$size[1]))
documents <- paste0("d", seq_len(job$size[2]))

# For peers that report their factors without a prior, and so give some held-out tokens no chance.
with_priors <- function(feature_tokens, sample_tokens) {
  list(w = proportions(feature_tokens + 0.1, 2), h = proportions(sample_tokens + 0.25, 2))
}

# For factors whose product is the expected counts.
from_product <- function(w, h) with_priors(t(t(w) * rowSums(h)), h * colSums(w))

cpu_seconds <- function(code) sum(system.time(code)[c("user.self", "sys.self")])

counts <- function() Matrix::sparseMatrix(job$i, job$j, x = job$x, dims = job$size)

in_environment <- function(...) file.path(R.home(), "..", "..", ...)

fit_topicmodels <- function() {
  x <- slam::simple_triplet_matrix(
    job$j, job$i, as.integer(job$x), job$size[2], job$size[1], list(documents, words)
  )
  used <- slam::row_sums(x) > 0 # It refuses an empty document.
  x <- x[used, ]
  control <- list(alpha = 0.25, delta = 0.1, iter = job$iterations, seed = 1)
  loadNamespace("topicmodels")
  seconds <- cpu_seconds(fit <- topicmodels::LDA(x, job$rank, "Gibbs", control))
  h <- matrix(1 / job$rank, job$rank, job$size[2])
  h[, used] <- t(fit@gamma)
  list(w = t(exp(fit@beta)), h = h, seconds = seconds)
}

fit_text2vec <- function() {
  x <- Matrix::sparseMatrix(
    job$j, job$i,
    x = job$x, dims = rev(job$size), dimnames = list(documents, words), repr = "R"
  )
  set.seed(1)
  model <- text2vec::LDA$new(job$rank, doc_topic_prior = 0.25, topic_word_prior = 0.1)
  lgr::get_logger("text2vec")$set_threshold("error")
  seconds <- cpu_seconds(
    h <- model$fit_transform(x, n_iter = job$iterations, convergence_tol = -1, progressbar = FALSE)
  )
  c(with_priors(t(model$components), t(h * Matrix::rowSums(x))), seconds = seconds)
}

fit_rcppml <- function() {
  x <- counts()
  loss <- if (job$peer == "rcppml-kl") list(loss = "gp", dispersion = "none")
  settings <- list(tol = 0, maxit = job$iterations, seed = 1, threads = 1, resource = "cpu")
  loadNamespace("RcppML")
  seconds <- cpu_seconds(fit <- do.call(RcppML::nmf, c(list(x, job$rank), loss, settings)))
  c(from_product(fit@w, fit@d * fit@h), seconds = seconds)
}

# It refuses empty lines. With `markers`, the time is that of de_analysis().
fit_fasttopics <- function() {
  x <- counts()
  features <- Matrix::rowSums(x) > 0
  samples <- Matrix::colSums(x) > 0
  x <- Matrix::t(x[features, samples])
  set.seed(1)
  loadNamespace("fastTopics")
  seconds <- cpu_seconds(fit <- fastTopics::fit_poisson_nmf(
    x, job$rank,
    numiter = job$iterations, control = list(extrapolate = TRUE, nc = 1), verbose = "none"
  ))
  w <- matrix(0, job$size[1], job$rank)
  h <- matrix(0, job$rank, job$size[2])
  w[features, ] <- fit$F
  h[, samples] <- t(fit$L)
  found <- from_product(w, h)
  if (isTRUE(job$markers)) {
    seconds <- cpu_seconds(tests <- fastTopics::de_analysis(fit, x, verbose = FALSE))
    found$marks <- replace(w > Inf, features, (tests$lfsr < 0.05 & tests$postmean > 0) %in% TRUE)
  }
  c(found, seconds = seconds)
}

# The program reads counts.mtx, prints its time, and writes w.bin and h.bin.
run_program <- function(program, arguments) {
  Matrix::writeMM(counts(), file.path(tempdir(), "counts.mtx"))
  arguments <- shQuote(c(arguments, tempdir(), job$peer, job$rank, job$iterations))
  seconds <- as.double(system2(in_environment("bin", program), arguments, stdout = TRUE))
  read <- function(file, lines) readBin(file.path(tempdir(), file), 0, lines * job$rank)
  w <- matrix(read("w.bin", job$size[1]), ncol = job$rank)
  list(w = w, h = matrix(read("h.bin", job$size[2]), nrow = job$rank), seconds = seconds)
}

fit_python <- function() {
  fit <- run_program("python", "bench/peer.py")
  if (job$peer != "sklearn-nmf") return(replace(fit, "w", list(proportions(fit$w, 2))))
  c(from_product(fit$w, fit$h), seconds = fit$seconds)
}

fit_mallet <- function() {
  fit <- run_program("java", c("-cp", in_environment("dist", "*"), "bench/Peer.java"))
  c(with_priors(fit$w, fit$h), seconds = fit$seconds)
}

# The usual pipeline: log counts per 10,000, the 2,000 most variable genes, scaled, and their
# principal components.
fit_harmony <- function() {
  set.seed(job$seed)
  logged <- log1p(1e4 * proportions(as.matrix(counts()), 2))
  variable <- utils::head(order(-apply(logged, 1, stats::var)), 2000)
  components <- stats::prcomp(t(logged[variable, ]), scale. = TRUE, rank. = job$rank)$x
  mixed <- harmony::RunHarmony(components, job$batch, max_iter = job$iterations, verbose = FALSE)
  list(h = t(mixed))
}

fit <- switch(job$peer,
  topicmodels = fit_topicmodels,
  text2vec = fit_text2vec,
  rcppml = ,
  "rcppml-kl" = fit_rcppml,
  fasttopics = fit_fasttopics,
  mallet = fit_mallet,
  harmony = fit_harmony,
  fit_python
)
saveRDS(fit(), files[2])
