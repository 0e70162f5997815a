#' Plot a fit
#'
#' `plot()` and ggplot2's `autoplot()` do the same, and need that package. Up to 30 components have
#' colours of their own, chosen to stay apart under colour blindness.
#'
#' @section Types:
#' * `"proportions"`: `h` as stacked bars. Within a group, samples are ordered by their largest
#'   component and its share. Past 600 samples, a bar is the mean of neighbours in that order.
#'   Components that are not shown are pooled in grey. With `time`, each group has a panel, in which
#'   its samples stand at their times; those of one time are averaged.
#' * `"features"`: the weights of each component's [top_features()].
#' * `"trace"`: the share of tokens that moved in each sweep, and the objective if there is one.
#' * `"intervals"`: `h` with its credible intervals, for up to 12 samples of a fit with draws.
#' * `"heatmap"`: the weight of each component's [top_features()] in every component, against the
#'   feature's highest weight. It shows which features components share.
#' * `"map"`: each component's share of the samples at their `position`, up to the highest share,
#'   which is in the panel's title. Each group, such as a section of tissue, has a row of panels.
#'   Past 15,000 samples, a tile is the mean of those within it.
#' * `"spectrum"`: `w` as bars, with the intervals of a Gibbs fit. Base substitutions such as
#'   `A[C>T]G`, in any spelling of [attribute_counts()], have the usual colours and order of
#'   mutational signatures. Of more than 200 other features, the 100 heaviest are shown.
#' * `"exposures"`: the counts of each component as stacked bars, with the largest sample first.
#'   Each group has a panel and a scale of its own, and each of up to 5,000 samples a bar.
#' * `"residuals"`: the counts in `data` of up to four samples, those that the fit expects, and the
#'   difference. It shows what a catalogue or a fit has missed.
#'
#' @param x,object A `bnmf_fit`.
#' @param type See below. An argument that the type has no use for is an error.
#' @param group A label for each of the fit's samples, or `NULL`. At most 100 groups. If both it and
#'   the samples have names, they are matched, and a sample that it lacks is an error. A result of
#'   [attribute_counts()] has its own groups by default.
#' @param samples,components Names, positions or logical vectors. `NULL` means all samples, and the
#'   30 components that are largest in them, or 60 in a heatmap or a map, less any that are absent.
#' @param n,by As in [top_features()]. `NULL` gives up to 10 features each, as space allows.
#' @param level The probability within an interval.
#' @param position A matrix or data frame with two coordinates for each sample: its place in a
#'   tissue, a field or an embedding. Row names are matched as for `group`. Samples with `NA` are
#'   left out.
#' @param time A number or a date for each sample, matched as for `group`.
#' @param data The counts that were fitted, which a fit does not hold. `autoplot()` also takes them
#'   as `x`.
#' @param ... Must be empty, except that `autoplot()` passes it to `plot()`.
#' @return A ggplot, which is drawn when it is printed.
#' @references Okabe and Ito (2008). Color universal design. The first colours are theirs.
#' @examplesIf requireNamespace("ggplot2", quietly = TRUE)
#' fit <- bnmf(austen$counts, rank = 6, seed = 1)
#' plot(fit, group = austen$label)
#' plot(fit, group = austen$label, time = ave(1:269, austen$label, FUN = seq_along))
#' plot(fit, "features", n = 5)
#' plot(fit, "heatmap")
#' plot(fit, "map", position = cmdscale(dist(t(sqrt(fit$h)))))
#' @export
plot.bnmf_fit <- function(x,
                          type = c(
                            "proportions", "features", "trace", "intervals", "heatmap", "map",
                            "spectrum", "exposures", "residuals"
                          ),
                          group = NULL, ..., samples = NULL, components = NULL, n = NULL,
                          by = c("distinctive", "weight", "frex"), level = 0.9, position = NULL,
                          time = NULL, data = NULL) {
  check_dots_empty(...)
  check_fit(x, "x")
  type <- check_choice(type)
  require_package("ggplot2", "Plotting")
  given <- list(
    group = group, samples = samples, components = components, n = n, position = position,
    time = time, data = data, by = if (!missing(by)) by, level = if (!missing(level)) level
  )
  most <- if (type %in% c("heatmap", "map")) most_components else length(component_palette)
  require_used(names(Filter(Negate(is.null), given)), type, x, most)
  group <- resolve_group(group %||% if (type != "map") x[["group"]], x)
  samples <- unique(resolve_index(samples, colnames(x$h), ncol(x$h), "samples"))
  if (length(samples) == 0) abort("argument", "{.arg samples} chooses none. Give at least one.")
  weights <- if (type == "exposures") exposure_weights(x, samples, group)
  components <- shown_components(x, components, samples, most, weights)
  if (type == "map") position <- resolve_position(position, x)
  if (!is.null(time)) time <- check_time(per_sample(time, colnames(x$h), ncol(x$h), "time", TRUE))
  if (type == "residuals") return(plot_residuals(x, data, samples))
  x <- with_shown_names(x)
  if (!is.null(time)) return(plot_series(x, samples, components, group, time))
  switch(type,
    proportions = plot_proportions(x, samples, components, group),
    features = plot_features(x, components, n, check_choice(by)),
    trace = plot_trace(x),
    intervals = plot_intervals(x, samples, components, group, check_fraction(level)),
    heatmap = plot_heatmap(x, components, n, check_choice(by)),
    map = plot_map(x, samples, components, position, group),
    spectrum = plot_spectrum(x, components, check_fraction(level)),
    exposures = plot_exposures(x, samples, components, group)
  )
}

