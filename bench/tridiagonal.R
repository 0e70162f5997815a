# tridiag_eigen() against LAPACK's bisection (dstebz) and its QR iteration (dsterf).
source("bench/common.R")

lapack <- dyn.load(La_library())
routine <- function(name) getNativeSymbolInfo(paste0(name, "_"), lapack)
dsterf <- function(d, e) .C(routine("dsterf"), length(d), values = d, e, 0L)$values
dstebz <- function(d, e) {
  n <- length(d)
  .C(
    routine("dstebz"), charToRaw("A"), charToRaw("E"), n, 0, 0, 0L, 0L, 0, d, e, 0L, 0L,
    values = double(n), integer(n), integer(n), double(4 * n), integer(3 * n), 0L
  )$values
}

set.seed(1)
n <- 10000
d <- rnorm(n)
e <- rnorm(n - 1)
bisection <- system.time(truth <- dstebz(d, e))[["user.self"]]
report("n = 10,000: dstebz", bisection, "s")
report("n = 10,000: dsterf", system.time(dsterf(d, e))[["user.self"]], "s")

places <- list(
  "one thread" = list(device = "cpu", threads = 1), "all threads" = list(device = "cpu"),
  GPU = if (any(machine$usable[-1])) list(device = "cuda")
)
targets <- list("one thread" = "at least 4", GPU = "at least 200")
found <- NULL
for (place in names(Filter(length, places))) {
  solve <- function(...) do.call(tridiag_eigen, c(list(...), places[[place]]))
  show <- function(what, ...) report(paste0(place, ", ", what), ...)
  time <- seconds(function() found <<- solve(d, e), if (place == "one thread") 1 else 3)
  error <- max(abs(found$values - truth)) / max(abs(truth))
  show("n = 10,000: error over the norm", error / 1e-16, "e-16", "at most 1,000")
  show("n = 10,000", 1e3 * time, "ms")
  show("n = 10,000: faster than dstebz", bisection / time, "times", targets[[place]])
  show("n = 10,000: the smallest 100", 1e3 * seconds(function() solve(d, e, 1:100)), "ms")
  show("n = 1,000", 1e3 * seconds(function() solve(d[1:1000], e[1:999])), "ms")
  batch <- list(matrix(rnorm(64e4), 64), matrix(rnorm(63e4), 63))
  show("10,000 matrices of n = 64", 1e3 * seconds(function() do.call(solve, batch), 1), "ms")
}

vectors <- tridiag_eigen(rep(2, 1500), rep(-1, 1499), vectors = TRUE)$vectors
loss <- max(abs(crossprod(vectors) - diag(1500)))
report("n = 1,500: loss of orthogonality", loss / 1e-13, "e-13", "at most 1,000")
