x <- sparse(planted(300, 90, 5, size = 150)$x)
shards <- write_shards(x, tempfile(), block_size = 500)
cluster <- local_cluster(2, environment())

test_backends("two workers give the fit of one process", backends = devices, {
  for (method in c(point_methods, "gibbs")) {
    alone <- short_fit(x, method, device = device)
    expect_same_fit(short_fit(x, method, device = device, cluster = cluster), alone)
    together <- short_fit(shards, method, device = device, cluster = cluster, block_memory = 2e4)
    expect_same_fit(together, alone)
    expect_identical(together$device, alone$device)
  }
  expect_close(together$draws$size, alone$draws$size, 0.01)
  continued <- function(...) bnmf(x, method = "vb", start = alone, control = exactly(5), ...)
  expect_same_fit(continued(cluster = cluster, device = device), continued(device = device))
})

test_that("workers may differ in their instruction sets, and outnumber the blocks", {
  parallel::clusterCall(cluster[1], Sys.setenv, BNMF_ISA = "baseline")
  withr::defer(parallel::clusterCall(cluster, Sys.unsetenv, "BNMF_ISA"))
  wide <- function(...) {
    bnmf(shards, 11, "vb", start = "random", seed = 1, control = exactly(9), ...)
  }
  expect_same_fit(wide(cluster = cluster), wide())
  one <- write_shards(x, withr::local_tempdir())
  expect_same_fit(short_fit(one, "em", cluster = cluster), short_fit(x, "em"))
})

test_that("both ends of a cluster's sockets are found, and no other", {
  skip_on_os("windows")
  ports <- socket_ports(cluster)
  expect_identical(send_promptly(ports[1]), 2L)
  expect_identical(ask_workers(cluster, "send_promptly", lapply(ports, list)), list(1L, 1L))
  expect_identical(send_promptly(NA_integer_), 0L)
})

test_that("restarts, chains and folds are spread over the workers", {
  gaps <- replace(x, 1:9, NA)
  expect_identical(
    short_fit(gaps, "vb", restarts = 5, cluster = cluster), short_fit(gaps, "vb", restarts = 5)
  )
  expect_identical(
    short_fit(x, "gibbs", chains = 3, cluster = cluster), short_fit(x, "gibbs", chains = 3)
  )
  choose <- function(counts, ...) {
    select_rank(counts, 2:4, 3, seed = 1, device = "cpu", threads = 1, control = exactly(15), ...)
  }
  expect_identical(choose(x, cluster = cluster), choose(x))
  expect_equal(choose(shards, cluster = cluster), choose(x), tolerance = 1e-5)
  expect_refusal(bnmf(x, 2, cluster = 2), "argument", "makeCluster")
})

test_backends("missing cells are spread too, with restarts and a checkpoint", backends = devices, {
  gaps <- withr::with_seed(1, replace(as.matrix(x), sample(length(x), 2000), NA))
  for (method in c(point_methods, "gibbs")) {
    fit <- function(...) short_fit(gaps, method, restarts = 2, device = device, ...)
    spread <- fit(cluster = cluster, checkpoint = withr::local_tempfile())
    expect_same_fit(spread, fit())
  }
})

test_that("after Ctrl-C the workers stop, and the cluster is usable", {
  skip_without_ctrl_c()
  processes <- unlist(parallel::clusterCall(cluster, Sys.getpid))
  # A terminal sends the signal to the workers too.
  for (restarts in 1:2) {
    targets <- paste(c(Sys.getpid(), if (restarts > 1) processes), collapse = " ")
    system(sprintf("(sleep 1; kill -INT %s)", targets), wait = FALSE)
    ended <- tryCatch(
      bnmf(austen$counts, 30, restarts = restarts, cluster = cluster, control = exactly(1e8)),
      interrupt = function(e) "interrupted"
    )
    expect_identical(ended, "interrupted")
    idle <- parallel::clusterEvalQ(cluster, is.null(asNamespace("bnmf")$worker$session))
    expect_identical(idle, list(TRUE, TRUE))
  }
  expect_same_fit(short_fit(x, "em", cluster = cluster), short_fit(x, "em"))
})

