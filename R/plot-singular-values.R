#' @export
plot.bnmf_spectrum <- function(x, ...) {
  check_dots_empty(...)
  require_package("ggplot2", "Plotting")
  check_spectrum(x, "x")
  sides <- c("Above Poisson noise", "Within it")
  points <- data.frame(
    position = seq_along(x$values), value = x$values,
    side = factor(sides[1 + (x$values <= x$noise)], sides)
  )
  ggplot2::ggplot(points, ggplot2::aes(.data$position, .data$value, colour = .data$side)) +
    ggplot2::geom_hline(yintercept = x$noise, linetype = "dashed", colour = "grey40") +
    ggplot2::geom_point(size = 2) +
    ggplot2::scale_colour_manual(NULL, values = stats::setNames(c("#0072B2", "grey60"), sides)) +
    ggplot2::scale_x_continuous(breaks = function(limits) unique(round(pretty(limits)))) +
    ggplot2::expand_limits(y = 0) +
    ggplot2::labs(
      x = "Position", y = "Singular value", caption = "Dashed: the level of Poisson noise alone"
    ) +
    ggplot2::theme(legend.position = "bottom")
}

#' @exportS3Method ggplot2::autoplot
autoplot.bnmf_spectrum <- function(object, ...) plot(object, ...) # nolint: object_name_linter.
