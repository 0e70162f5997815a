plot_features <- function(fit, components, n, by) {
  colours <- component_colours(fit, components)
  crowded <- length(components) > 12
  top <- top_features(fit, n %||% if (crowded) 5 else 10, by)
  top <- top[top$component %in% names(colours), ]
  top$component <- factor(top$component, names(colours))
  # A feature can stand in several panels, at different heights.
  top$row <- factor(seq_len(nrow(top)), rev(seq_len(nrow(top))))
  ggplot2::ggplot(top, ggplot2::aes(.data$weight, .data$row, fill = .data$component)) +
    ggplot2::geom_col(show.legend = FALSE) +
    ggplot2::facet_wrap("component", scales = "free", ncol = if (crowded) 5) +
    ggplot2::scale_fill_manual(values = colours) +
    ggplot2::scale_x_continuous(
      breaks = function(limits) unique(c(0, max(Filter(\(b) b < limits[2], pretty(limits, 3))))),
      labels = percent
    ) +
    ggplot2::scale_y_discrete(labels = function(row) top$feature[as.integer(row)]) +
    ggplot2::labs(x = "Weight in the component", y = NULL) +
    plot_theme(
      panel.grid.major.y = ggplot2::element_blank(),
      strip.text = ggplot2::element_text(face = "bold", margin = ggplot2::margin(1, 0, 1, 0)),
      axis.text = ggplot2::element_text(size = if (crowded) 7 else 8)
    )
}
