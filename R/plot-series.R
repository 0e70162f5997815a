# The proportions in the order of time, with a panel for each group.
plot_series <- function(fit, samples, components, group, time) {
  samples <- samples[!is.na(time[samples])]
  if (length(samples) == 0) abort("argument", "No sample shown has a {.arg time}.")
  groups <- droplevels(group[samples] %||% factor(character(length(samples))))
  shown <- pool_others(fit$h[, samples, drop = FALSE], fit, components)
  colours <- shown$colours
  steps <- lapply(levels(groups), function(one) {
    members <- which(groups == one)
    steps <- time_steps(shown$heights[, members, drop = FALSE], as.double(time[samples[members]]))
    cbind(steps, component = factor(names(colours), names(colours)), group = one)
  })
  steps <- do.call(rbind, steps)
  steps$group <- factor(steps$group, levels(groups))
  attributes(steps$time) <- attributes(time[rep(1, nrow(steps))])
  mapping <- ggplot2::aes(
    .data$time,
    ymin = .data$top - .data$proportion, ymax = .data$top, fill = .data$component
  )
  panels <- nlevels(groups)
  ggplot2::ggplot(steps, mapping) +
    ggplot2::geom_ribbon() +
    (if (!is.null(group)) ggplot2::facet_wrap("group", ncol = if (panels <= 4) 1)) +
    ggplot2::scale_fill_manual(values = colours) +
    ggplot2::scale_y_continuous(breaks = c(0, 0.5, 1)) +
    ggplot2::coord_cartesian(expand = FALSE) +
    ggplot2::guides(
      x = uncrowded_axis(), fill = ggplot2::guide_legend(ncol = ceiling(length(colours) / 16))
    ) +
    ggplot2::labs(x = "Time", y = "Proportion", fill = NULL) +
    panel_theme(
      panels,
      panel.grid = ggplot2::element_blank(), legend.key.size = ggplot2::unit(11, "pt")
    )
}

# Both corners of a step for each time, which reaches half way to its neighbours.
time_steps <- function(heights, time) {
  if (length(unique(time)) > most_bars) time <- stats::ave(time, cut(time, most_bars, FALSE))
  times <- sort(unique(time))
  step <- match(time, times)
  heights <- t(rowsum(t(heights), step) / tabulate(step))
  gaps <- if (length(times) > 1) diff(times) else 1
  edges <- c(times - c(gaps[1], diff(times)) / 2, max(times) + gaps[length(gaps)] / 2)
  corner <- rep(seq_along(times), each = 2)
  data.frame(
    time = rep(edges[corner + 0:1], each = nrow(heights)), proportion = c(heights[, corner]),
    top = c(matrix(apply(heights, 2, cumsum), nrow(heights))[, corner])
  )
}
