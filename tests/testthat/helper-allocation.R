# Values printed by bnmf-algs. Arrays are column-major.
expected_cases <- function(name) {
  testthat::skip_if_not_installed("jsonlite")
  path <- testthat::test_path("fixtures", paste0(name, ".json"))
  lapply(jsonlite::fromJSON(path, simplifyDataFrame = FALSE), function(case) {
    case$prior <- bnmf_prior(case$alpha, case$beta, case$a, case$b)
    case$x <- array(c(case$X, case$S), case$dims)
    case
  })
}

twin_margins <- function(s) list(n = apply(s, c(1, 3), sum), m = apply(s, c(3, 2), sum))

twin_log_joint <- function(s, prior) twin_f(twin_margins(s), prior) - sum(lgamma(s + 1))

# Every array that sums to `x`.
all_allocations <- function(x, rank) {
  splits <- lapply(x, function(count) {
    grid <- as.matrix(expand.grid(rep(list(0:count), rank)))
    grid[rowSums(grid) == count, , drop = FALSE]
  })
  choices <- as.matrix(expand.grid(lapply(splits, function(s) seq_len(nrow(s)))))
  apply(choices, 1, simplify = FALSE, function(choice) {
    array(do.call(rbind, Map(function(s, row) s[row, ], splits, choice)), c(dim(x), rank))
  })
}

# The rest keep S as a matrix of the non-zeros by the components.
twin_cells <- function(x) list(x = x[x > 0], i = row(x)[x > 0], j = col(x)[x > 0], size = dim(x))

twin_cell_margins <- function(s, cells) {
  add_up <- function(index, size) outer(seq_len(size), index, `==`) %*% s
  list(n = add_up(cells$i, cells$size[1]), m = t(add_up(cells$j, cells$size[2])))
}

# The two parts of the gradient, without the share's own term.
twin_slopes <- function(margins, cells, prior) {
  totals <- digamma(colSums(prior$w + margins$n))
  list(
    rise = t(digamma(prior$h + margins$m))[cells$j, ],
    fall = sweep(-digamma(prior$w + margins$n), 2, totals, `+`)[cells$i, ]
  )
}

twin_ratio <- function(s, cells, prior) {
  shift <- max(0, digamma(1) - digamma(min(prior$h))) + 0.001
  slopes <- twin_slopes(twin_cell_margins(s, cells), cells, prior)
  rise <- slopes$rise - digamma(s + 1) + shift
  fall <- slopes$fall + shift
  list(
    p = rise + rowSums(s * fall) / cells$x, q = fall + rowSums(s * rise) / cells$x, d = rise - fall
  )
}

twin_gradient_steps <- function(x, prior, method, steps, seed, rate = NULL) {
  cells <- twin_cells(x)
  rank <- length(prior$h)
  scaled <- function(s) cells$x * proportions(s, 1)
  s <- scaled(twin_random_lines(length(cells$x), rank, seed, 7))
  for (step in seq_len(steps)) {
    g <- twin_ratio(s, cells, prior)
    eta <- if (is.null(rate)) 1 / cells$x else rate / step^0.55
    climb <- exp(eta * s * (g$d - rowSums(s * g$d) / cells$x))
    s <- scaled(s * if (method == "mult") g$p / g$q else climb)
  }
  s
}

twin_factored_steps <- function(x, prior, steps, seed) {
  cells <- twin_cells(x)
  nu <- twin_random_lines(nrow(x), length(prior$h), seed, 0)
  mu <- twin_random_lines(ncol(x), length(prior$h), seed, 1)
  shares <- function() cells$x * proportions(nu[cells$i, ] * mu[cells$j, ], 1)
  factor <- function(side) {
    g <- twin_ratio(shares(), cells, prior)
    sums <- function(part) twin_cell_margins(shares() * part, cells)[[side]]
    sums(g$p) / sums(g$q)
  }
  for (step in seq_len(steps)) {
    nu <- nu * factor("n")
    mu <- mu * t(factor("m"))
  }
  shares()
}

# One sweep of `ascent` from these margins, by twin_relax() or twin_mode().
twin_ascent_step <- function(margins, cells, prior, share) {
  slopes <- twin_slopes(margins, cells, prior)
  p <- proportions(exp(slopes$rise - slopes$fall), 1)
  t(vapply(seq_along(cells$x), function(at) share(cells$x[at], p[at, ]), p[1, ]))
}

twin_relax <- function(count, p) {
  excess <- function(tau) sum(pmax(0, tau * p - 0.5)) - count
  pmax(0, stats::uniroot(excess, c(0, count + length(p)), tol = 1e-12)$root * p - 0.5)
}

twin_mode <- function(count, p) {
  s <- 0 * p
  for (token in seq_len(count)) s <- s + (seq_along(p) == which.max(p / (s + 1)))
  s
}

# Compares with a decomposition, whose components are ordered by weight.
expect_shares <- function(fit, s, x, tolerance) {
  found <- vapply(fit$allocation, function(part) as.matrix(part)[x > 0], s[, 1])
  found <- found[, order(colSums(found * seq_len(nrow(s))))]
  expect_close(found, s[, order(colSums(s * seq_len(nrow(s))))], tolerance, fit$method)
}
