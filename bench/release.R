# This build against another, such as a release: the same results, and the least of ten times taken
# in turns. BNMF_RELEASE is the library that holds the other, and DEVICE is "cpu" or "cuda".
source("bench/builds.R")
device <- Sys.getenv("DEVICE", "cpu")
invisible(in_turns(bquote(device <- .(device))))

# Rounding can flip a draw of "gibbs", or a whole token of an allocation. The rest differ by about
# 1e-6.
results <- function() {
  calls <- expression(
    collapsed = fit(), vb = fit("vb"), em = fit("em"), gibbs = fit("gibbs"),
    restarts = fit(restarts = 5), missing = fit(x = replace(x, 1:500, NA)),
    `missing, gibbs` = fit("gibbs", x = replace(x, 1:500, NA)),
    known = fit("vb", known = x[, 1:2] + 1), spectral = fit(start = "spectral"),
    shards = fit(x = write_shards(x, tempfile(), block_size = 2e4)),
    ascent = decompose("ascent"), mult = decompose("mult"), add = decompose("add"),
    appr = decompose("appr")
  )
  in_turns(quote({
    x <- austen$counts
    control <- exactly(30, chains = 2, warmup = 10, draws = 5)
    common <- list(rank = 6, seed = 1, device = device, threads = 2, control = control)
    fit <- function(method = "collapsed", x = austen$counts, start = "random", ...) {
      found <- do.call(pinned, c(list(x, method = method, start = start, ...), common))
      unlist((found$draws %||% found)[c("w", "h")])
    }
    decompose <- \(method) unlist(do.call(bld, c(list(x, method = method), common))[c("w", "h")])
    `%||%` <- function(a, b) if (is.null(a)) b else a
  }))
  for (name in names(calls)) {
    found <- in_turns(bquote(suppressWarnings(unname(.(calls[[name]])))))
    report(paste("largest difference:", name), max(abs(found$ours - found$release)))
  }
}

speed <- function(name, rank, sweeps) {
  # In new processes, since memory that earlier calls have freed would hide a part of the peak.
  fresh <- start_builds()
  on.exit(stop_builds(fresh))
  prepare <- bquote({
    x <- if (.(name) == "zipf") zipf() else real_counts(.(name))
    fit <- function() {
      control <- exactly(.(sweeps))
      pinned(
        x, .(rank),
        start = "random", seed = 1, device = .(device), threads = 1, control = control
      )
    }
    NULL
  })
  in_turns(prepare, fresh)
  peak <- in_turns(quote(peak_bytes(fit) / 1e6), fresh)
  times <- replicate(10, unlist(in_turns(quote(seconds(fit, 1)), fresh)))
  least <- apply(times, 1, min)
  report(paste(name, "time, against the release"), least[["ours"]] / least[["release"]], "", "1.03")
  report(paste(name, "peak memory, against the release"), peak$ours / peak$release, "", "1.03")
  for (build in names(peak)) report(paste0(name, ", ", build, ": peak memory"), peak[[build]], "MB")
}

# The shortest whole call that reaches the score of topicmodels, as the mean over three seeds.
reach <- function(name, goal, target) {
  in_turns(bquote({
    split <- yardstick$thin(real_counts(.(name)))
    fit <- function(sweeps, seed) {
      pinned(
        split$train, .(ranks[[name]]),
        seed = seed, device = "cpu", threads = 1, control = exactly(sweeps)
      )
    }
    enough <- function(seed) {
      is_short <- function(sweeps) log_score(fit(sweeps, seed), split$test) < .(goal)
      sweeps <- 0
      for (step in c(32, 16, 8, 4, 2, 1)) if (is_short(sweeps + step)) sweeps <- sweeps + step
      sweeps + 1
    }
    needed <- vapply(1:3, enough, 0)
  }))
  timed <- function(seed) in_turns(bquote(seconds(function() fit(needed[.(seed)], .(seed)), 1)))
  least <- rowMeans(sapply(1:3, \(seed) apply(replicate(5, unlist(timed(seed))), 1, min)))
  report(paste(name, "to the score of topicmodels"), least[["ours"]], "s")
  report("  faster than the release", least[["release"]] / least[["ours"]], "times", target)
}

# Whole default fits, as means over five seeds.
whole <- function(name) {
  in_turns(bquote(length(split <- yardstick$thin(real_counts(.(name))))))
  found <- sapply(1:5, function(seed) {
    unlist(in_turns(bquote({
      run <- function() {
        fit <<- pinned(split$train, .(ranks[[name]]), seed = .(seed), device = "cpu", threads = 1)
      }
      c(time = seconds(run, 1), sweeps = nrow(fit$trace), score = log_score(fit, split$test))
    })))
  })
  mean <- rowMeans(found)
  for (build in names(builds)) {
    own <- function(what) mean[[paste(build, what, sep = ".")]]
    label <- sprintf("%s, %s: %.2f s, %.0f sweeps", name, build, own("time"), own("sweeps"))
    report(label, own("score"), "nats")
  }
  report("  faster than the release", mean[["release.time"]] / mean[["ours.time"]], "times")
}

no_rank <- function() {
  times <- in_turns(quote({
    x <- real_counts("pbmc")
    seconds(function() suppressMessages(bnmf(x, seed = 1, device = "cpu", threads = 2)), 1)
  }))
  report("bnmf(pbmc), faster than the release", times$release / times$ours, "times", 3.5)
}

if (wanted("results")) results()
if (wanted("speed") && device == "cpu") for (name in names(ranks)) speed(name, ranks[[name]], 40)
if (wanted("speed") && device != "cpu") speed("zipf", 32, 100)
if (wanted("reach")) invisible(Map(reach, c("pbmc", "news"), c(-6.7128, -7.123), c(1.3, 1.5)))
if (wanted("whole")) for (name in names(ranks)) whole(name)
if (wanted("rank")) no_rank()
stop_builds()
