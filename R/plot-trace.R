plot_trace <- function(fit) {
  trace <- fit$trace
  moved <- suppressWarnings(log10(as.double(trace$moved)))
  measures <- c("Share of tokens moved (log10)", "Objective")
  lines <- data.frame(
    sweep = c(seq_along(moved), seq_along(trace$objective)),
    measure = factor(rep(measures, c(length(moved), length(trace$objective))), measures),
    value = c(moved, trace$objective)
  )
  lines <- lines[is.finite(lines$value), ]
  if (nrow(lines) == 0) abort("fit", "This fit has nothing in its {.field trace} to plot.")
  geom <- if (min(table(droplevels(lines$measure))) > 1) ggplot2::geom_line else ggplot2::geom_point
  ggplot2::ggplot(lines, ggplot2::aes(.data$sweep, .data$value)) +
    geom(colour = component_palette[1]) +
    ggplot2::facet_wrap("measure", ncol = 1, scales = "free_y") +
    ggplot2::scale_y_continuous(labels = big_number) +
    ggplot2::labs(x = "Sweep", y = NULL) +
    plot_theme()
}
