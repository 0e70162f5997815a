x <- planted(14, 11, size = 40)$x + 3 * diag(1, 14, 11) + outer(1:14 > 11, 1:11 == 1)
bld_methods <- eval(formals(bld)$method)
on_any_device <- c("ascent", "mult", "add", "appr")

test_that("log_joint() gives the expected values, for arrays and lists", {
  for (case in expected_cases("log-joint")) {
    # The file's value for this case is 6e-8 from the one below, which was computed to 50 digits.
    # Its terms reach 3e8, where doubles are 6e-8 apart.
    large <- case$note == "counts near 1e6"
    value <- if (large) -22546290.16110071318 else case$value
    parts <- lapply(asplit(case$x, 3), Matrix::Matrix, sparse = TRUE)
    for (s in list(case$x, parts)) {
      expect_close(log_joint(s, case$prior), value, if (large) 6e-8 else 1e-8, case$note)
    }
  }
  expect_refusal(log_joint(x), "counts", "three dimensions")
  expect_refusal(log_joint(list(x, x[-1, ])), "counts", "same size")
  expect_refusal(log_joint(list(x, -x)), "counts", "s\\[\\[2\\]\\].*negative")
  expect_refusal(log_joint(list(x, x), bnmf_prior(h = 1:3)), "prior", "each component: 2")
})

test_backends("the gradient methods follow their twins", {
  for (rank in c(3, 19)) {
    for (h in c(0.3, 2)) {
      prior <- twin_prior(x, rank, 0.5, h)
      run <- function(method, ...) {
        control <- exactly(4, ...)
        bld(
          x, rank, method, bnmf_prior(0.5, h), 1, control, whole = FALSE, seed = 3, device = device
        )
      }
      for (method in c("mult", "add")) {
        twin <- twin_gradient_steps(x, prior, method, 4, 3)
        expect_shares(run(method), twin, x, 2e-4)
        expect_shares(run(method, exact_digamma = TRUE), twin, x, 5e-5)
      }
      expect_shares(
        run("add", add_rate = 0.1), twin_gradient_steps(x, prior, "add", 4, 3, 0.1), x, 2e-4
      )
      expect_shares(run("appr"), twin_factored_steps(x, prior, 4, 3), x, 5e-4)
    }
  }
})

test_backends("steps follow their twins for counts of all sizes, in samples of all lengths", {
  counts <- withr::with_seed(1, {
    sizes <- matrix(ceiling(exp(stats::runif(7000, -3, 6))), 700)
    sizes * (row(sizes) <= c(700, 1, 2, 15, 16, 17, 33, 5, 600, 3)[col(sizes)])
  })
  counts[1:64, 1] <- 1:64
  for (rank in c(4, 7, 10, 16, 37)) {
    for (method in c("mult", "add")) {
      twin <- twin_gradient_steps(counts, twin_prior(counts, rank, 0.5, 2), method, 2, 3)
      fit <- bld(
        counts, rank, method, bnmf_prior(0.5, 2), 1, exactly(2),
        whole = FALSE, seed = 3, device = device, threads = 2
      )
      expect_shares(fit, twin, counts, 2e-3)
    }
  }
})

test_backends("ascent follows its twin, and its whole sweeps never lower log p(S)", {
  cells <- twin_cells(x)
  for (rank in c(3, 19)) {
    prior <- twin_prior(x, rank, 0.5, 0.5)
    margins <- twin_start(x, prior, 3)
    for (sweep in 1:2) margins <- twin_plain(x, margins, prior)
    for (sweep in 1:3) {
      margins <- twin_cell_margins(twin_ascent_step(margins, cells, prior, twin_relax), cells)
    }
    run <- function(whole) {
      control <- exactly(3, start_sweeps = 2, momentum = FALSE, polish = FALSE)
      bld(
        x, rank, "ascent", bnmf_prior(0.5, 0.5), 1, control, whole = whole, seed = 3,
        device = device
      )
    }
    expect_shares(run(FALSE), twin_ascent_step(margins, cells, prior, twin_relax), x, 2e-4)

    values <- NULL
    for (sweep in 1:30) {
      s <- twin_ascent_step(margins, cells, prior, twin_mode)
      margins <- twin_cell_margins(s, cells)
      values <- c(values, twin_f(margins, prior) - sum(lgamma(s + 1)))
    }
    expect_gte(min(diff(values)), -1e-9)
    expect_equal(run(TRUE)$log_joint, values[30])
    expect_shares(run(TRUE), s, x, 0)
  }
})

test_backends("allocations are whole and sum to the counts exactly, under any prior", {
  counts <- cbind(rbind(x, 0), 0)
  counts[1, 1] <- 1234
  for (method in if (device == "cpu") bld_methods else on_any_device) {
    for (value in c(1e-300, 0.01, 1, 1e9)) {
      for (rank in c(1, 4, 40)) {
        prior <- bnmf_prior(value, value)
        fit <- bld(counts, rank, method, prior, 2, bnmf_control(15), seed = 1, device = device)
        s <- as.array(fit)
        expect_true(all(rowSums(s, dims = 2) == counts) && all(s == round(s) & s >= 0))
        expect_equal(fit$log_joint, log_joint(fit$allocation, prior))
      }
    }
  }
})

