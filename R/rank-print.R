good_ranks <- function(selection) {
  selection$scores$rank[is_good(selection$scores, selection[["criterion"]])]
}

describe_good <- function(selection) paste(unique(range(good_ranks(selection))), collapse = " to ")

still_rises <- function(selection) {
  ranks <- selection$scores$rank
  length(ranks) > 1 && identical(selection[["highest"]], max(ranks))
}

rising_note <- function(selection) {
  sprintf("The score still rises at rank %d, the highest tried.", selection$highest)
}

is_completion <- function(selection) identical(selection[["criterion"]], "completion")

#' @export
print.bnmf_rank <- function(x, ...) {
  about <- if (is_completion(x)) {
    list(
      "as good" = describe_good(x), highest = x$highest,
      criterion = paste("completion of", big_number(x$samples), "held-out samples")
    )
  } else {
    list(smallest = paste(x$smallest, "is within a standard error of the best"), folds = x$folds)
  }
  print_fields("<bnmf_rank>", c(list(best = x$best), about, list(device = x$device)))
  cat("\n")
  print(x$scores, row.names = FALSE, digits = 5)
  if (still_rises(x)) cat("\n", rising_note(x), "\n", sep = "")
  invisible(x)
}
