# The graph of a fit whose samples lean towards their neighbours: see src/sweep/neighbours.h.

# In the order of the samples, without names or a diagonal, and with columns that sum to one or
# zero.
resolve_neighbours <- function(neighbours, data, way) {
  if (is.null(neighbours)) return(NULL)
  count <- ncol(data$x)
  graph <- check_graph(neighbours, count)
  if (length(way$cluster) > 1 && (is_shards(data$x) || !is.null(way$checkpoint))) {
    abort(
      "cluster", "With shards or a checkpoint the workers divide the samples, and would not see",
      "each other's {.arg neighbours}. Leave out {.arg cluster}."
    )
  }
  order_of <- function(names) {
    places <- stats::setNames(seq_len(count), names)
    if (isTRUE(attr(neighbours, "numbered"))) {
      places <- data.frame(unname(places), row.names = as.integer(names))
    }
    unlist(per_sample(places, colnames(data$x), count, "neighbours"), use.names = FALSE)
  }
  rows <- order_of(rownames(graph) %||% colnames(graph))
  columns <- order_of(colnames(graph) %||% rownames(graph))
  if (is.unsorted(rows) || is.unsorted(columns)) graph <- graph[rows, columns]
  graph@Dimnames <- list(NULL, NULL)
  attr(graph, "numbered") <- NULL
  with_unit_columns(with_values(graph, graph@x * (graph@i + 1L != rep.int(1:count, diff(graph@p)))))
}

check_graph <- function(neighbours, count) {
  if (!is.matrix(neighbours) && !methods::is(neighbours, "Matrix") || is.character(neighbours)) {
    abort(
      "argument", "{.arg neighbours} must be a matrix, as from {.fn neighbour_graph}, not",
      "{describe(neighbours)}."
    )
  }
  if (any(dim(neighbours) != count)) {
    abort(
      "argument", "{.arg neighbours} is {nrow(neighbours)} by {ncol(neighbours)}, but must have a",
      "row and a column for each of the {count} sample{?s}."
    )
  }
  graph <- Reduce(methods::as, c("CsparseMatrix", "generalMatrix", "dMatrix"), neighbours)
  bad <- graph@x[!is.finite(graph@x) | graph@x < 0]
  if (length(bad) > 0) {
    abort("argument", "{.arg neighbours} has the weight {bad[1]}. Each must be zero or more.")
  }
  graph
}

# The neighbours' mean proportions. A sample that has none is its own neighbourhood.
neighbourhood_of <- function(h, graph) {
  around <- structure(as.matrix(h %*% graph), dimnames = dimnames(h))
  alone <- diff(graph@p) == 0
  around[, alone] <- h[, alone]
  around
}

graph_within <- function(graph, samples) {
  if (length(samples) == ncol(graph)) return(graph)
  with_unit_columns(graph[samples, samples, drop = FALSE])
}

# About `count` samples in patches, which grow from the `seeds`, and from others if those are shut
# in.
patches <- function(graph, seeds, count) {
  taken <- logical(ncol(graph))
  found <- 0
  while (found < count) {
    taken[seeds] <- TRUE
    found <- found + length(seeds)
    seeds <- unique(graph@i[sequence(graph@p[seeds + 1] - graph@p[seeds], graph@p[seeds] + 1)] + 1L)
    seeds <- seeds[!taken[seeds]]
    if (length(seeds) == 0) seeds <- which(!taken)[spaced(sum(!taken), max(20, found / 10))]
  }
  which(taken)
}
