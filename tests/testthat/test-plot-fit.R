skip_if_not_installed("ggplot2")
x <- planted(20, 9)$x
fit <- bnmf(x, 3, "vb", seed = 1, control = exactly(20))
group <- rep(c("b", "a", NA), 3)

test_that("bars show h, by group and then by the largest component", {
  plot <- plot(fit, group = group)
  names <- ggplot2::layer_scales(plot)$x$get_labels()
  expect_identical(group[match(names, colnames(x))], rep(c("a", "b", NA), each = 3))
  bars <- drawn(plot)
  left <- bars[!duplicated(bars$group), ]
  expect_equal(left$ymax - left$ymin, c(fit$h[, names]))
  expect_equal(c(tapply(left$ymax, rep(1:9, each = 3), max), use.names = FALSE), rep(1, 9))
  expect_identical(left$fill, rep(component_palette[1:3], 9))

  shuffled <- rev(stats::setNames(group, colnames(x)))
  expect_identical(ggplot2::autoplot(fit, group = shuffled)$data, plot$data)
  h <- rbind(c(0.9, 0.2, 0.4, 0.1, 0.6), c(0.1, 0.8, 0.6, 0.9, 0.4))
  expect_identical(arrange_bars(h, factor(rep(1, 5)))$order, c(4L, 2L, 3L, 1L, 5L))
})

test_that("a group's names must all match", {
  named <- stats::setNames(group, colnames(x))
  typo <- stats::setNames(group, replace(colnames(x), 2, "s22"))
  expect_refusal(plot(fit, group = typo), "argument", 'such as "s2"')
  expect_identical(plot(fit, group = c(other = "c", named))$data, plot(fit, group = group)$data)
})

test_that("an argument that a type has no use for is refused", {
  values <- list(
    group = group, samples = 1:4, components = 1:2, n = 2, by = "frex", level = 0.5,
    position = cbind(1:9, 9:1), time = 9:1
  )
  for (type in eval(formals(plot.bnmf_fit)$type)[c(1:3, 5:8)]) {
    plain <- c(list(fit, type), if (type == "map") list(position = cbind(1:9, 1:9)))
    for (name in names(values)) {
      call <- replace(plain, name, values[name])
      shown <- tryCatch(do.call(plot, call)$data, bnmf_error_argument = conditionMessage)
      if (is.character(shown)) expect_match(shown, paste0("no use for `", name))
      expect_false(identical(shown, do.call(plot, plain)$data), label = paste(type, name))
    }
  }
})

test_that("a series stands at its times, with a panel for each subject", {
  day <- as.Date("2020-01-01") + c(9, 0, 5, 1, 2, 3, 4, 2, 20)
  plot <- plot(fit, group = rep(c("ann", "bo", "cy"), 3), time = day)
  bands <- drawn(plot)
  first <- bands[bands$PANEL == 1 & bands$fill == component_palette[2], ]
  expect_equal(first$x - as.double(day[2]), c(-0.5, 2.5, 2.5, 6.5, 6.5, 11.5))
  expect_equal(first$ymax - first$ymin, rep(unname(fit$h[2, c(4, 7, 1)]), each = 2))
  tied <- plot$data[plot$data$group == "bo" & plot$data$component == "C1", ]
  expect_equal(tied$proportion[3], mean(fit$h[1, c(5, 8)]))
  expect_refusal(plot(fit, time = letters[1:9]), "argument", "number or a date")
})

test_that("a map has panels for each section", {
  section <- rep(c("a", "b", "c"), each = 3)
  plot <- plot(fit, "map", section, position = cbind(rep(1:3, 3), 0), components = 1:2)
  expect_equal(c(table(drawn(plot)$PANEL), use.names = FALSE), rep(3, 6))
  cells <- plot$data[plot$data$group == "b", ]
  expect_equal(cells$proportion[order(cells$component, cells$x)], c(t(fit$h[1:2, 4:6])))
})

test_that("names that are not valid text are drawn", {
  for (name in c("caf\xe9", iconv("caf\u00e9", "UTF-8", "latin1"))) {
    dimnames(x) <- lapply(dimnames(x), paste0, name)
    fit <- bnmf(x, 3, seed = 1)
    colnames(fit$w) <- rownames(fit$h) <- paste0(name, 1:3)
    for (type in c("features", "heatmap", "spectrum")) drawn(plot(fit, type))
    for (type in c("proportions", "exposures")) drawn(plot(fit, type, paste0(group, name)))
    drawn(plot(fit, "map", position = cbind(1:9, 9:1)))
    if (nzchar(system.file(package = "ggrepel"))) drawn(plot(component_markers(fit, x)))
  }
})

test_that("a heatmap shows the top features in every component", {
  cells <- plot(fit, "heatmap", n = 2, by = "frex")$data
  expect_setequal(as.character(cells$feature), top_features(fit, 2, "frex")$feature)
  at <- cbind(as.character(cells$feature), as.character(cells$component))
  expect_equal(cells$relative, (fit$w / apply(fit$w, 1, max))[at])
  expect_identical(nrow(drawn(plot(fit, "heatmap", n = 2, components = 2))), 2L)
  wide <- bnmf(x, 40, seed = 1, control = exactly(2))
  expect_length(unique(drawn(plot(wide, "heatmap"))$x), 40)
})

