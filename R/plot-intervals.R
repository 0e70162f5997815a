plot_intervals <- function(fit, samples, components, group, level) {
  bounds <- credible_intervals(fit, "h", level)
  left_out <- length(samples) - most_panels
  samples <- utils::head(samples, most_panels)
  if (!is.null(group)) samples <- samples[order(group[samples])]
  panels <- make.unique(sample_labels(fit)[samples])
  labels <- as.character(component_labels(fit)[components])
  cells <- data.frame(
    component = factor(labels, rev(labels)),
    sample = rep(factor(panels, panels), each = length(labels)),
    proportion = c(fit$h[components, samples]),
    lower = c(bounds$lower[components, samples]), upper = c(bounds$upper[components, samples])
  )
  cells$group <- rep(group[samples], each = length(labels))
  colour <- if (!is.null(group)) ggplot2::aes(colour = .data$group)
  rows <- min(if (length(labels) > 15) 2 else 3, ceiling(length(samples) / 3))
  wrap <- 90 / ceiling(length(samples) / rows)
  ggplot2::ggplot(cells, ggplot2::aes(.data$proportion, .data$component)) +
    colour +
    ggplot2::geom_linerange(ggplot2::aes(xmin = .data$lower, xmax = .data$upper)) +
    ggplot2::geom_point(size = 1) +
    ggplot2::facet_wrap("sample", rows, labeller = ggplot2::label_wrap_gen(wrap)) +
    ggplot2::scale_colour_manual(values = component_palette) +
    ggplot2::scale_x_continuous(limits = c(0, NA), n.breaks = 4, labels = as.character) +
    ggplot2::labs(
      x = sprintf("Proportion, with %g%% credible interval", 100 * level), y = NULL, colour = NULL,
      caption = if (left_out > 0) {
        sprintf("%s more samples are not shown: choose with `samples`.", big_number(left_out))
      }
    ) +
    plot_theme(axis.text = ggplot2::element_text(size = 7))
}
