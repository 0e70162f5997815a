# Samples that each have `each` components of a catalogue, with log-normal activities.
planted_cohort <- function(features = 45, samples = 40, rank = 7, each = 2, tokens = 500,
                           size = Inf, seed = 1) {
  withr::local_seed(seed)
  w <- dirichlet_columns(features, rank, 0.3)
  dimnames(w) <- list(paste0("f", seq_len(features)), letters[seq_len(rank)])
  activity <- replicate(samples, {
    replace(numeric(rank), sample(rank, each), tokens * stats::rlnorm(each, 0, 0.5))
  })
  dimnames(activity) <- list(colnames(w), paste0("s", seq_len(samples)))
  mean <- w %*% activity
  x <- array(stats::rnbinom(length(mean), min(size, 1e12), mu = mean), dim(mean), dimnames(mean))
  list(x = x, w = w, activity = activity, h = proportions(activity, 2))
}

# The draws of the activities under fixed parameters, as components by draws. Each of many copies of
# the sample is a chain of its own.
fixed_draws <- function(counts, w, prevalence, mean, spread, size, device, copies = 200) {
  start <- list(
    prevalence = prevalence, mean = mean, spread = spread, adjustment = rep(1, nrow(w)), size = size
  )
  running <- list(device = device, threads = 2L, seed = 1)
  control <- bnmf_control(chains = 1, warmup = 100, draws = 100, thin = 2)
  x <- as_counts(matrix(counts, length(counts), copies))
  draws <- sample_activities(new_cohort(x, w), start, running, control, learn = FALSE)$draws
  h <- as_simulated(draws, as.integer(c(ncol(w) * copies, 100)), list(NULL, NULL))
  matrix(as.matrix(h), ncol(w)) * by_column(c(draws$size), ncol(w))
}

substitutions <- with(
  expand.grid(
    right = c("A", "C", "G", "T"), left = c("A", "C", "G", "T"),
    change = c("C>A", "C>G", "C>T", "T>A", "T>C", "T>G"), stringsAsFactors = FALSE
  ),
  data.frame(left, from = substr(change, 1, 1), to = substr(change, 3, 3), right)
)

spell_as <- function(format) {
  do.call(sprintf, c(paste0(format, "%1$.0s%2$.0s%3$.0s%4$.0s"), substitutions))
}

channels <- spell_as("%1$s[%2$s>%3$s]%4$s")
