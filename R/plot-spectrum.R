# The colours and order of the COSMIC catalogue.
substitution_colours <- c(
  "C>A" = "#03BCEE", "C>G" = "#010101", "C>T" = "#E32926", "T>A" = "#CAC9C9", "T>C" = "#A1CE63",
  "T>G" = "#EBC6C4"
)
most_spectrum_bars <- 200

plot_spectrum <- function(fit, components, level) {
  channels <- substitution_bars(fit) %||% feature_bars(fit, components)
  rows <- channels$row
  labels <- as.character(component_labels(fit)[components])
  bars <- data.frame(
    component = rep(factor(labels, labels), each = length(rows)), x = seq_along(rows),
    weight = c(fit$w[rows, components])
  )
  bars$fill <- rep(channels$class, length(labels)) %||% bars$component
  columns <- ceiling(length(labels) / 15)
  plain <- is.null(channels$class)
  colours <- if (plain) component_colours(fit, components) else substitution_colours
  sampled <- fit$method == "gibbs" && any(components > fit$known)
  ggplot2::ggplot(bars, ggplot2::aes(.data$x, .data$weight, fill = .data$fill)) +
    ggplot2::geom_col(width = if (length(rows) > 200) 1 else 0.7, show.legend = FALSE) +
    (if (sampled) spectrum_intervals(fit, bars, rows, components, level)) +
    ggplot2::facet_wrap(
      "component",
      ncol = columns, scales = "free_y", dir = "v", strip.position = "right",
      labeller = ggplot2::label_wrap_gen(14)
    ) +
    ggplot2::scale_fill_manual(
      values = colours
    ) +
    channel_axis(channels, columns) +
    ggplot2::scale_y_continuous(
      n.breaks = 3, labels = \(at) ifelse(at == 0, "", percent(at)),
      expand = ggplot2::expansion(c(0, 0.05))
    ) +
    ggplot2::labs(
      x = channel_title(rows, nrow(fit$w)),
      y = paste0("Weight", if (sampled) sprintf(", with %g%% credible interval", 100 * level))
    ) +
    channel_theme(
      channels, columns,
      strip.text.y.right = ggplot2::element_text(face = "bold", angle = 0, hjust = 0),
      panel.spacing.y = ggplot2::unit(if (length(labels) > 8) 3 else 6, "pt")
    )
}

# Every bar has its label where there is room. Where there is not, substitutions keep their classes,
# and other features every so many of their names.
channel_axis <- function(channels, columns) {
  at <- seq_along(channels$row)
  every <- ceiling(length(at) * columns / 100)
  classes <- if (!is.null(channels$class)) tapply(at, channels$class, mean)
  scale <- function(...) ggplot2::scale_x_continuous(..., expand = c(0, 0.5))
  if (is.null(classes)) {
    at <- at[(at - 1) %% every == 0]
    return(scale(breaks = at, labels = channels$label[at]))
  }
  if (every > 1) return(scale(breaks = c(classes), labels = names(classes)))
  above <- ggplot2::dup_axis(name = NULL, breaks = c(classes), labels = names(classes))
  scale(breaks = at, labels = channels$label, sec.axis = above)
}

channel_title <- function(rows, count) {
  if (length(rows) < count) {
    sprintf("The %d heaviest of %s features", length(rows), big_number(count))
  }
}

channel_theme <- function(channels, columns, ...) {
  classes <- ggplot2::element_text(face = "bold", size = if (columns > 1) 7 else 9)
  names <- ggplot2::element_text(size = 5.5, angle = 90, hjust = 1, vjust = 0.5)
  crowded <- !is.null(channels$class) && length(channels$row) * columns > 100
  plot_theme(
    panel.grid.major.x = ggplot2::element_blank(), axis.text.x.top = classes,
    axis.text.x.bottom = if (crowded) classes else names,
    axis.text.y = ggplot2::element_text(size = 7), ...
  )
}

spectrum_intervals <- function(fit, bars, rows, components, level) {
  bounds <- credible_intervals(fit, "w", level)
  bars$lower <- c(bounds$lower[rows, components])
  bars$upper <- c(bounds$upper[rows, components])
  ggplot2::geom_linerange(
    ggplot2::aes(ymin = .data$lower, ymax = .data$upper), bars[bars$upper > bars$lower, ],
    colour = "#555555", linewidth = 0.3, show.legend = FALSE
  )
}

# The `row`, `label` and `class` of each bar, or NULL unless every feature is a substitution of a
# pyrimidine. They are ordered by class, and then by the bases on either side.
substitution_bars <- function(fit) {
  if (nrow(fit$w) > 6144) return(NULL)
  spelt <- spell_substitution(feature_labels(fit))
  class <- factor(sub(".*\\[(.*)\\].*", "\\1", spelt), names(substitution_colours))
  if (anyNA(class)) return(NULL)
  context <- sub("\\[(.)>.\\]", "\\1", spelt)
  row <- order(class, sub("^.:", "", context), context, method = "radix")
  list(row = row, label = context[row], class = droplevels(class[row]))
}

# Every feature in its own order; of very many, the heaviest, sorted by the component that has them.
feature_bars <- function(fit, components) {
  w <- fit$w[, components, drop = FALSE]
  row <- seq_len(nrow(w))
  if (nrow(w) > most_spectrum_bars) {
    owner <- max.col(w, ties.method = "first")
    row <- order(w[cbind(row, owner)], decreasing = TRUE)[seq_len(most_spectrum_bars / 2)]
    row <- row[order(owner[row])]
  }
  list(row = row, label = feature_labels(fit)[row])
}
