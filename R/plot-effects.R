#' Plot effects
#'
#' Shows each term's estimates with their intervals, or the expected shares along a continuous
#' variable as curves with pointwise bands. Estimates with `q` below 0.05 are in colour. This needs
#' the package ggplot2.
#'
#' @param x,object A result of [component_effects()].
#' @param term The name of a continuous variable, for its curves, or up to 12 values of the column
#'   `term`. `NULL` gives curves if the formula's first term is continuous, or interacts with one
#'   that is. Otherwise it gives the first 12 terms, less the coefficients of splines.
#' @param curve `FALSE` gives estimates for a continuous variable too.
#' @param components Names, positions or logical vectors. `NULL` means the first 60.
#' @param ... Must be empty.
#' @return A ggplot, which is drawn when it is printed.
#' @examplesIf all(vapply(c("estimatr", "ggplot2"), requireNamespace, NA, quietly = TRUE))
#' fit <- bnmf(austen$counts, rank = 9, seed = 1)
#' novel <- austen$label
#' progress <- ave(1:269, novel, FUN = function(at) seq_along(at) / length(at))
#' effects <- component_effects(fit, austen$counts, ~ novel + splines::ns(progress, 3))
#' plot(effects)
#' plot(effects, "progress")
#' @export
plot.bnmf_effects <- function(x, term = NULL, ..., curve = TRUE, components = NULL) {
  check_dots_empty(...)
  require_package("ggplot2", "Plotting")
  if (is.data.frame(x)) x <- x[!is.na(x[["estimate"]]), ]
  rows <- shown_rows(x, components, "term", c("estimate", "lower", "upper", "q"))
  curves <- if (check_flag(curve)) attr(x, "curves")
  terms <- unique(rows$term)
  level <- paste0(if (is_number(attr(x, "level"))) sprintf("%g%% ", 100 * attr(x, "level")))
  by_default <- is.null(term)
  if (by_default) {
    plain <- setdiff(terms, attr(x, "basis"))
    term <- utils::head(intersect(attr(x, "first"), names(curves)), 1)
    if (length(term) == 0) term <- utils::head(if (length(plain) > 0) plain else terms, most_panels)
  }
  if (is_string(term) && term %in% names(curves)) {
    return(plot_curves(curves[[term]], levels(rows$component), term, level))
  }
  if (!is.character(term) || !length(term) %in% seq_len(most_panels) || !all(term %in% terms)) {
    abort(
      "argument", "{.arg term} must be up to {most_panels} of {.val {terms}}",
      if (length(curves) > 0) "(or, for curves, {.or {.val {names(curves)}}})",
      "and not {describe(term)}."
    )
  }
  more <- by_default && !all(terms %in% term)
  plot_estimates(rows[rows$term %in% term, ], unique(term), level, more)
}

#' @rdname plot.bnmf_effects
#' @exportS3Method ggplot2::autoplot
autoplot.bnmf_effects <- function(object, ...) plot(object, ...) # nolint: object_name_linter.

plot_estimates <- function(rows, terms, level, more) {
  rows$term <- factor(rows$term, terms, drawable(terms))
  kinds <- c("q < 0.05", "q >= 0.05")
  rows$kind <- factor(kinds[2 - (rows$q < 0.05)], kinds)
  components <- levels(rows$component)
  ggplot2::ggplot(rows, ggplot2::aes(.data$estimate, .data$component, colour = .data$kind)) +
    ggplot2::geom_vline(xintercept = 0, colour = "grey40", linewidth = 0.3) +
    ggplot2::geom_linerange(ggplot2::aes(xmin = .data$lower, xmax = .data$upper)) +
    ggplot2::geom_point(size = if (length(components) > 20) 1 else 1.8) +
    ggplot2::facet_wrap(
      "term", if (length(terms) > 6) 2 else 1,
      scales = "free_x", labeller = ggplot2::label_wrap_gen(18)
    ) +
    ggplot2::scale_colour_manual(values = c(component_palette[6], "grey55"), drop = FALSE) +
    ggplot2::scale_x_continuous(
      labels = percent, n.breaks = if (length(terms) > 2) 4, guide = uncrowded_axis()
    ) +
    ggplot2::scale_y_discrete(limits = rev(components), guide = uncrowded_axis()) +
    ggplot2::labs(
      x = sprintf("Effect on the share of a sample, with %sinterval", level), y = NULL,
      colour = NULL, caption = if (more) "Choose other terms with `term`."
    ) +
    panel_theme(max(length(components) / 2, 3 * length(terms)), legend.position = "bottom")
}

plot_curves <- function(curves, components, variable, level) {
  levels(curves$component) <- drawable(levels(curves$component))
  levels(curves$group) <- drawable(levels(curves$group))
  curves <- curves[curves$component %in% components, ]
  curves$component <- factor(curves$component, components)
  panels <- length(components)
  ggplot2::ggplot(curves, ggplot2::aes(.data$value, .data$estimate)) +
    ggplot2::geom_ribbon(
      ggplot2::aes(ymin = .data$lower, ymax = .data$upper, fill = .data$group),
      alpha = 0.25
    ) +
    ggplot2::geom_line(ggplot2::aes(colour = .data$group)) +
    component_panels(panel_columns(panels), scales = "free_y") +
    ggplot2::scale_colour_manual(values = component_palette, aesthetics = c("colour", "fill")) +
    ggplot2::scale_y_continuous(labels = percent, n.breaks = if (panels > 12) 3) +
    (if (panels > 12 && is.numeric(curves$value)) ggplot2::scale_x_continuous(n.breaks = 3)) +
    ggplot2::guides(x = uncrowded_axis()) +
    ggplot2::labs(
      x = drawable(variable), y = sprintf("Share of a sample, with %sband", level), colour = NULL,
      fill = NULL
    ) +
    panel_theme(panels, legend.position = if (nlevels(curves$group) > 1) "bottom" else "none")
}