require_used <- function(given, type, fit, most) {
  of_samples <- c("group", "samples", "components")
  # Where not every component is shown, `samples` says whose are.
  choosing <- !"components" %in% given && (ncol(fit$w) > most || min(fit$h) == 0)
  of_components <- c("components", if (choosing) "samples")
  used <- switch(type,
    proportions = c(of_samples, "time"),
    features = ,
    heatmap = c(of_components, "n", "by"),
    intervals = c(of_samples, "level"),
    map = c(of_samples, "position"),
    spectrum = c(of_components, if (fit$method == "gibbs") "level"),
    exposures = of_samples,
    residuals = c("data", "samples")
  )
  if (all(given %in% used)) return(invisible())
  abort(
    "argument", "A {.val {type}} plot of this fit has no use for {.arg {setdiff(given, used)}}.",
    if (length(used) > 0) "It takes {.arg {used}}."
  )
}

with_shown_names <- function(fit) {
  dimnames(fit$w) <- list(
    if (!is.null(rownames(fit$w))) drawable(with_taxa(rownames(fit$w), fit[["taxa"]])),
    drawable(colnames(fit$w))
  )
  colnames(fit$h) <- drawable(colnames(fit$h))
  fit$taxa <- NULL
  fit
}

#' @rdname plot.bnmf_fit
#' @exportS3Method ggplot2::autoplot
autoplot.bnmf_fit <- function(object, ...) { # nolint: object_name_linter.
  with_counts <- function(..., x) if (missing(x)) plot(object, ...) else plot(object, ..., data = x)
  with_counts(...)
}

resolve_group <- function(group, fit) {
  if (is.null(group)) return(NULL)
  group <- per_sample(group, colnames(fit$h), ncol(fit$h), "group", spare = TRUE)
  if (is.data.frame(group) && ncol(group) == 1) group <- group[[1]]
  if (!is.atomic(group) || length(group) != ncol(fit$h)) {
    abort("argument", "{.arg group} must have one label for each sample, not be {describe(group)}.")
  }
  group <- factor(if (is.character(group)) drawable(group) else group, exclude = NULL)
  levels(group) <- drawable(paste(levels(group)))
  if (nlevels(group) > 100) {
    abort("argument", "{.arg group} has {nlevels(group)} labels; the limit is 100. Merge some.")
  }
  group
}

shown_components <- function(fit, components, samples, most, weights = NULL) {
  if (is.null(components)) {
    weights <- weights %||% rowSums(fit$h[, samples, drop = FALSE])
    shown <- min(most, max(sum(weights > 0), 1))
    return(sort(order(weights, decreasing = TRUE)[seq_len(shown)]))
  }
  chosen <- resolve_index(components, colnames(fit$w), ncol(fit$w), "components")
  check_shown(unique(chosen), most)
}
