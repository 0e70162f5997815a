# A grid of 20 by 20 spots, with one type on each side.
position <- as.matrix(expand.grid(x = 1:20, y = 1:20))
side <- 1 + (position[, "x"] > 10)
graph <- neighbour_graph(position, 4)
spots <- function(tokens, type = side) {
  w <- proportions(planted(60, rank = 2)$w + 0.02, 2)
  withr::with_seed(2, matrix(stats::rpois(60 * 400, w[, type] * tokens), 60))
}
right <- function(fit, type = side) max(table(max.col(t(fit$h)) == type))
leaning <- function(strength) bnmf_prior(0.1, 0.25, strength = strength)

test_that("neighbours are the nearest others of the same group", {
  points <- withr::with_seed(1, matrix(stats::runif(90), 30))
  rownames(points) <- paste0("s", 1:30)
  group <- stats::setNames(rep(c("a", "b", "c"), c(26, 3, 1)), rownames(points))
  distance <- as.matrix(stats::dist(points)) + ifelse(outer(group, group, `==`) & !diag(30), 0, Inf)
  near <- apply(distance, 2, \(d) rank(d) <= 5 & is.finite(d))
  expected <- t(t(near) / pmax(colSums(near), 1))
  expect_equal(as.matrix(neighbour_graph(points, 5, rev(group))), expected)
  days <- as.Date("2020-01-01") + c(0, 1, 5, 6, 20)
  expect_identical(neighbour_graph(days, 1)@i + 1L, c(2L, 1L, 4L, 3L, 4L))
  together <- neighbour_graph(rep(1, 10), 3)
  expect_identical(c(sum(Matrix::diag(together)), unique(diff(together@p))), c(0, 3))
  expect_gt(mean(tabulate(neighbour_graph(rep(1:3, each = 12), 3)@i + 1L, 36) > 0), 0.9)
  expect_refusal(neighbour_graph(replace(points, 33, NA)), "argument", 'NA.*"s3"')
  expect_refusal(neighbour_graph(letters), "argument", "numbers or dates")
})

test_backends("sweeps with neighbours follow their twin", {
  x <- replace(planted(30, 25, size = 20)$x, 1:3, NA)
  ring <- as.matrix(neighbour_graph(1:25, 2, rep(1:2, c(24, 1))))
  for (rank in c(3, 20)) {
    fit <- function(sweeps, ...) {
      control <- exactly(sweeps, momentum = FALSE)
      bnmf(x, rank, family = "poisson", ..., seed = 1, device = device, control = control)
    }
    first <- fit(2, prior = usual_prior)
    s <- with(state_of(first), list(n = features, m = samples))
    prior <- twin_prior(x, rank)
    lent <- 0 * s$m
    for (sweep in 1:4) {
      lent <- 7 * proportions(0.25 + lent + s$m, 2) %*% ring
      w <- proportions(0.1 + s$n, 2)
      h <- proportions(0.25 + lent + s$m, 2)
      means <- function(k) outer(w[, k], h[k, ] * (1 + colSums(s$m)) / (prior$rate + 1))
      total <- Reduce(`+`, lapply(seq_len(rank), means))
      s <- twin_share(x, rank, expected = means, function(k) {
        own <- pmin(x, 1) * means(k) / total
        (0.1 + pmax(s$n[, k] - own, 0)) / sum(0.1 + s$n[, k]) *
          (0.25 + pmax((s$m + lent)[k, col(x)] - own, 0))
      })
    }
    found <- fit(4, start = first, prior = leaning(7), neighbours = ring)
    expect_close(found$h, proportions(0.25 + lent + s$m, 2), 2e-4)
    expect_close(found$w, proportions(0.1 + s$n, 2), 2e-4)
    expect_close(found$neighbourhood, cbind((found$h %*% ring)[, -25], found$h[, 25]), 1e-12)
  }
})

test_backends("shallow spots borrow strength, and shuffled ones do not", backends = devices, {
  x <- spots(8)
  fit <- function(...) suppressMessages(bnmf(x, 2, ..., seed = 1, device = device))
  smoothed <- fit(neighbours = graph)
  expect_gt(smoothed$prior$strength, 0)
  expect_identical(utils::tail(smoothed$choices$what, 1), "strength")
  expect_gt(right(smoothed), max(right(fit()) + 20, 390))
  shuffled <- withr::with_seed(1, sample(400))
  expect_identical(fit(neighbours = graph[shuffled, shuffled])$prior$strength, 0)
})