test_that("Ctrl-C during a long message leaves the cluster usable, or says that it is not", {
  skip_without_ctrl_c()
  # The worker signals in the midst of reading, when the message has it load a package.
  interrupt_sending <- function(cluster, also_worker) {
    parallel::clusterCall(cluster, eval, bquote({
      targets <- c(.(Sys.getpid()), if (.(also_worker)) Sys.getpid())
      setHook(packageEvent("splines", "onLoad"), \(...) tools::pskill(targets, tools::SIGINT))
    }), globalenv())
    data <- prepare_counts(x, "columns", 1L)
    data$more <- list(loadNamespace("splines"), raw(5e7))
    way <- new_way("cpu", 1, cluster)
    tryCatch(with_workers(data, way, 1, 0, identity), interrupt = identity, error = identity)
  }
  spared <- cluster[1]
  expect_s3_class(interrupt_sending(spared, FALSE), "interrupt")
  expect_same_fit(short_fit(x, "em", cluster = cluster), short_fit(x, "em"))
  # Whether the worker survives depends on the version of R.
  struck <- local_cluster(1)
  said <- capture_messages(interrupt_sending(struck, TRUE))
  if (length(said) > 0) expect_match(said, "Start a new cluster")
  if (length(said) == 0) expect_identical(parallel::clusterCall(struck, sqrt, 4), list(2))
})

test_that("a reply that is late, half read or never asked for does not reach the next call", {
  send_call(cluster[[1]], Sys.sleep, list(0.5))
  expect_true(discard_replies(cluster))
  expect_identical(parallel::clusterCall(cluster, sqrt, 4), list(2, 2))
  lapply(cluster, send_call, numeric, list(1e6))
  readBin(cluster[[2]]$con, "raw", 1001)
  expect_true(discard_replies(cluster))
  expect_identical(parallel::clusterCall(cluster, sqrt, 9), list(3, 3))
})

test_that("a worker's error reaches the caller, and leaves the cluster usable", {
  damaged <- write_shards(x, withr::local_tempdir(), block_size = 2000)
  path <- rev(damaged$blocks$path)[1]
  bytes <- readBin(path, "raw", 1e6)
  writeBin(replace(bytes, 900, !bytes[900]), path)
  expect_refusal(short_fit(damaged, "em", cluster = cluster), "shard", "worker 2.*is damaged")
  expect_identical(parallel::clusterCall(cluster, sqrt, 4), list(2, 2))
})

test_that("a dead worker is an error, and the fit resumes on a cluster of another size", {
  skip_on_os("windows")
  doomed <- local_cluster(3)
  process <- parallel::clusterCall(doomed, Sys.getpid)[[2]]
  path <- withr::local_tempfile()
  fit <- function(...) short_fit(shards, "vb", checkpoint = path, checkpoint_seconds = 0, ...)
  expect_refusal(
    stop_after_checkpoints(12, fit(cluster = doomed), \() tools::pskill(process, tools::SIGKILL)),
    "cluster", "worker has died"
  )
  expect_gt(length(readRDS(path)$progress$snapshot$trace$moved), 3)
  expect_message(resumed <- fit(cluster = cluster), "Resuming")
  expect_same_fit(resumed, short_fit(x, "vb"))
})

test_that("an MPI cluster works", {
  needs <- c(system.file(package = "Rmpi"), system.file(package = "snow"), Sys.which("mpiexec"))
  skip_if(!all(nzchar(needs)), "needs MPI")
  paths <- c(withr::local_tempfile(fileext = ".R"), withr::local_tempfile())
  # Few sweeps, since Rmpi has a worker collect its garbage after every reply.
  fit <- bquote(bnmf::bnmf(
    bnmf::count_shards(.(dirname(shards$blocks$path[1]))), 5,
    start = "random", seed = 1, cluster = cluster, control = bnmf::bnmf_control(3, 0)
  ))
  script <- bquote({
    cluster <- parallel::makeCluster(2, type = "MPI")
    saveRDS(.(fit), .(paths[2]))
    # stopCluster() hangs under Open MPI 4.
    Rmpi::mpi.abort(0)
  })
  writeLines(deparse(script), paths[1])
  withr::local_envvar(
    OMPI_ALLOW_RUN_AS_ROOT = 1, OMPI_ALLOW_RUN_AS_ROOT_CONFIRM = 1,
    OMPI_MCA_rmaps_base_oversubscribe = 1, OMPI_MCA_btl = "self,tcp",
    OMPI_MCA_btl_tcp_if_include = "lo", OMPI_MCA_oob_tcp_if_include = "lo",
    PRTE_MCA_rmaps_default_mapping_policy = ":oversubscribe", # as Open MPI 5 spells it
    R_LIBS = paste(.libPaths(), collapse = ":")
  )
  rscript <- file.path(R.home("bin"), "Rscript")
  system2("mpiexec", c("-n", 1, rscript, paths[1]), stdout = FALSE, stderr = FALSE, timeout = 120)
  expect_same_fit(readRDS(paths[2]), quietly(eval(fit, list(cluster = NULL))))
})

test_that("a rank is chosen on a cluster as it is without one", {
  choose <- function(...) {
    suppressMessages(bnmf(planted(size = 200)$x, seed = 1, device = "cpu", threads = 1, ...))
  }
  expect_same_fit(choose(cluster = cluster), choose())
})
