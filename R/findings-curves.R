# The expected shares along each continuous variable of a design.

curve_points <- 50
most_curve_groups <- 12

# For each such variable, its curves. Each has a `group`, the `values` of the variable, and for each
# of those the `rows` of the design that some `typical` samples would have.
curve_grids <- function(design) {
  sources <- lapply(as.list(attr(attr(design$frame, "terms"), "variables"))[-1], all.vars)
  sources <- lapply(sources, intersect, names(design$data))
  columns <- design$data[unique(unlist(sources))]
  # A variable that enters as factor(day) has no values between its own.
  stepped <- unlist(sources[vapply(design$frame, is_discrete, NA)])
  continuous <- vapply(columns, function(values) {
    is.numeric(unclass(values)) && !is.factor(values) && is.null(dim(values)) &&
      length(unique(values)) > 2 && all(is.finite(values))
  }, NA) & !names(columns) %in% stepped
  few <- vapply(columns, \(one) is.null(dim(one)) && length(unique(one)) <= most_curve_groups, NA)
  grids <- lapply(stats::setNames(nm = names(columns)[continuous]), function(name) {
    own <- vapply(sources, function(names) name %in% names, NA)
    terms <- design$reported & colSums(design$involved[own, , drop = FALSE]) > 0
    partners <- unlist(sources[rowSums(design$involved[, terms, drop = FALSE]) > 0])
    by <- intersect(partners, names(columns)[few & !continuous])
    if (any(terms) && is_pointwise(design, columns)) curve_grid(design, columns, name, by)
  })
  Filter(Negate(is.null), grids)
}

design_rows <- function(design, data) {
  terms <- attr(design$frame, "terms")
  # Contrasts that a factor carries come back through `contrasts.arg`.
  frame <- suppressWarnings(
    stats::model.frame(terms, data, xlev = stats::.getXlevels(terms, design$frame))
  )
  stats::model.matrix(terms, frame, contrasts.arg = attr(design$matrix, "contrasts"))
}

# Whether a sample's row of the design follows from its own variables. It does not under
# rank(day) or I(day - mean(day)), nor other$day, and a curve would then be wrong.
is_pointwise <- function(design, columns) {
  some <- unique(round(nrow(columns) * c(0.75, 1, 0.4)))
  rows <- tryCatch(design_rows(design, columns[some, , drop = FALSE]), error = function(e) NULL)
  isTRUE(all.equal(c(rows), c(design$matrix[some, ])))
}

curve_grid <- function(design, columns, name, by) {
  group <- if (length(by) > 0) combination_codes(columns[by]) else rep(1L, nrow(columns))
  if (max(group) > most_curve_groups) return(curve_grid(design, columns, name, by[-length(by)]))
  # The other variables are averaged over up to 400 samples, spread evenly over their values.
  others <- columns[setdiff(names(columns), c(name, by))]
  spread <- if (ncol(others) > 0) order(combination_codes(others)) else 1
  count <- min(length(spread), 400)
  typical <- spread[ceiling((seq_len(count) - 0.5) * length(spread) / count)]
  lapply(split(seq_along(group), group), function(members) {
    ends <- range(columns[[name]][members])
    values <- ends[1] + (ends[2] - ends[1]) * seq(0, 1, length.out = curve_points)
    data <- columns[rep(typical, curve_points), , drop = FALSE]
    data[[name]] <- rep(values, each = count)
    for (variable in by) data[[variable]] <- columns[[variable]][members[1]]
    levels <- vapply(data[1, by, drop = FALSE], as.character, "")
    list(
      group = paste(by, levels, sep = ": ", collapse = ", "), values = values, typical = typical,
      rows = design_rows(design, data)
    )
  })
}

# A straight line through shares leaves 0 to 1, so curves are made on this scale. The shares
# themselves can lie outside, where a plain logistic would leave the equations without a root.
link_slope <- 0.005
share_at <- function(eta) stats::plogis(eta) + link_slope * eta
share_slope <- function(eta) stats::dlogis(eta) + link_slope

