# Prints the colours in R/plot.R. After seven of Okabe and Ito's, each is the one farthest from all
# before it, and from the greys of the background, for the eye that tells them apart least.
views <- function(colours) {
  eyes <- list(identity, colorspace::deutan, colorspace::protan, colorspace::tritan)
  lapply(eyes, function(eye) methods::as(colorspace::hex2RGB(eye(colours)), "LAB")@coords)
}

steps <- seq(0, 255, by = 17)
candidates <- grDevices::rgb(expand.grid(steps, steps, steps), maxColorValue = 255)
lab <- views(candidates)[[1]]
candidates <- candidates[lab[, 1] > 18 & lab[, 1] < 90 & sqrt(rowSums(lab[, 2:3]^2)) < 80]
seen <- views(candidates)

distance <- function(colour) {
  do.call(pmin, Map(function(all, one) sqrt(colSums((t(all) - c(one))^2)), seen, views(colour)))
}

chosen <- c("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442")
nearest <- do.call(pmin, lapply(c(chosen, "#FFFFFF", "#D9D9D9"), distance))
while (length(chosen) < 30) {
  chosen <- c(chosen, candidates[which.max(nearest)])
  nearest <- pmin(nearest, distance(chosen[length(chosen)]))
}
cat(strwrap(toString(dQuote(chosen, FALSE)), 100, 2, 2), sep = "\n")
message("The next colour would be ", round(max(nearest), 1), " from its nearest, in CIELAB.")
