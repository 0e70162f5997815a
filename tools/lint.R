# Lints the given files, or all R code, including tests, benchmarks, tools and vignettes.
files <- system2(
  "git", c("ls-files", "-co", "--exclude-standard", "'*.R'", "'*.Rmd'"),
  stdout = TRUE
)
if (length(commandArgs(TRUE)) > 0) files <- commandArgs(TRUE)

assigned_in <- function(file) {
  assigns <- function(call) is.call(call) && identical(call[[1]], as.name("<-"))
  vapply(Filter(assigns, parse(file)), function(call) deparse(call[[2]]), "")
}

# Tests and benchmarks call their helpers, which lintr looks for on the search path.
helpers <- attach(NULL, name = "helpers")
shared <- c("bench/common.R", "bench/builds.R", "bench/labelled.R")
for (file in c(Sys.glob("tests/testthat/helper-*.R"), shared)) {
  for (name in assigned_in(file)) assign(name, function(...) NULL, helpers)
}
library(testthat)
library(bnmf)
cores <- as.integer(Sys.getenv("MC_CORES", "1"))
invisible(loadNamespace("lintr"))
# An error in a child comes back as a value, and so counts as a lint.
lints <- do.call(c, parallel::mclapply(files, lintr::lint, mc.cores = cores))
for (lint in lints) print(lint)

# R lets a later file replace a function of an earlier one without a word.
defined <- unlist(lapply(Sys.glob("R/*.R"), assigned_in))
twice <- unique(defined[duplicated(defined)])
if (length(twice) > 0) cat("Defined twice:", toString(twice), "\n")
quit(status = as.integer(length(lints) + length(twice) > 0))
