#' Which samples are neighbours
#'
#' Finds each sample's nearest others, in a tissue, on a map or in time. Give the result to [bnmf()]
#' as `neighbours`, so that samples with few counts borrow strength from those around them.
#'
#' @param position A row for each sample: two or three columns of coordinates for a map, or one for
#'   a series, which may be a vector of numbers or dates. Its names become those of the samples.
#' @param n How many neighbours each sample has, up to 1,000.
#' @param within A label for each sample, such as its section or its subject. Neighbours have the
#'   same label, so a sample that is alone in its group has none.
#' @return A sparse matrix of samples by samples. Column `j` has the weights of sample `j`'s
#'   neighbours, which are equal and sum to one.
#' @examples
#' chapter <- ave(seq_along(austen$label), austen$label, FUN = seq_along)
#' graph <- neighbour_graph(chapter, n = 2, within = austen$label)
#' graph[1:4, 1:4]
#' @export
neighbour_graph <- function(position, n = 6, within = NULL) {
  n <- check_whole(n, 1, 1000)
  given <- if (!missing(position)) position
  position <- position_matrix(given)
  count <- nrow(position)
  reserve_memory(48 * n * count)
  samples <- list(x = Matrix::sparseMatrix(
    integer(), integer(),
    dims = c(0, count), dimnames = list(NULL, rownames(position))
  ))
  groups <- split(seq_len(count), resolve_batch(within, NULL, samples, "within") %||% 1)
  # Ties, as among the texts of one day, would all fall to the same few samples.
  spread <- max(apply(position, 2, \(values) diff(range(values))), 1e-3 * abs(position), 1e-100)
  noise <- rng_uniform(rng(seed = 1, device = "cpu"), length(position))
  position <- position + 1e-9 * spread * noise
  pairs <- lapply(groups[lengths(groups) > 1], function(own) {
    near <- RANN::nn2(position[own, , drop = FALSE], k = min(n + 1, length(own)))$nn.idx
    # Among samples in one place, a sample need not find itself first, or at all.
    itself <- near == seq_along(own)
    itself[rowSums(itself) == 0, ncol(near)] <- TRUE
    cbind(own[near[!itself]], own[row(near)[!itself]])
  })
  pairs <- do.call(rbind, c(list(matrix(0L, 0, 2)), pairs))
  graph <- with_unit_columns(Matrix::sparseMatrix(
    pairs[, 1], pairs[, 2],
    x = rep(1, nrow(pairs)), dims = c(count, count), dimnames = rep(list(rownames(position)), 2)
  ))
  # Such row names may be the samples', or be left by subsetting the data frame.
  if (!is.null(rownames(position)) && is.integer(attr(given, "row.names"))) {
    attr(graph, "numbered") <- TRUE
  }
  graph
}

# A matrix of numbers, with the samples' names if it has them.
position_matrix <- function(position) {
  is_numbers <- \(values) is.numeric(values) || inherits(values, c("Date", "POSIXt", "difftime"))
  if (inherits(position, "POSIXlt")) position <- as.POSIXct(position)
  columns <- if (is.data.frame(position)) position else list(position)
  if (!all(vapply(columns, is_numbers, NA)) || !NCOL(position) %in% 1:3 || NROW(position) == 0) {
    abort(
      "argument", "{.arg position} must have a row for each sample, and one to three columns of",
      "numbers or dates."
    )
  }
  names <- if (is.null(dim(position))) names(position) else rownames(position)
  if (is.data.frame(position) && .row_names_info(position) < 0) names <- NULL
  position <- matrix(unlist(lapply(columns, as.double)), NROW(position))
  rownames(position) <- names
  lacking <- which(!is.finite(rowSums(position)))
  if (length(lacking) > 0) {
    abort(
      "argument", "{.arg position} is NA or infinite for {length(lacking)} sample{?s}, such as",
      "{label_or_number(names, lacking[1])}. Leave those samples out."
    )
  }
  position
}

with_unit_columns <- function(graph) {
  graph@x <- graph@x / rep.int(Matrix::colSums(graph), diff(graph@p))
  graph
}
