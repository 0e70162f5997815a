# Past this many samples, bars would be too thin to draw.
most_exposure_bars <- 5000

# A panel for each group, on its own scale, since a few samples can have a hundred times the tokens
# of the rest.
plot_exposures <- function(fit, samples, components, group) {
  tokens <- exposure_counts(fit)
  tokens <- tokens[, samples, drop = FALSE]
  groups <- droplevels(group[samples] %||% factor(rep("", length(samples))))
  order <- order(groups, -colSums(tokens))
  groups <- groups[order]
  position <- sequence(tabulate(groups))
  width <- ceiling(length(samples) / most_exposure_bars)
  bar <- cumsum((position - 1) %% width == 0)
  members <- tabulate(bar)
  heights <- t(rowsum(t(tokens[, order, drop = FALSE]), bar) / members)

  shown <- pool_others(heights, fit, components)
  colours <- shown$colours
  each <- function(values) rep(values, each = length(colours))
  cells <- data.frame(
    component = factor(names(colours), names(colours)), tokens = c(shown$heights),
    bar = each(unique(bar)), group = each(groups[!duplicated(bar)])
  )
  named <- length(samples) <= most_named_bars
  ggplot2::ggplot(cells, ggplot2::aes(.data$bar, .data$tokens, fill = .data$component)) +
    ggplot2::geom_col(
      position = ggplot2::position_stack(reverse = TRUE), width = if (named) 0.9 else 1
    ) +
    (if (!is.null(group)) ggplot2::facet_wrap("group", scales = "free")) +
    ggplot2::scale_fill_manual(values = colours) +
    ggplot2::scale_x_continuous(
      breaks = if (named) bar, labels = if (named) sample_labels(fit)[samples[order]],
      guide = ggplot2::guide_axis(angle = if (length(samples) > 20) 90 else 45), expand = c(0, 0)
    ) +
    ggplot2::scale_y_continuous(labels = big_number, expand = ggplot2::expansion(c(0, 0.03))) +
    ggplot2::guides(fill = ggplot2::guide_legend(ncol = ceiling(length(colours) / 16))) +
    ggplot2::labs(
      x = if (!named) {
        paste0(
          big_number(length(samples)), " samples, largest first",
          if (width > 1) sprintf("; a bar is the mean of %d", width)
        )
      },
      y = count_unit(fit), fill = NULL
    ) +
    plot_theme(
      panel.grid.major.x = ggplot2::element_blank(), legend.key.size = ggplot2::unit(11, "pt"),
      strip.text = ggplot2::element_text(face = "bold")
    )
}

exposure_counts <- function(fit) if (is_attribution(fit)) fit$exposures else token_margins(fit)

# How much of the panels each component fills. One with a small share of most samples can have most
# of the counts.
exposure_weights <- function(fit, samples, group) {
  panel <- group[samples] %||% rep(1, length(samples))
  counts <- rowsum(t(exposure_counts(fit)[, samples, drop = FALSE]), panel)
  colSums(counts / pmax(rowSums(counts), 1e-300))
}

# What a user would call the units of the counts.
count_unit <- function(fit) {
  names <- utils::head(feature_labels(fit), 20)
  spellers <- list(spell_substitution, spell_doublet, spell_indel)
  if (any(vapply(spellers, function(spell) !anyNA(spell(names)), NA))) "Mutations" else "Counts"
}