# Solves q'(y - share_at(q b)) = 0 by Newton's steps, which are halved until the convex function
# that has this gradient falls.
fit_link <- function(q, y) {
  loss <- \(eta) sum(link_slope * eta^2 / 2 - stats::plogis(-eta, log.p = TRUE) - y * eta)
  eta <- double(length(y))
  for (steps in 1:100) {
    pull <- crossprod(q, y - share_at(eta))
    step <- drop(q %*% solve(crossprod(q * sqrt(share_slope(eta))), pull))
    if (max(abs(step)) < 1e-6) break
    while (loss(eta + step) > loss(eta) && max(abs(step)) > 1e-9) step <- step / 2
    eta <- eta + step
  }
  eta
}

# The `coefficients`, and the `errors` of contrasts, which are those of a regression on the last
# step.
link_regression <- function(design, q, y) {
  eta <- fit_link(q, y)
  root <- sqrt(share_slope(eta))
  basis <- orthonormal(q * root)
  residuals <- cbind((y - share_at(eta)) / root)
  step <- regress(design, basis$q, residuals)
  local <- if (!is.null(design$time)) regress(list(), basis$q, residuals)
  errors <- function(contrasts) {
    turned <- turn_contrasts(basis, contrasts)
    se <- contrast_errors(step, turned)$se
    if (is.null(local)) return(se)
    # A series' errors take one variance for all samples, but a share is steady where it is absent.
    plain <- colSums(turned^2) * sum(residuals^2) / (nrow(q) - ncol(q))
    se * contrast_errors(local, turned)$se / sqrt(pmax(plain, 1e-300))
  }
  list(coefficients = crossprod(q, eta), errors = errors)
}

# A data frame for each continuous variable. Points that the samples cannot place are left out.
effect_curves <- function(design, basis, regression, y, components, level) {
  grids <- curve_grids(design)
  if (length(grids) == 0) return(grids)
  fits <- lapply(seq_len(ncol(y)), \(k) link_regression(design, basis$q, y[, k]))
  curves <- lapply(grids, function(grid) {
    curves <- do.call(rbind, lapply(unname(grid), function(curve) {
      point <- by_column(seq_along(curve$values), length(curve$typical))
      means <- rowsum(curve$rows, point)
      turned <- turn_contrasts(basis, means)
      placed <- !is_aliased(basis, means) & colSums(turned^2) > 0 &
        (design$has_replicates | !rests_on_one(regression$alone, turned))
      if (!any(placed)) return(NULL)
      rows <- t(turn_contrasts(basis, curve$rows[placed[point], , drop = FALSE]))
      freedom <- matrix(contrast_freedom(regression, turned[, placed, drop = FALSE]), ncol(y))
      replicate <- if (design$has_replicates) design$replicate[curve$typical]
      bands <- lapply(seq_along(fits), function(k) {
        reach <- stats::qt((1 + level) / 2, freedom[k, ])
        data.frame(
          component = components[k], value = curve$values[placed], group = curve$group,
          curve_band(fits[[k]], rows, reach, replicate)
        )
      })
      bands <- do.call(rbind, bands)
      bands[order(bands$value), ]
    }))
    if (is.null(curves)) return(NULL)
    curves$group <- factor(curves$group, unique(curves$group))
    structure(curves, row.names = seq_len(nrow(curves)))
  })
  Filter(Negate(is.null), curves)
}

# The mean share of the typical samples at each point, with a band that is even on the link's scale.
curve_band <- function(fit, rows, reach, replicate) {
  count <- nrow(rows) / length(reach)
  eta <- drop(rows %*% fit$coefficients)
  shares <- matrix(share_at(eta), count)
  slopes <- rowsum(rows * share_slope(eta), by_column(seq_along(reach), count)) / count
  se <- fit$errors(slopes)
  # Replicates that are in the formula have no residual level, so their spread is added.
  if (length(unique(replicate)) > 1) {
    own <- rowsum(shares, replicate) / c(table(replicate))
    se <- sqrt(se^2 + apply(own, 2, stats::var) / length(unique(replicate)))
  }
  within <- function(shares) pmin(pmax(shares, 0), 1)
  estimate <- within(colMeans(shares))
  scale <- seq(-5, 5, 0.002)
  middle <- stats::approx(share_at(scale), scale, estimate)$y
  # Near 0 and 1 the link is flat, and a modest error would span all of it.
  end <- function(error) {
    moved <- share_at(middle + error / share_slope(middle)) - share_at(middle)
    within(estimate + sign(error) * pmin(abs(moved), 3 * abs(error)))
  }
  data.frame(estimate = estimate, se = se, lower = end(-reach * se), upper = end(reach * se))
}
