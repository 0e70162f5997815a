most_residual_samples <- 4

# A column of panels for each sample: its counts, those that the fit expects, and the difference.
plot_residuals <- function(fit, x, samples) {
  if (is.null(x)) abort("argument", "Give the counts that were fitted, as {.arg data}.")
  left_out <- length(samples) - most_residual_samples
  samples <- utils::head(samples, most_residual_samples)
  features <- which(feature_labels(fit) != others_row)
  rebuilt <- fitted(fit, features, samples)
  residual <- residuals(fit, x, features, samples)
  observed <- rebuilt + residual
  cosines <- colSums(observed * rebuilt, na.rm = TRUE) /
    sqrt(colSums(observed^2, na.rm = TRUE) * colSums(rebuilt^2 * !is.na(observed)))
  titles <- sprintf("%s (cosine %.3f)", make.unique(drawable(sample_labels(fit)[samples])), cosines)

  shown <- list(w = pmax(rebuilt, observed, na.rm = TRUE))
  rownames(shown$w) <- drawable(paste(feature_labels(fit)[features]))
  channels <- substitution_bars(shown) %||% feature_bars(shown, seq_along(samples))
  rows <- channels$row
  bars <- expand.grid(x = seq_along(rows), sample = seq_along(samples), part = 1:3)
  bars$count <- c(observed[rows, ], rebuilt[rows, ], residual[rows, ])
  bars$fill <- channels$class[bars$x] %||% "all"
  titles <- rbind(paste("Observed:", titles), "Rebuilt", "Observed less rebuilt")
  bars$panel <- factor(bars$part + 3 * (bars$sample - 1), seq_along(titles))
  # The observed and rebuilt counts of a sample share a scale.
  tops <- bars[bars$x == 1 & bars$part < 3, ]
  tops$count <- apply(shown$w[rows, , drop = FALSE], 2, max)[tops$sample]
  ggplot2::ggplot(bars, ggplot2::aes(.data$x, .data$count, fill = .data$fill)) +
    ggplot2::geom_col(width = 0.7, show.legend = FALSE, na.rm = TRUE) +
    ggplot2::geom_blank(data = tops) +
    ggplot2::facet_wrap(
      "panel",
      nrow = 3, scales = "free_y", dir = "v",
      labeller = ggplot2::as_labeller(stats::setNames(c(titles), seq_along(titles)))
    ) +
    ggplot2::scale_fill_manual(values = c(substitution_colours, all = component_palette[1])) +
    channel_axis(channels, length(samples)) +
    ggplot2::scale_y_continuous(n.breaks = 4, labels = big_number) +
    ggplot2::labs(
      x = channel_title(rows, length(features)), y = count_unit(fit),
      caption = if (left_out > 0) {
        sprintf("%s more samples are not shown: choose with `samples`.", big_number(left_out))
      }
    ) +
    channel_theme(channels, length(samples), strip.text = ggplot2::element_text(hjust = 0))
}
