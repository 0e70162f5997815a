#' @section Where to start:
#' [bnmf()] makes a fit, and [summary()][summary.bnmf_fit] and [plot()][plot.bnmf_fit] show it.
#' `vignette("bnmf")` takes one from the counts to a result, and `vignette(package = "bnmf")` lists
#' those for each field. "Terms" in [bnmf()] explains the words that these pages use.
#'
#' @section Conditions:
#' Errors inherit from `bnmf_error`, warnings from `bnmf_warning`, and messages from `bnmf_message`.
#' @aliases bnmf-package NULL
#' @keywords internal
#' @useDynLib bnmf, .registration = TRUE, .fixes = "c_"
#' @importClassesFrom Matrix dgCMatrix
#' @importFrom Rcpp evalCpp
#' @importFrom stats fitted logLik predict
"_PACKAGE"

#' Arguments that many functions share
#'
#' @param x Counts, with features in rows and samples in columns: a matrix, or anything that
#'   [as_counts()] takes. Logical values count as zeros and ones. Estimated counts may have
#'   fractions, but logarithms and proportions are refused. Duplicate feature names are made unique,
#'   and such features must then keep their order. The limits are 2^31 - 1 non-zeros and a total of
#'   1e15 tokens. A token is one unit of a count, such as one read or one word.
#' @param samples_in `"rows"` if the samples are the rows of the counts. Results have the same
#'   orientation either way.
#' @param seed A whole number, or `NULL` to take one from R's generator. A given seed leaves R's
#'   generator alone. The same seed, device and number of threads give identical results.
#' @param device `"auto"`, `"cpu"`, `"cuda"`, or a numbered GPU such as `"cuda:1"`; see
#'   [bnmf_devices()]. `"auto"` takes whichever should be faster.
#' @param threads The most threads to use. `NULL` reads the option `bnmf.threads`, and otherwise
#'   takes the cores that this process may use.
#' @param ... Must be empty: the arguments after it are given by name.
#' @name common-arguments
#' @keywords internal
NULL