test_that("a map shows h at each position, by name", {
  position <- data.frame(east = rep(1:3, 3), north = rep(1:3, each = 3), row.names = colnames(x))
  position$east[9] <- NA
  plot <- plot(fit, "map", position = position[9:1, ], components = 2:3)
  cells <- plot$data[order(plot$data$component, plot$data$y, plot$data$x), ]
  expect_equal(cells$proportion, c(t(fit$h[2:3, 1:8])))
  expect_identical(nrow(drawn(plot)), 16L)
  expect_identical(nrow(drawn(plot(fit, "map", position = cbind(1:9, 0), samples = 1))), 3L)
  expect_refusal(plot(fit, "map"), "argument", "needs `position`")
  expect_refusal(plot(fit, "map", position = position[-1, ]), "argument", "lacks 1")
  expect_refusal(plot(fit, "map", position = position * NA), "argument", "finite")
})

test_that("a map of many samples shows the means of tiles", {
  withr::local_seed(1)
  large <- bnmf(planted(10, 16000, size = 20)$x, 2, seed = 1, control = exactly(2))
  position <- matrix(stats::runif(32000), ncol = 2)
  plot <- plot(large, "map", position = position, components = 1)
  tiles <- drawn(plot)
  expect_lt(nrow(tiles), 6000)
  slide <- plot(large, "map", position = position, components = 1, samples = 1:5000)
  expect_setequal(drawn(slide)$x, position[1:5000, 1])
  twice <- plot(large, "map", rep(1:2, c(15500, 500)), position = position, components = 1)
  expect_identical(levels(drawn(twice)$PANEL), c("1", "2"))
  for (at in c(1, 500, 1000)) {
    inside <- position[, 1] >= tiles$xmin[at] & position[, 1] < tiles$xmax[at] &
      position[, 2] >= tiles$ymin[at] & position[, 2] < tiles$ymax[at]
    expect_equal(plot$data$proportion[at], mean(large$h[1, inside]))
  }
})

test_that("many samples and components are pooled, and keep their areas", {
  large <- bnmf(planted(10, 2000, size = 20)$x, 33, seed = 1, control = exactly(2))
  plot <- plot(large, group = rep(1:3, c(1, 999, 1000)))
  expect_lt(nrow(drawn(plot)), 2 * 31 * 610)
  corners <- plot$data
  areas <- tapply(corners$x * c(-1, 1) * corners$proportion, corners$component, sum)
  expect_identical(names(areas)[31], "others")
  expect_equal(c(areas[1:30]), rowSums(large$h)[names(areas)[1:30]])
  expect_equal(sum(areas), 2000)
})

test_that("features and the trace are shown", {
  plot <- plot(fit, "features", n = 4, components = c("C3", "C1"))
  top <- top_features(fit, 4)
  expect_setequal(drawn(plot)$x, top$weight[top$component != "C2"])
  expect_identical(ggplot2::layer_scales(plot, 1, 1)$y$get_labels(), rev(top$feature[9:12]))
  expect_equal(drawn(plot(fit, "trace"))$y, c(log10(fit$trace$moved), fit$trace$objective))
  expect_gt(nrow(drawn(plot(bld(x, 2, seed = 1), "trace"))), 0)
  fit$trace$moved <- NA
  expect_equal(drawn(plot(fit, "trace"))$y, fit$trace$objective)
})

test_that("intervals are shown", {
  chain <- bnmf(x, 3, "gibbs", seed = 1)
  bounds <- credible_intervals(chain, "h", 0.5)
  ranges <- drawn(plot(chain, "intervals", samples = 2:3, level = 0.5))
  expect_equal(c(ranges$xmin, ranges$xmax), c(bounds$lower[, 2:3], bounds$upper[, 2:3]))
  expect_length(unique(drawn(plot(chain, "intervals", group))$colour), 3)
  expect_error(plot(fit, "intervals"), class = "bnmf_error")
})

test_that("the scores of ranks are shown", {
  scores <- data.frame(rank = c(1, 2, 4), score = c(-3, -2.1, -2), se = 0.2)
  ranks <- structure(list(best = 4, smallest = 2, scores = scores), class = "bnmf_rank")
  expect_equal(drawn(plot(ranks), 2)$ymin, scores$score - 0.2)
  expect_equal(drawn(ggplot2::autoplot(ranks), 4)$x, c(4, 2))
  real <- select_rank(x, 1:3, seed = 1)
  expect_equal(drawn(plot(real), 4)$y, real$scores$gain)
})

test_that("colours stay apart under colour blindness", {
  skip_if_not_installed("colorspace")
  for (eye in c(identity, colorspace::deutan, colorspace::protan, colorspace::tritan)) {
    lab <- methods::as(colorspace::hex2RGB(eye(component_palette)), "LAB")@coords
    expect_gt(min(dist(lab)), 10)
  }
})

test_that("bad arguments are named", {
  expect_refusal(plot(fit, group = 1:2), "argument", "2 values for 9 samples")
  expect_refusal(plot(fit, "bars"), "argument", "`type`")
  expect_refusal(plot(fit, groups = group), "argument", "no argument `groups`")
  expect_refusal(plot(fit, components = "C9"), "argument", "not in the fit")
  expect_refusal(plot(fit, samples = integer()), "argument", "at least one")
})