test_backends("counts beyond single precision still sum exactly", backends = devices, {
  counts <- x * 1e12 + 1
  for (method in on_any_device) {
    control <- bnmf_control(10, polish = FALSE)
    fit <- bld(counts, 3, method, restarts = 1, control = control, seed = 1, device = device)
    expect_true(all(rowSums(as.array(fit), dims = 2) == counts))
  }
})

test_that("no single token can gain by moving after icm, or after ascent's polish", {
  counts <- x[1:5, 1:4]
  prior <- twin_prior(counts, 3)
  for (method in c("icm", "ascent")) {
    fit <- bld(counts, 3, method, restarts = 1, seed = 2)
    s <- as.array(fit)
    expect_equal(twin_log_joint(s, prior), fit$log_joint)
    moved <- function(from, k) {
      to <- rbind(c(from[1:2], k))
      s[rbind(from)] <- s[rbind(from)] - 1
      twin_log_joint(replace(s, to, s[to] + 1), prior)
    }
    values <- apply(
      which(s > 0, arr.ind = TRUE), 1, function(from) vapply(1:3, moved, 0, from = from)
    )
    expect_lte(max(values), fit$log_joint + 1e-9)
  }
  expect_gte(bld(x, 3, "icm", seed = 2)$log_joint, bld(x, 3, "greedy", seed = 2)$log_joint)
})

test_that("a huge count takes few sweeps, and no part of it can gain by moving", {
  counts <- replace(x, 1, 1e7)
  prior <- twin_prior(counts, 3)
  fit <- bld(counts, 3, restarts = 1, seed = 1, device = "cpu")
  expect_lt(nrow(fit$trace), 200)
  s <- as.array(fit)
  moves <- expand.grid(from = 1:3, to = 1:3, tokens = 10^(0:6))
  values <- apply(moves[s[1, 1, moves$from] >= moves$tokens, ], 1, function(move) {
    s[1, 1, move[1]] <- s[1, 1, move[1]] - move[3]
    s[1, 1, move[2]] <- s[1, 1, move[2]] + move[3]
    twin_log_joint(s, prior)
  })
  expect_lte(max(values), fit$log_joint + 1e-5)
})

test_that("greedy gives each token to the largest gain", {
  # In one cell the order cannot matter.
  s <- c(0, 0, 0)
  h <- c(3, 1.7, 0.4)
  for (token in 1:25) s <- s + (1:3 == which.max((h + s) / (s + 1)))
  fit <- bld(matrix(25), 3, "greedy", bnmf_prior(h = h))
  expect_identical(c(as.array(fit)), sort(s, decreasing = TRUE))
})

test_backends("the default finds the best allocation of each toy", backends = devices, {
  for (case in expected_cases("log-evidence")) {
    fit <- bld(case$x, case$rank, prior = case$prior, seed = 1, device = device)
    expect_close(fit$log_joint, case$max_log_marginal, 1e-8)
    expect_close(log_joint(fit$allocation, fit$prior), fit$log_joint, 1e-8)
  }
})

test_backends("the default far outdoes bnmf-algs on the trees of BCI", backends = devices, {
  skip_if(!nzchar(system.file(package = "vegan")))
  trees <- t(get(utils::data("BCI", package = "vegan", envir = environment())))
  best <- function(w, h) bld(trees, 4, prior = bnmf_prior(w, h, 1, 0.01), seed = 1, device = device)
  expect_gt(best(1, 1)$log_joint, -17000)
  expect_gt(best(0.25, 0.5)$log_joint, -16800)
})

test_backends("a decomposition is a fit, and the same for the same seed", backends = devices, {
  for (method in on_any_device) {
    run <- function() {
      bld(austen$counts[, 1:40], 3, method, control = bnmf_control(8), seed = 1, device = device)
    }
    fit <- run()
    expect_identical(run(), fit)
    expect_valid_fit(fit, austen$counts[, 1:40])
  }
  expect_identical(dimnames(fit$allocation$C2), dimnames(austen$counts[, 1:40]))
  expect_equal(fit$w[, 2], proportions(Matrix::rowSums(fit$allocation$C2) + 0.1))
  expect_equal(fit$log_lik, twin_log_lik(as.matrix(austen$counts[, 1:40]), fitted(fit)))
  expect_output(print(summary(fit)), "log p\\(S\\)")
})

test_that("bld() says what to do about bad input", {
  expect_refusal(bld(x / 2, 2), "counts", 'row .* "mult"')
  expect_refusal(bld(replace(x, 1, NA), 2), "counts", "NA in row 1.*bnmf\\(\\)")
  expect_refusal(bld(x, 2, prior = bnmf_prior(1:2)), "prior", "each feature: 14")
  expect_refusal(bld(x * 1e9, 2, "icm"), "counts", "ascent")
  expect_warning(relaxed <- bld(x / 2, 2, "mult", whole = FALSE), class = "bnmf_warning_fractional")
  expect_equal(rowSums(as.array(relaxed), dims = 2), x / 2)
  expect_message(fit <- bld(x, 2, "greedy", device = "cuda"), "runs on the CPU")
  expect_identical(fit$device, "cpu")
  huge <- Matrix::sparseMatrix(1, 1, x = 1, dims = c(4e5, 4e5))
  expect_refusal(as.array(bld(huge, 2, "greedy")), "memory", "GB")
})
