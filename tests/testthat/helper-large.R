# Twenty sweeps of any method.
short_fit <- function(x, method, ..., device = "cpu", cluster = NULL, restarts = 1, chains = 1) {
  control <- exactly(20, start_sweeps = 5, chains = chains, warmup = 2, draws = 3, thin = 1, ...)
  quietly(pinned(
    x, 5, method,
    restarts = restarts, seed = 1, device = device, threads = 1, cluster = cluster,
    control = control
  ))
}

# Point fits differ by rounding alone. Under Gibbs sampling rounding can flip a draw, and each flip
# moves a token or two, so the bulk of the values must agree closely and none be far off.
# The counts must settle the fit. Where they do not, as in a few chapters of Austen, the bold steps
# of the default start enlarge rounding up to 1e-3, between instruction sets as between workers.
expect_same_fit <- function(fit, other) {
  distances <- c(colSums(abs(fit$w - other$w)), colSums(abs(fit$h - other$h)))
  sampled <- fit$method == "gibbs"
  testthat::expect_lt(max(distances), if (sampled) 0.02 else 5e-5)
  testthat::expect_lt(stats::median(distances), if (sampled) 1e-3 else 1e-5)
  testthat::expect_identical(dimnames(fit$h), dimnames(other$h))
  testthat::expect_equal(fit$size, other$size, tolerance = if (sampled) 1e-3 else 1e-5)
  testthat::expect_equal(fit$scores, other$scores, tolerance = 1e-6)
  testthat::expect_equal(fit$trace, other$trace, tolerance = if (sampled) 1e-2 else 1e-4)
}

local_cluster <- function(workers, frame = parent.frame()) {
  testthat::skip_on_cran()
  cluster <- parallel::makeCluster(workers)
  stop_worker <- function(worker) {
    tryCatch(parallel::stopCluster(cluster[worker]), error = \(e) close(cluster[[worker]]$con))
  }
  withr::defer(lapply(seq_len(workers), stop_worker), frame)
  parallel::clusterCall(cluster, eval, bquote(.libPaths(.(.libPaths()))))
  cluster
}

# Runs `code` until it has written this many checkpoints, and then calls stop_with().
stop_after_checkpoints <- function(count, code, stop_with = function() invokeRestart("stop")) {
  seen <- 0
  hook <- function() if ((seen <<- seen + 1) == count) stop_with()
  package <- asNamespace("bnmf")
  suppressMessages(trace("write_rds", exit = bquote(.(hook)()), print = FALSE, where = package))
  on.exit(suppressMessages(untrace("write_rds", where = package)))
  withRestarts(suppressMessages(code), stop = function() NULL)
}
