# Every export, called with one wrong argument at a time, must give a classed error or a sound
# result. Without one it must give a result, and it must refuse what no argument can mean.
# A refusal must come before any long work.
x <- planted(12, 10)$x
fit <- bnmf(x, 2, seed = 1)
sampled <- quietly(bnmf(x, 2, "gibbs", seed = 1, control = short_chains()))
brief <- bnmf_control(chains = 1, warmup = 5, draws = 2)
attributed <- suppressWarnings(attribute_counts(x, fit, seed = 1, control = brief))
label <- gl(2, 5)
machine <- kernel_svm(x, label)
supervised <- bnmf_supervised(x, label, 2, seed = 1)
cells <- if (requireNamespace("SingleCellExperiment", quietly = TRUE)) {
  SingleCellExperiment::SingleCellExperiment(list(counts = x))
}
generator <- list(generator = rng(seed = 1), n = 2)
corrupt <- methods::as(x, "dgCMatrix")
corrupt@i[1] <- 99L

wrong <- list(
  NULL, NA, NA_character_, NaN, -1, 0, 2.5, Inf, "", "{text}", c(1, 2), character(), TRUE, 1i,
  list(), list(1, "a"), factor("a"), sum, globalenv(), matrix("a"), matrix(0, 0, 0), array(1, 1:3),
  data.frame(), corrupt, replace(fit, "w", list(1)), structure(1, class = "bnmf_fit"),
  structure(list(), class = "bnmf_prior"), structure(list(), class = "bnmf_shards")
)

senseless <- list(sum, globalenv(), corrupt, NA, NA_character_, NaN, 1i, list(1, "a"))
# Values that only these arguments may take.
rare <- list(
  list(-1, c("seed", "min", "mean", "meanlog", "columns", "position")),
  list(Inf, c("markers", "cap")),
  list("{text}", c("checkpoint", "dir")),
  list(2.5, c(
    "w", "h", "shape", "rate", "draw_memory", "block_memory", "checkpoint_seconds", "add_rate",
    "effort", "beta", "tol", "gamma", "offset", "cost", "cache_mb", "max", "mean", "sd", "meanlog",
    "sdlog", "mean_size", "phi", "strength", "position"
  ))
)
must_refuse <- function(value, argument) {
  if (argument == "replicate" && identical(value, NA)) return(FALSE)
  any(vapply(senseless, identical, NA, value)) ||
    any(vapply(rare, \(entry) identical(entry[[1]], value) && !argument %in% entry[[2]], NA))
}

# No NaN, and proportions that sum to one.
is_sound <- function(result, name) {
  shares <- if (inherits(result, "bnmf_fit")) result[c("w", "h")]
  if (name %in% c("predict", "predict.bnmf_attribution")) shares <- list(result)
  !has_nan(result) && all(abs(unlist(lapply(shares, colSums)) - 1) < 1e-9)
}

# Arguments that matter only beside others, which these calls do not give.
idle <- list(plot = c("n", "by", "level", "position"))
idle$presence <- idle$credible_intervals <- c("samples_in", "seed", "threads")
counts_file <- tempfile(fileext = ".csv")
utils::write.csv(x, counts_file)

