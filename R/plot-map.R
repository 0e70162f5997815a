# The largest Visium slide has 14,336 spots.
most_map_points <- 15000

plot_map <- function(fit, samples, components, position, group) {
  samples <- samples[is.finite(rowSums(position))[samples]]
  if (length(samples) == 0) abort("argument", "No sample shown has a finite {.arg position}.")
  spots <- cbind(position[samples, , drop = FALSE], t(fit$h[components, samples, drop = FALSE]))
  section <- droplevels(group[samples] %||% factor(character(length(samples))))
  # Sections may lie side by side in one frame, so each is moved to the corner of its panel.
  for (axis in if (!is.null(group)) 1:2) {
    spots[, axis] <- spots[, axis] - stats::ave(spots[, axis], section, FUN = min)
  }
  extent <- apply(spots[, 1:2, drop = FALSE], 2, function(values) diff(range(values)))
  # Equal units keep a tissue's shape, but would flatten a transect.
  to_scale <- min(extent) > max(extent) / 5
  aspect <- if (to_scale) extent[2] / extent[1] else 1
  columns <- length(components)
  if (is.null(group)) columns <- min(columns, ceiling(sqrt(1.5 * aspect * columns)))
  largest <- max(tabulate(section))
  pooled <- largest > most_map_points
  if (pooled) {
    across <- min(300 / sqrt(columns * length(components)^0.4), sqrt(largest / 3))
    step <- pmax(if (to_scale) rep(max(extent), 2) else extent, 1e-300) / ceiling(across)
    tiles <- lapply(split.data.frame(spots, section), pool_spots, step)
    section <- rep(factor(levels(section), levels(section)), vapply(tiles, nrow, 0L))
    spots <- do.call(rbind, tiles)
  }
  shares <- spots[, -(1:2), drop = FALSE]
  highest <- pmax(apply(shares, 2, max), 1e-300)
  panels <- sprintf("%s: %g%%", component_labels(fit)[components], signif(100 * highest, 2))
  cells <- data.frame(
    x = unname(spots[, 1]), y = unname(spots[, 2]), group = unname(section),
    component = rep(factor(panels, panels), each = nrow(spots)),
    proportion = c(shares), relative = c(shares) / by_column(highest, nrow(spots))
  )
  marks <- if (pooled) {
    ggplot2::geom_tile(ggplot2::aes(fill = .data$relative), width = step[1], height = step[2])
  } else {
    size <- min(3, 165 / columns / sqrt(largest))
    ggplot2::geom_point(ggplot2::aes(colour = .data$relative), size = size, stroke = 0)
  }
  ggplot2::ggplot(cells[order(cells$relative), ], ggplot2::aes(.data$x, .data$y)) +
    marks +
    (if (is.null(group)) component_panels(columns) else section_panels(columns)) +
    relative_scale(if (pooled) "fill" else "colour", "Proportion") +
    (if (to_scale) ggplot2::coord_fixed()) +
    ggplot2::labs(x = NULL, y = NULL, caption = "Each title has the highest proportion.") +
    panel_theme(
      length(components),
      axis.text = ggplot2::element_blank(), panel.grid = ggplot2::element_blank(),
      panel.border = ggplot2::element_rect(fill = NA, colour = "grey85")
    )
}

section_panels <- function(columns) {
  ggplot2::facet_grid(group ~ component, labeller = ggplot2::label_wrap_gen(max(8, 65 / columns)))
}

resolve_position <- function(position, fit) {
  if (length(dim(position)) == 2) {
    position <- per_sample(position, colnames(fit$h), ncol(fit$h), "position", spare = TRUE)
    position <- as.matrix(position)
  }
  if (!is.matrix(position) || !is.numeric(position) || ncol(position) != 2) {
    abort(
      "argument", "A map needs {.arg position}: a matrix or data frame with two columns of",
      "numbers, and a row for each sample."
    )
  }
  position
}

# The mean of the spots in each cell of a grid, at the cell's middle.
pool_spots <- function(spots, step) {
  corner <- by_column(apply(spots[, 1:2, drop = FALSE], 2, min), nrow(spots))
  step <- by_column(step, nrow(spots))
  cell <- floor((spots[, 1:2, drop = FALSE] - corner) / step)
  spots[, 1:2] <- corner + (cell + 0.5) * step
  codes <- combination_codes(cell)
  rowsum(spots, codes) / tabulate(codes)
}
