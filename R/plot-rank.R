#' Plot the scores of ranks
#'
#' Shows why [select_rank()] chose its rank. Under the criterion `"spectrum"` it draws each
#' eigenvalue, with the edge of the noise as a dashed line. Under `"completion"` it shows each
#' rank's gain over rank one, or over the known components. A bar is two standard errors of the
#' difference from the top score, so the ranks whose bars reach the dashed line are as good as the
#' top one. Under `"tokens"` it shows each score with one standard error, and marks the best rank
#' and the smallest that comes within that of it.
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
  scores <- x$scores
  marks <- c("best" = x$best, "smallest within one standard error" = x$smallest)
  title <- "Held-out nats per token"
  top <- NULL
  if (is_completion(x)) {
    scores[c("score", "se")] <- list(scores$gain, 2 * scores$se)
    marks <- c("best" = x$best, "highest score" = x$highest)
    title <- sprintf("Gain over rank %s, in nats per token", format(x$baseline))
    top <- ggplot2::geom_hline(yintercept = max(scores$gain), linetype = 2, colour = "grey60")
  }
  if (by_spectrum(x)) {
    marks <- c("best" = x$best, "last above the noise" = x$highest)
    title <- "Eigenvalue over the edge"
    edge <- ggplot2::geom_hline(yintercept = 1, linetype = 2, colour = "grey60")
    top <- list(edge, ggplot2::scale_y_log10())
  }
  marks <- marks[!duplicated(marks)]
  marked <- cbind(scores[match(marks, scores$rank), ], mark = names(marks))
  bars <- ggplot2::aes(ymin = .data$score - .data$se, ymax = .data$score + .data$se)
  ggplot2::ggplot(scores, ggplot2::aes(.data$rank, .data$score)) +
    top +
    (if (nrow(scores) > 1) ggplot2::geom_line(colour = "grey60")) +
    ggplot2::geom_linerange(bars, na.rm = TRUE) +
    ggplot2::geom_point(size = 1) +
    ggplot2::geom_point(ggplot2::aes(colour = .data$mark, shape = .data$mark), marked, size = 3) +
    ggplot2::scale_colour_manual(values = component_palette) +
    ggplot2::scale_x_continuous(
      breaks = scores$rank, guide = ggplot2::guide_axis(check.overlap = TRUE)
    ) +
    ggplot2::labs(x = "Rank", y = title, colour = NULL, shape = NULL) +
    plot_theme(legend.position = "bottom")
}

#' @rdname plot.bnmf_rank
#' @exportS3Method ggplot2::autoplot
autoplot.bnmf_rank <- function(object, ...) plot(object, ...) # nolint: object_name_linter.
