# Users can edit a result. Each array that reaches native code is spoilt in turn, and every use must
# then refuse the result with one of our errors, or not have read that array.
made <- planted_real(12, 10, phi = 1, batches = 2)
x <- made$x
on_counts <- function(use, ...) function(result) use(result, x, ...)
arrays <- c("w", "h", "size", "totals", "tokens")
fit_uses <- list(
  fitted = fitted, predict = on_counts(predict), residuals = on_counts(residuals),
  log_score = on_counts(log_score), simulate = \(fit) simulate(fit, seed = 1),
  markers = on_counts(component_markers),
  start = \(fit) bnmf(x, start = fit, seed = 1, control = exactly(1))
)
brief <- bnmf_control(chains = 1, warmup = 5, draws = 2)
sampled <- quietly(bnmf(x, 2, "gibbs", seed = 1, control = short_chains()))
cases <- list(
  fit = list(
    bnmf(x, 2, family = "negbin", batch = made$batch, seed = 1), fit_uses,
    c(arrays, "phi", "batch", "batch_effects")
  ),
  gibbs = list(sampled, list(intervals = credible_intervals, presence = presence), "draws"),
  attribution = list(
    suppressWarnings(attribute_counts(x, sampled, seed = 1, control = brief)), fit_uses[1:3],
    c(arrays, "adjustment", "prevalence", "meanlog", "sdlog", "shape")
  ),
  supervised = list(bnmf_supervised(x, made$batch, 2, seed = 1), fit_uses[2], c(arrays, "layers")),
  svm = list(kernel_svm(x, made$batch), fit_uses[2], c("support", "weights", "class_sizes")),
  shards = list(
    write_shards(x, tempfile()), list(as_counts = as_counts, fit = \(it) bnmf(it, 2, seed = 1)),
    c("blocks", "feature_totals", "sample_totals")
  )
)

edits <- list(
  removed = \(old) NULL, "NA" = \(old) NA, text = \(old) "{text}", negative = \(old) -1,
  list = \(old) list(1, "a"), shortened = \(old) utils::head(old, -1),
  blanked = \(old) if (is.atomic(old)) replace(old, 1, NA)
)

for (name in names(cases)) {
  test_that(sprintf("a result with a spoilt array is refused, or gives the same: %s", name), {
    skip_on_cran()
    result <- cases[[name]][[1]]
    for (use in names(cases[[name]][[2]])) {
      run <- cases[[name]][[2]][[use]]
      expected <- suppressMessages(suppressWarnings(run(result), "bnmf_warning"))
      trials <- expand.grid(edit = names(edits), field = cases[[name]][[3]])
      faults <- Map(function(edit, field) {
        result[[field]] <- edits[[edit]](result[[field]])
        unclassed(paste(use, "with", field, edit), run(result), \(got) identical(got, expected))
      }, paste(trials$edit), paste(trials$field))
      expect_null(unlist(faults, use.names = FALSE))
    }
  })
}
