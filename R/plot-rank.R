#' Plot the scores of ranks
#'
#' Shows each rank's held-out score with its standard error. The best rank is marked, and so is the
#' smallest that comes within one standard error of it.
#'
#' @param x,object A result of [select_rank()].
#' @param ... Must be empty.
#' @return A ggplot, which is drawn when it is printed.
#' @examplesIf requireNamespace("ggplot2", quietly = TRUE)
#' plot(select_rank(austen$counts[1:300, 1:100], ranks = 1:4, seed = 1))
#' @export
plot.bnmf_rank <- function(x, ...) {
  check_dots_empty(...)
  require_package("ggplot2", "Plotting")
  scores <- rank_scores(x)
  marks <- c("best", "smallest within one standard error")
  marked <- scores[match(unique(c(x$best, x$smallest)), scores$rank), ]
  marked$mark <- marks[seq_len(nrow(marked))]
  bars <- ggplot2::aes(ymin = .data$score - .data$se, ymax = .data$score + .data$se)
  ggplot2::ggplot(scores, ggplot2::aes(.data$rank, .data$score)) +
    (if (nrow(scores) > 1) ggplot2::geom_line(colour = "grey60")) +
    ggplot2::geom_linerange(bars, na.rm = TRUE) +
    ggplot2::geom_point(size = 1) +
    ggplot2::geom_point(ggplot2::aes(colour = .data$mark, shape = .data$mark), marked, size = 3) +
    ggplot2::scale_colour_manual(values = component_palette) +
    ggplot2::scale_x_continuous(
      breaks = scores$rank, guide = ggplot2::guide_axis(check.overlap = TRUE)
    ) +
    ggplot2::labs(x = "Rank", y = "Held-out nats per token", colour = NULL, shape = NULL) +
    plot_theme(legend.position = "bottom")
}

#' @rdname plot.bnmf_rank
#' @exportS3Method ggplot2::autoplot
autoplot.bnmf_rank <- function(object, ...) plot(object, ...) # nolint: object_name_linter.

rank_scores <- function(x) {
  scores <- if (is.list(x)) x[["scores"]]
  numeric <- function(name) is.numeric(scores[[name]])
  valid <- is.data.frame(scores) && all(vapply(c("rank", "score", "se"), numeric, TRUE)) &&
    is_number(x$best) && is_number(x$smallest) && all(c(x$best, x$smallest) %in% scores$rank)
  if (!valid) abort("argument", "{.arg x} has been edited. Run {.fn select_rank} again.")
  scores
}
