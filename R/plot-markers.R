#' Plot markers
#'
#' A panel for each component shows the features that weigh most there, by how much (`log2_ratio`)
#' and how surely (`z`). Those with `q` below the threshold are in colour, and the best are named.
#' This needs the packages ggplot2 and ggrepel.
#'
#' @param x,object A result of [component_markers()], or some of its rows.
#' @param n How many features to name in each panel. `NULL` gives 6, or 2 past 12 components.
#' @param components Names, positions or logical vectors. `NULL` means the first 60.
#' @param q The false discovery rate below which a feature is a marker.
#' @param ... Must be empty.
#' @return A ggplot, which is drawn when it is printed.
#' @examplesIf requireNamespace("ggrepel", quietly = TRUE)
#' plot(component_markers(bnmf(austen$counts, rank = 6, seed = 1), austen$counts))
#' @export
plot.bnmf_markers <- function(x, ..., n = NULL, components = NULL, q = 0.05) {
  check_dots_empty(...)
  require_package("ggplot2", "Plotting")
  require_package("ggrepel", "Naming markers")
  q <- check_fraction(q)
  rows <- shown_rows(x, components, "feature", c("log2_ratio", "z", "q"))
  panels <- nlevels(rows$component)
  n <- if (is.null(n)) (if (panels > 12) 2 else 6) else check_whole(n, 0, 100)
  rows <- rows[rows$z > 0, ]
  if (nrow(rows) == 0) abort("argument", "No feature in {.arg x} has a positive {.field z}.")
  rows <- rows[order(rows$component, -rows$z), ]
  kinds <- paste(c("q <", "q >="), q)
  rows$marker <- factor(kinds[2 - (rows$q < q)], kinds)
  named <- rows[sequence(tabulate(rows$component)) <= n & rows$q < q, ]
  named$feature <- drawable(with_taxa(named$feature, named[["taxon"]]))
  ggplot2::ggplot(rows, ggplot2::aes(.data$log2_ratio, .data$z)) +
    ggplot2::geom_point(ggplot2::aes(colour = .data$marker), size = 1.1, stroke = 0) +
    ggrepel::geom_text_repel(
      ggplot2::aes(label = .data$feature), named,
      size = if (panels > 12) 2 else 2.6, box.padding = 0.12, segment.colour = "grey60",
      segment.size = 0.2, max.overlaps = Inf, seed = 1
    ) +
    component_panels(panel_columns(panels), scales = "free_y", drop = FALSE) +
    ggplot2::scale_colour_manual(values = c(component_palette[5], "grey75"), drop = FALSE) +
    ggplot2::scale_y_continuous(
      limits = c(0, NA), n.breaks = 3, expand = ggplot2::expansion(c(0.03, 0.15))
    ) +
    ggplot2::labs(x = "Ratio to the other components (log2)", y = "z", colour = NULL) +
    panel_theme(panels, legend.position = "bottom")
}

#' @rdname plot.bnmf_markers
#' @exportS3Method ggplot2::autoplot
autoplot.bnmf_markers <- function(object, ...) plot(object, ...) # nolint: object_name_linter.
