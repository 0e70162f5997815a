# The colours, theme and labels that the plots share.

utils::globalVariables(".data")

# From data-raw/palette.R.
component_palette <- c(
  "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#552200",
  "#333344", "#22FF99", "#9977FF", "#DD0044", "#1133AA", "#551166", "#CCAA55", "#993377",
  "#AADDFF", "#446633", "#FF4477", "#BBEE66", "#665500", "#113322", "#440077", "#CCBBAA",
  "#BB22AA", "#9999FF", "#6655CC", "#AA3366", "#AABB77", "#88BBCC"
)

# A component keeps its colour in every plot of a fit, as long as there are enough for all.
component_colours <- function(fit, components) {
  enough <- ncol(fit$w) <= length(component_palette)
  colours <- component_palette[if (enough) components else seq_along(components)]
  stats::setNames(colours, component_labels(fit)[components])
}

plot_theme <- function(...) {
  ggplot2::theme_minimal(base_size = 10) +
    ggplot2::theme(panel.grid.minor = ggplot2::element_blank(), ...)
}

percent <- function(share) sprintf("%g%%", round(100 * share, 8))

# The `heights` of stacked bars and their `colours`, with a last row in grey for the components that
# are not shown, if those have any height.
pool_others <- function(heights, fit, components) {
  colours <- component_colours(fit, components)
  shown <- heights[components, , drop = FALSE]
  if (sum(heights[-components, ]) > 0) {
    shown <- rbind(shown, colSums(heights[-components, , drop = FALSE]))
    colours <- stats::setNames(c(colours, "#D9D9D9"), make.unique(c(names(colours), "others")))
  }
  list(heights = shown, colours = colours)
}
