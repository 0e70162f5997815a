good_ranks <- function(selection) {
  selection$scores$rank[is_good(selection$scores, selection[["criterion"]])]
}

describe_good <- function(selection) paste(unique(range(good_ranks(selection))), collapse = " to ")

still_rises <- function(selection) {
  ranks <- selection$scores$rank
  !by_spectrum(selection) && length(ranks) > 1 && identical(selection[["highest"]], max(ranks))
}

rising_note <- function(selection) {
  sprintf("The score still rises at rank %d, the highest tried.", selection$highest)
}

is_completion <- function(selection) identical(selection[["criterion"]], "completion")

by_spectrum <- function(selection) identical(selection[["criterion"]], "spectrum")

# Why the best is best, in a few words.
describe_selection <- function(selection) {
  if (by_spectrum(selection)) {
    weak <- selection$highest - selection$best
    if (selection$best == 1) return("nothing more stands above the noise")
    barely <- if (weak > 0) sprintf(", and %d barely", weak)
    return(paste0("that many patterns stand above the noise", barely))
  }
  paste0(
    "completes held-out samples",
    if (length(good_ranks(selection)) > 1) paste(";", describe_good(selection), "are as good"),
    if (still_rises(selection)) "; the score still rises"
  )
}

#' @export
print.bnmf_rank <- function(x, ...) {
  scores <- x$scores
  about <- if (by_spectrum(x)) {
    scores <- scores[abs(scores$rank - x$best - 0.5) < 5, c("rank", "score")]
    size <- big_number(c(x$features, x$samples))
    list(
      reason = describe_selection(x),
      criterion = sprintf("spectrum of %s features by %s samples", size[1], size[2])
    )
  } else if (is_completion(x)) {
    list(
      "as good" = describe_good(x), highest = x$highest,
      criterion = paste("completion of", big_number(x$samples), "held-out samples")
    )
  } else {
    list(smallest = paste(x$smallest, "is within a standard error of the best"), folds = x$folds)
  }
  print_fields("<bnmf_rank>", c(list(best = x$best), about, list(device = x$device)))
  cat("\n")
  print(scores, row.names = FALSE, digits = 5)
  if (still_rises(x)) cat("\n", rising_note(x), "\n", sep = "")
  invisible(x)
}