test_that("a sharp boundary and a lone spot survive where the counts are clear", {
  type <- replace(side, 205, 2)
  for (prior in list(bnmf_prior(), leaning(100))) {
    fit <- bnmf(spots(500, type), 2, prior = prior, neighbours = graph, seed = 1)
    expect_identical(right(fit, type), 400L)
  }
})

test_that("neighbours go with the other options, shards and checkpoints", {
  x <- structure(spots(30), dimnames = list(paste0("f", 1:60), paste0("s", 1:400)))
  fit <- function(x, ..., neighbours = graph) {
    bnmf(
      x, 2, ..., prior = leaning(30), known = known, family = "negbin",
      batch = rep(1:2, each = 200), neighbours = neighbours, seed = 1, device = "cpu", threads = 1
    )
  }
  known <- cbind(a = rowSums(x[, side == 1]) + 1)
  plain <- fit(x)
  expect_gt(right(plain), 395)
  expect_close(bnmf(x, start = plain, control = exactly(1))$h, plain$h, 0.02)
  named <- structure(as.matrix(graph), dimnames = dimnames(x)[c(2, 2)])
  expect_identical(fit(x, neighbours = 3 * named[400:1, 400:1] + diag(400))$h, plain$h)
  shards <- write_shards(x, withr::local_tempdir(), block_size = 2000)
  expect_close(fit(shards)$h, plain$h, 1e-3)
  control <- bnmf_control(checkpoint = withr::local_tempfile(), checkpoint_seconds = 0)
  stop_after_checkpoints(6, fit(x, control = control))
  expect_identical(suppressMessages(fit(x, control = control))$h, plain$h)
  cluster <- local_cluster(2)
  expect_identical(fit(x, cluster = cluster)$h, plain$h)
  expect_refusal(fit(shards, cluster = cluster), "cluster", "`neighbours`")
})

test_that("numbered positions are matched by name only where the numbers are the samples'", {
  x <- spots(30)
  fit <- function(names, sheet) {
    colnames(x) <- names
    neighbours <- neighbour_graph(sheet, 4)
    unname(bnmf(x, 2, prior = leaning(30), neighbours = neighbours, seed = 1)$h)
  }
  sheet <- data.frame(position + withr::with_seed(1, stats::runif(800, 0, 0.1)))
  plain <- fit(NULL, sheet)
  rownames(sheet) <- 1001:1400
  expect_close(fit(1001:1400, sheet[400:1, ]), plain, 1e-4)
  expect_identical(fit(paste0("s", 1:400), sheet), plain)
})

test_that("effects rest on the counts, not on the smoothed shares", {
  skip_if_not_installed("estimatr")
  x <- spots(30)
  data <- data.frame(row = position[, "y"])
  fit <- bnmf(x, 2, prior = leaning(100), neighbours = graph, seed = 1)
  effects <- function(fit) suppressMessages(component_effects(fit, x, ~row, data, replicate = NA))
  unsmoothed <- replace(fit, "h", list(predict(fit, x)))
  expect_equal(effects(fit)$se, effects(unsmoothed)$se)
})

test_that("a wrong graph is refused, with its fault", {
  x <- structure(spots(8), dimnames = list(NULL, paste0("s", 1:400)))
  fit <- function(neighbours, ...) bnmf(x, 2, neighbours = neighbours, ...)
  expect_refusal(fit(graph[-1, -1]), "argument", "399 by 399.*400 samples")
  expect_refusal(fit(-graph), "argument", "weight -0.25")
  expect_refusal(fit(replace(as.matrix(graph), 2, NA)), "argument", "weight NA")
  expect_refusal(fit(`colnames<-`(graph, paste0("s", 0:399))), "argument", '"s0"')
  expect_refusal(fit(`colnames<-`(graph, 1001:1400)), "argument", '"1001"')
  expect_refusal(fit(graph, method = "gibbs"), "argument", '"collapsed"')
  expect_refusal(fit(NULL, prior = leaning(5)), "prior", "no `neighbours`")
})
