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
  # A few draws at a time are sorted in the cache.
  entries <- sum(vapply(runs, \(run) length(run$draws$x) / ncol(run$draws$size), 0))
  few <- split(seq_len(count), (seq_len(count) * entries) %/% (2e4 * length(runs)))
  pieces <- lapply(few, function(draws) {
    parts <- lapply(runs, function(run) {
      kept <- floor((draws - 1) * ncol(run$draws$size) / count) + 1
      sizes[run$samples, draws] <<- run$draws$size[, kept]
      listed_draws(run, kept, size[1])
    })
    slot <- function(name) unlist(lapply(parts, `[[`, name), use.names = FALSE)
    at <- order(slot("j"), slot("i"), method = "radix")
    slots <- list(
      i = as.integer(slot("i") - 1)[at], p = c(0L, cumsum(tabulate(slot("j"), length(draws)))),
      x = slot("x")[at]
    )
    as_simulated(slots, c(shape[1], length(draws)), list(NULL, NULL))
  })
  list(h = bind_blocks(pieces, shape, NULL), size = sizes, chains = chains)
}

# The places and values of the `kept` draws of a run, as shares of the catalogue's components alone.
listed_draws <- function(run, kept, rank) {
  lengths <- diff(run$draws$p)[kept]
  at <- sequence(lengths, run$draws$p[kept] + 1)
  draw <- rep.int(seq_along(kept), lengths)
  sample <- run$draws$i[at] %/% length(run$components) + 1L
  component <- run$offered[run$components][run$draws$i[at] %% length(run$components) + 1L]
  listed <- !is.na(component)
  share <- run$draws$x[at]
  if (!all(listed)) {
    cell <- cumsum(c(TRUE, diff(sample) != 0 | diff(draw) != 0))
    share <- share / rowsum(share * listed, cell)[cell]
  }
  place <- component + rank * (run$samples[sample] - 1)
  list(i = place[listed], j = draw[listed], x = share[listed])
}
