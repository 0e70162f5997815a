# What the plots with a panel or a row for each component share. They need no colour for each.

most_components <- 60
most_panels <- 12

panel_columns <- function(panels) if (panels <= 3) panels else ceiling(sqrt(panels + panels %/% 10))

# Named components have titles that would be cut off.
component_panels <- function(columns, ...) {
  wrapped <- ggplot2::label_wrap_gen(max(11, 65 / columns))
  ggplot2::facet_wrap("component", ncol = columns, labeller = wrapped, ...)
}

panel_theme <- function(panels, ...) {
  size <- if (panels > 12) 6 else 8
  title <- ggplot2::element_text(size = size + 1, face = "bold", margin = ggplot2::margin(1, 0, 1))
  plot_theme(
    strip.text = title, axis.text = ggplot2::element_text(size = size),
    panel.spacing = ggplot2::unit(if (panels > 12) 3 else 8, "pt")
  ) + ggplot2::theme(...)
}

uncrowded_axis <- function() ggplot2::guide_axis(check.overlap = TRUE)

relative_scale <- function(aesthetic, title) {
  ggplot2::scale_fill_viridis_c(
    title,
    option = "mako", direction = -1, begin = 0.15, limits = 0:1, breaks = c(0, 0.5, 1),
    labels = c("none", "half", "highest"), aesthetics = aesthetic
  )
}

# The rows of a table of results for the chosen components, which become its only levels.
shown_rows <- function(table, components, text, numbers) {
  valid <- is.data.frame(table) && nrow(table) > 0 && is.factor(table[["component"]]) &&
    is.character(table[[text]]) && all(vapply(numbers, \(name) is.numeric(table[[name]]), NA)) &&
    !anyNA(table[c("component", text, numbers)])
  if (!valid) {
    abort("argument", "{.arg x} needs rows, with {.field {c('component', text, numbers)}} in each.")
  }
  labels <- levels(table$component)
  present <- which(labels %in% table$component)
  chosen <- if (is.null(components)) {
    utils::head(present, most_components)
  } else {
    intersect(resolve_index(components, labels, length(labels), "components"), present)
  }
  check_shown(chosen, most_components)
  rows <- as.data.frame(table)[table$component %in% labels[chosen], ]
  rows$component <- factor(rows$component, labels[chosen], drawable(labels[chosen]))
  rows
}

check_shown <- function(components, most) {
  if (!length(components) %in% seq_len(most)) {
    abort("argument", "{.arg components} must choose from 1 to {most}, not {length(components)}.")
  }
  components
}