calls <- list(
  bnmf = list(x = x, rank = 2), bnmf_prior = list(), bnmf_control = list(),
  predict = list(object = fit, newdata = x), fitted = list(object = fit),
  predict.bnmf_svm = list(object = machine, newdata = x),
  predict.bnmf_supervised = list(object = supervised, newdata = x),
  residuals = list(object = fit, x = x), top_features = list(fit = fit), tidy = list(x = fit),
  glance = list(x = fit), augment = list(x = fit, data = x), plot = list(x = fit),
  summary = list(object = fit), logLik = list(object = fit),
  top_samples = list(fit = fit), component_markers = list(fit = fit, x = x),
  component_quality = list(fit = fit, x = x), component_counts = list(fit = fit, x = x),
  merge_components = list(fit = fit, groups = list(1:2)),
  component_effects = list(fit = fit, x = x, formula = ~label),
  add_reduction = list(x = cells, fit = fit),
  plot.bnmf_markers = list(x = component_markers(fit, x)),
  plot.bnmf_effects = list(x = quote(component_effects(fit, x, ~label))),
  credible_intervals = list(fit = sampled), presence = list(fit = sampled),
  select_rank = list(x = x, ranks = 2), split_counts = list(x = x),
  log_score = list(fit = fit, x = x), bld = list(x = x, rank = 2, restarts = 1),
  log_joint = list(s = list(x, x)), log_evidence = list(x = diag(2), rank = 2),
  as_counts = list(x = x), nmf_beta = list(x = x, rank = 2), count_spectrum = list(x = x, n = 2),
  tridiag_eigen = list(d = 1:3, e = 1:2), kernel_matrix = list(x = x),
  kernel_svm = list(x = x, y = label), bnmf_supervised = list(x = x, y = label, rank = 2),
  rng = list(), rng_bits = generator, rng_uniform = generator, rng_normal = generator,
  rng_lognormal = generator, rng_poisson = c(generator, 1), rng_gamma = c(generator, 1),
  simulate = list(object = fit), label_profiles = list(x = x, label = label),
  attribute_counts = list(x = x, catalogue = fit$w, control = brief),
  predict.bnmf_attribution = list(object = attributed, newdata = x),
  bnmf_consensus = list(x = x, rank = 2, runs = 2),
  match_components = list(fit = fit, catalogue = fit$w),
  simulate_counts = list(n_features = 5, n_samples = 4, rank = 2),
  write_shards = list(x = x, dir = quote(tempfile())), count_shards = list(paths = counts_file),
  read_counts = list(path = counts_file), neighbour_graph = list(position = 1:5)
)
formats <- paste0("as_draws", c("", "_array", "_df", "_list", "_matrix", "_rvars"))
calls[formats] <- list(list(x = sampled))

test_that("every method that takes arguments of its own is there too", {
  methods <- getNamespaceInfo("bnmf", "S3methods")
  methods <- methods[grepl("^bnmf_", methods[, 2]) & methods[, 1] != "print", 3]
  own <- Filter(\(name) length(setdiff(names(formals(get(name))), "...")) > 1, methods)
  expect_identical(setdiff(own, c(names(calls), paste0(names(calls), ".bnmf_fit"))), character())
})

test_that("no export that has arguments is left out", {
  expect_identical(setdiff(getNamespaceExports("bnmf"), names(calls)), "bnmf_devices")
})

for (name in names(calls)) {
  test_that(sprintf("%s() survives wrong arguments", name), {
    skip_on_cran()
    if (name %in% formats) skip_if_not_installed("posterior")
    if (startsWith(name, "plot")) skip_if_not_installed("ggplot2")
    if (name == "plot.bnmf_markers") skip_if_not_installed("ggrepel")
    if (grepl("effects", name)) skip_if_not_installed("estimatr")
    if (name == "add_reduction") skip_if_not_installed("SingleCellExperiment")
    withr::local_dir(withr::local_tempdir())
    withr::local_seed(1)
    target <- get0(paste0(name, ".bnmf_fit")) %||% get(name)
    plain <- suppressMessages(suppressWarnings(do.call(target, calls[[name]]), "bnmf_warning"))
    expect_true(is_sound(plain, name))
    faults <- NULL
    seen <- local_work_counter()
    for (argument in setdiff(names(formals(target)), "...")) {
      for (value in wrong) {
        arguments <- replace(calls[[name]], argument, list(value))
        what <- paste(argument, "=", describe(value))
        refused <- must_refuse(value, argument) && !argument %in% idle[[name]]
        sound <- function(result) !refused && is_sound(result, name)
        seen$work <- 0
        faults <- c(faults, unclassed(what, do.call(target, arguments), sound, \() seen$work == 0))
      }
    }
    expect_null(faults)
  })
}
