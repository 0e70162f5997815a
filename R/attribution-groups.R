# Each group of samples is attributed on its own, so that none can change another's answer. A
# group's run knows its `samples`, and the `components` and `features` that it was offered.

attribution_groups <- function(group, x, counts) {
  group <- sample_factor(group, x, counts, "group", 1e4)
  if (anyNA(group)) {
    abort("argument", "{.arg group} is NA for sample {which(is.na(group))[1]}. Give it a label.")
  }
  group
}

# For each group, the numbers of the components on offer.
resolve_candidates <- function(candidates, names, group) {
  choose <- function(given) {
    strange <- if (is.character(given) || is.factor(given)) setdiff(as.character(given), names)
    if (length(strange) > 0) {
      abort(
        "argument", "{.arg candidates} has {describe(strange[1])}, which is not in",
        "{.arg catalogue}. Its components are named like {describe(names[1])}."
      )
    }
    chosen <- sort(unique(resolve_index(given, names, length(names), "candidates")))
    if (length(chosen) == 0) abort("argument", "{.arg candidates} must offer a component at least.")
    chosen
  }
  if (!is.list(candidates)) return(rep(list(choose(candidates)), max(nlevels(group), 1)))
  if (is.null(group)) {
    abort("argument", "A list of {.arg candidates} needs a {.arg group}. Give that, or a vector.")
  }
  lacking <- setdiff(levels(group), names(candidates))
  if (length(lacking) > 0) {
    abort("argument", "{.arg candidates} has no element named {describe(lacking[1])}. Add one.")
  }
  lapply(candidates[match(levels(group), names(candidates))], choose)
}

# Calls attribute(cohort, running, number, features) on each group that has samples.
by_group <- function(cohort, group, offered, running, attribute) {
  count <- ncol(cohort$x)
  if (ncol(cohort$w) * as.double(count) > 2e9) abort_too_many()
  members <- split(seq_len(count), group %||% rep(1, count))
  memory <- running$control$draw_memory
  lapply(which(lengths(members) > 0, useNames = FALSE), function(number) {
    samples <- members[[number]]
    own <- cohort_components(cohort_samples(cohort, samples), offered[[number]])
    features <- which(rowSums(own$w) > 0, useNames = FALSE)
    if (length(features) < nrow(own$w)) {
      rows <- function(values) values[features, , drop = FALSE]
      own <- new_cohort(rows(own$x), rows(own$w), rows(own$opportunities), own$rest)
    }
    running$control$draw_memory <- max(memory * length(samples) / count, 1)
    run <- attribute(own, running, number, features)
    run$control$draw_memory <- memory
    c(run, list(samples = samples, features = features, offered = offered[[number]]))
  })
}

# The runs' `h`, `probability`, `unexplained` share, `draws`, and variances `within` and `between`
# the chains, for all the components and samples. A sample without counts gets the shares
# `otherwise`, or the mean of the rest.
join_groups <- function(runs, names, size, otherwise = NULL) {
  joined <- rep(list(matrix(0, size[1], size[2], dimnames = names)), 4)
  names(joined) <- c("h", "probability", "within", "between")
  unexplained <- stats::setNames(numeric(size[2]), names[[2]])
  for (run in runs) {
    rows <- run$offered[run$components]
    listed <- !is.na(rows)
    unexplained[run$samples] <- colSums(run$h[!listed, , drop = FALSE])
    for (field in names(joined)[lengths(run[names(joined)]) > 0]) {
      joined[[field]][rows[listed], run$samples] <- run[[field]][listed, ]
    }
  }
  joined$h <- fill_empty(joined$h, runs, otherwise)
  c(joined, list(unexplained = unexplained, draws = join_draws(runs, size)))
}

fill_empty <- function(h, runs, otherwise) {
  for (run in runs) {
    sums <- colSums(h[, run$samples, drop = FALSE])
    if (min(sums) > 0) next
    usual <- (otherwise %||% rowSums(h[, run$samples, drop = FALSE]))[run$offered]
    h[run$offered, run$samples[sums == 0]] <- normalise_columns(cbind(usual))
  }
  normalise_columns(h)
}

# Where memory has thinned the groups' draws unequally, each keeps as many as the fewest.
join_draws <- function(runs, size) {
  chains <- runs[[1]]$control$chains
  count <- min(vapply(runs, function(run) ncol(run$draws$size), 0L))
  whole <- length(runs) == 1 && identical(runs[[1]]$offered[runs[[1]]$components], seq_len(size[1]))
  shape <- as.integer(c(prod(size), count))
  if (whole) {
    stored <- runs[[1]]$draws
    h <- as_simulated(stored, shape, list(NULL, NULL))
    return(list(h = h, size = stored$size, chains = chains))
  }
  sizes <- matrix(0, size[2], count)
  kept <- lapply(runs, \(run) floor((seq_len(count) - 1) * ncol(run$draws$size) / count) + 1)
  for (n in seq_along(runs)) sizes[runs[[n]]$samples, ] <- runs[[n]]$draws$size[, kept[[n]]]
  readers <- Map(draw_reader, runs, kept, size[1])
  slot <- function(parts, name) unlist(lapply(parts, `[[`, name), use.names = FALSE)
  # One draw at a time is sorted in the cache.
  draws <- lapply(seq_len(count), function(draw) {
    parts <- lapply(readers, \(read) read(draw))
    places <- slot(parts, "i")
    at <- order(places, method = "radix")
    list(i = places[at], x = slot(parts, "x")[at], n = length(at))
  })
  slots <- list(i = slot(draws, "i"), p = cumsum(c(0L, slot(draws, "n"))), x = slot(draws, "x"))
  list(h = as_simulated(slots, shape, list(NULL, NULL)), size = sizes, chains = chains)
}

# A function that gives one of a run's `kept` draws: its places `i` in the whole of `h`, from zero,
# and its shares `x` of the catalogue's components alone.
draw_reader <- function(run, kept, rank) {
  rows <- run$offered[run$components]
  places <- as.integer(outer(rows - 1, rank * (run$samples - 1), `+`))
  function(draw) {
    ends <- run$draws$p[kept[draw] + 0:1]
    at <- seq.int(ends[1] + 1L, length.out = diff(ends))
    own <- run$draws$i[at]
    found <- list(i = places[own + 1L], x = run$draws$x[at])
    if (!anyNA(found$i)) return(found)
    listed <- !is.na(found$i)
    sample <- cumsum(c(TRUE, diff(own %/% length(rows)) != 0))
    list(i = found$i[listed], x = (found$x / rowsum(found$x * listed, sample)[sample])[listed])
  }
}
