count_known <- function(known) if (is.null(known)) 0L else ncol(known)

known_part <- function(fit) fit$w[, seq_len(fit$known), drop = FALSE]

# The known components on the features of `x`, as named columns that sum to one.
resolve_known <- function(known, data) {
  if (is.null(known)) return(NULL)
  known <- as_catalogue(known, "known", data$x)
  aligned <- align_catalogue(known, rownames(data$x), nrow(data$x), "known")
  w <- complete_catalogue(aligned, data$feature_totals)
  if (min(colSums(w)) < 1 - 1e-9) {
    inform(
      "{.arg x} has only the markers of {.arg known}, so {.field h} holds shares of their tokens.",
      "{.fn attribute_counts} gives shares of all the tokens."
    )
  }
  normalise_columns(w)
}

# Counts that no component explains follow the sample's other counts, and slow every sweep's step by
# their share. So the plan's tolerance shrinks to match.
allow_for_unexplained <- function(plan, data, model) {
  if (count_known(model$known) < model$rank) return(plan)
  totals <- data$feature_totals
  unexplained <- which(totals > 0 & rowSums(model$known) == 0)
  if (length(unexplained) == 0) return(plan)
  inform(
    "No known component can explain {big_number(sum(totals[unexplained]))} of the counts, as in",
    "feature {describe((rownames(data$x) %||% seq_along(totals))[unexplained[1]])}.",
    "They follow each sample's other counts. A higher {.arg rank}",
    "would learn a component for them."
  )
  plan$control$tol <- plan$control$tol * max(sum(totals[-unexplained]) / data$tokens, 1e-3)
  plan
}
