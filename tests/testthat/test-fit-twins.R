test_that("the twin's Philox gives the published words", {
  words <- twin_philox(list(0, 0, 0, 0), c(0, 0))
  expect_equal(c(words), c(0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8))
})

compare <- function(x, rank, method, sweeps, device, ..., threads = 1, known = NULL) {
  prior <- c(twin_prior(x, rank, ...), list(known = known))
  fit <- pinned(
    x, rank, method, bnmf_prior(...), known,
    start = "random", seed = 7, device = device, threads = threads, control = exactly(sweeps)
  )
  expect_twin(fit, twin_fit(x, twin_start(x, prior, 7), prior, method, sweeps), prior)
  fit
}

test_backends("each method follows its twin sweep by sweep", {
  x <- planted()$x
  for (method in point_methods) {
    for (sweeps in c(1:6, 12)) compare(x, 3, method, sweeps, device)
  }
})

test_backends("a momentum step that overshoots is discarded, as by the twin", {
  x <- planted(rank = 2, size = 30, seed = 3)$x
  for (method in c("vb", "em")) {
    prior <- twin_prior(x, 2)
    trace <- twin_fit(x, twin_start(x, prior, 7), prior, method, 40)$trace
    first <- which(trace$discarded)[1]
    expect_true(compare(x, 2, method, first + 2, device)$trace$discarded[first])
  }
})

test_backends("every shape of kernel follows the twin", {
  x <- planted(37, 9, size = 150)$x
  for (rank in c(1, 2, 5, 8, 11, 16, 17, 29, 33, 49, 64, 65, 128, 130, 256, 257)) {
    for (method in point_methods) compare(x, rank, method, 2, device)
  }
  compare(x, 1024, "collapsed", 2, device)
})

test_backends("priors by feature and by component follow the twin", {
  x <- planted()$x
  for (method in c("collapsed", "vb")) {
    compare(x, 3, method, 8, device, w = 1:40 / 30, h = c(0.05, 2, 0.7), shape = 3, rate = 0.2)
    compare(x, 3, method, 3, device, w = 0.004, h = 0.01)
  }
})

test_backends("long lines and threads follow the twin", {
  wide <- planted(60, 1500, size = 300)$x
  for (method in point_methods) compare(wide, 4, method, 5, device, threads = 3)
  compare(t(wide), 4, "collapsed", 5, device, threads = 2)
})

test_backends("lines of every length, cut into runs, follow the twin", {
  lengths <- c(1, 31, 32, 33, 255, 256, 257, 513, 2048, 2049, 2305, 2560, 4096, 4097)
  x <- withr::with_seed(1, t(vapply(lengths, function(n) {
    replace(numeric(4097), sample.int(4097, n), 1 + stats::rpois(n, 1))
  }, numeric(4097))))
  for (counts in list(x, t(x))) {
    compare(counts, 8, "collapsed", 2, device)
    compare(counts, 3, "em", 2, device)
  }
})

test_backends("features that are swept a tile at a time follow the twin", backends = "cpu", {
  x <- withr::with_seed(1, matrix(stats::rpois(3 * 21000, 0.4), 21000))
  x[5, 2] <- NA
  compare(x, 73, "collapsed", 2, device, threads = 2)
  compare(x, 73, "em", 1, device)
})

test_backends("the bold steps after the default start follow their twin", {
  x <- replace(planted(40, 100, 5, size = 60)$x, c(3, 500), NA)
  prior <- twin_prior(x, 8)
  fit <- \(control) pinned(x, 8, seed = 1, device = device, control = control)
  path <- withr::local_tempfile()
  stop_after_checkpoints(2, fit(exactly(12, checkpoint = path, checkpoint_seconds = 0)))
  snapshot <- readRDS(path)$progress$snapshot
  expect_length(snapshot$trace$moved, 0)
  started <- list(n = t(snapshot$features$now), m = snapshot$samples$now)
  twin <- twin_bold_fit(x, started, prior, 12)
  expect_gt(min(twin$trace$moved[-1]), 2e-3)
  expect_twin(fit(exactly(12)), twin, prior)
})

test_backends("fractional counts follow the twin, with one warning", {
  x <- planted()$x * 0.3
  for (method in point_methods) {
    expect_warning(compare(x, 3, method, 6, device), class = "bnmf_warning_fractional")
  }
})

test_backends("vb and em start from a short collapsed fit", {
  x <- planted()$x
  prior <- twin_prior(x, 3)
  warm <- pinned(x, 3, seed = 7, device = device, control = exactly(6))
  warm <- list(n = state_of(warm)$features, m = state_of(warm)$samples)
  for (method in c("vb", "em")) {
    fit <- pinned(x, 3, method, seed = 7, device = device, control = exactly(4, start_sweeps = 6))
    expect_twin(fit, twin_fit(x, warm, prior, method, 4), prior)
  }
})

test_backends("missing cells and known components follow the twin", {
  truth <- planted()
  gaps <- withr::with_seed(1, replace(truth$x, sample(1200, 300), NA))
  known <- structure(truth$w + 1e-4, dimnames = list(rownames(gaps), NULL)) / 1.004
  for (method in point_methods) {
    for (rank in c(3, 11)) compare(gaps, rank, method, 7, device, w = 0.3, h = 0.6, shape = 2)
    compare(truth$x, 3, method, 7, device, known = known)
    compare(truth$x, 4, method, 7, device, known = known[, 1:2])
    compare(gaps, 4, method, 7, device, known = known[, 1, drop = FALSE])
  }
})
