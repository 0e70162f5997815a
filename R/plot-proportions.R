most_bars <- 600
most_named_bars <- 50

plot_proportions <- function(fit, samples, components, group) {
  h <- fit$h[, samples, drop = FALSE]
  groups <- droplevels(group[samples] %||% factor(rep("", length(samples))))
  bars <- arrange_bars(h, groups)
  heights <- t(rowsum(t(h[, bars$order, drop = FALSE]), bars$of_sample) / bars$samples)
  shown <- pool_others(heights, fit, components)
  colours <- shown$colours
  named <- length(samples) <= most_named_bars
  bar_names <- if (named) sample_labels(fit)[samples[bars$order]]
  corners <- stack_bars(shown$heights, bars, names(colours), length(components), named)
  mapping <- ggplot2::aes(
    .data$x,
    ymin = .data$top - .data$proportion, ymax = .data$top, fill = .data$component,
    group = .data$band
  )
  ggplot2::ggplot(corners, mapping) +
    ggplot2::geom_ribbon() +
    ggplot2::scale_fill_manual(values = colours) +
    bar_axis(bars, bar_names, if (!is.null(group)) groups) +
    ggplot2::scale_y_continuous(expand = c(0, 0)) +
    ggplot2::guides(fill = ggplot2::guide_legend(ncol = ceiling(length(colours) / 16))) +
    ggplot2::labs(
      x = if (is.null(group) && !named) paste(big_number(length(samples)), "samples"),
      y = "Proportion", fill = NULL
    ) +
    plot_theme(panel.grid = ggplot2::element_blank(), legend.key.size = ggplot2::unit(11, "pt"))
}

# The order of the samples, the bar of each in that order, and the bars' sizes, groups and places.
arrange_bars <- function(h, groups) {
  largest <- max.col(t(h), ties.method = "first")
  share <- h[cbind(largest, seq_along(largest))]
  # Within a group, the component that leads in the most samples comes first.
  popularity <- table(groups, factor(largest, seq_len(nrow(h))))[cbind(groups, largest)]
  order <- order(groups, -popularity, largest, -share)
  group <- as.integer(groups)[order]
  step <- (sequence(tabulate(group)) - 1) %/% ceiling(ncol(h) / most_bars)
  of_sample <- cumsum(c(TRUE, diff(step) != 0 | diff(group) != 0))
  samples <- tabulate(of_sample)
  group <- group[!duplicated(of_sample)]
  gap <- ncol(h) * min(0.012, 0.15 / nlevels(groups))
  right <- cumsum(samples) + gap * (group - 1)
  list(
    order = order, of_sample = of_sample, samples = samples, group = group,
    left = right - samples, right = right
  )
}

# One stepped band for each component of a group, since thin rectangles leave seams in a PDF. Bars
# that stand `apart` are bands of their own. A row past the `components` pools the others, on top.
stack_bars <- function(heights, bars, labels, components, apart) {
  tops <- heights
  for (members in split(seq_along(bars$group), bars$group)) {
    # A group's largest component stands on the axis, where it is easiest to read.
    part <- heights[, members, drop = FALSE]
    areas <- replace(drop(part %*% bars$samples[members]), -seq_len(components), -1)
    level <- rank(-areas, ties.method = "first")
    tops[, members] <- outer(level, level, `>=`) %*% part
  }
  bar <- rep(seq_len(ncol(heights)), each = nrow(heights))
  run <- if (apart) bar else bars$group[bar]
  inset <- if (apart) 0.05 else 0
  cells <- data.frame(
    component = factor(labels, labels), proportion = c(heights), top = c(tops),
    band = (run - 1) * nrow(heights) + seq_len(nrow(heights))
  )
  corners <- cells[rep(seq_along(bar), each = 2), ]
  corners$x <- c(rbind(bars$left[bar] + inset, bars$right[bar] - inset))
  corners
}

# Names stand below their bars, and groups then stand above.
bar_axis <- function(bars, names, groups) {
  middles <- (bars$left + bars$right) / 2
  centres <- vapply(split(middles, bars$group), function(at) mean(range(at)), 0, USE.NAMES = FALSE)
  width <- max(bars$right)
  below <- list(breaks = NULL)
  if (!is.null(names)) below <- axis_labels(middles, names, width)
  if (!is.null(groups)) {
    labels <- axis_labels(centres, levels(groups), width)
    if (is.null(names)) below <- labels
    if (!is.null(names)) below$sec.axis <- do.call(ggplot2::dup_axis, c(labels, list(name = NULL)))
  }
  do.call(ggplot2::scale_x_continuous, c(below, list(expand = c(0, 0))))
}

# Labels are wrapped, and turned if they would still collide on an axis of about 90 letters.
axis_labels <- function(at, labels, width) {
  lines <- lapply(labels, strwrap, 12)
  size <- vapply(lines, function(line) max(nchar(line, "width")), 0)
  crowded <- any((size[-1] + size[-length(size)]) / 2 + 0.5 > 90 * diff(at) / width)
  angle <- if (crowded) (if (length(at) > 20) 90 else 45)
  list(
    breaks = at, labels = if (crowded) labels else vapply(lines, paste, "", collapse = "\n"),
    guide = ggplot2::guide_axis(angle = angle, check.overlap = TRUE)
  )
}
