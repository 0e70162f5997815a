svm_format_version <- 1L

#' Predict with a support vector machine
#'
#' Classifies new samples, on any device, whichever the model was trained on.
#'
#' @param object A result of [kernel_svm()].
#' @param newdata Samples as for [kernel_svm()], scaled as those were, or a vector for one sample.
#'   Features are matched by name if both sides have names. One that `newdata` lacks counts as zero
#'   and one that the model lacks is left out, with a message.
#' @param type The class with the most votes, or each machine's `"decision"` value.
#' @inheritParams common-arguments
#' @return A factor with the levels of `y`, or a matrix of machines by samples. In the row `"a/b"`,
#'   a positive decision is a vote for `a`.
#' @examples
#' model <- kernel_svm(austen$counts[, -1], austen$label[-1], kernel = "linear")
#' predict(model, austen$counts[, 1])
#' head(predict(model, austen$counts[, 1], type = "decision"))
#' @export
predict.bnmf_svm <- function(object, newdata, type = c("response", "decision"), ...,
                             samples_in = c("columns", "rows"), device = "auto", threads = NULL) {
  check_dots_empty(...)
  check_svm(object, "object")
  type <- check_choice(type)
  if (missing(newdata) || is.null(newdata)) {
    abort("counts", "{.arg newdata} is missing. A model keeps only its support vectors: give it.")
  }
  device <- check_device(device)
  threads <- resolve_threads(threads)
  x <- align_samples(newdata, object$support, object$kernel, samples_in, threads, "newdata")
  reserve_memory(24 * length(object$bias) * ncol(x))
  args <- list(x = object$support, y = x, kernel = object$kernel, weights = object$weights)
  decisions <- apply_kernel(args, device, threads, object$class_sizes) + unname(object$bias)
  if (type == "response") return(predicted_classes(object, vote(object, decisions), colnames(x)))
  structure(decisions, dimnames = list(names(object$bias), colnames(x)))
}

vote <- function(model, decisions) {
  pairs <- class_pairs(model$classes)
  wins <- (decisions > 0) + 0
  votes <- rbind(rowsum(wins, pairs[1, ]), 0) + rbind(0, rowsum(1 - wins, pairs[2, ]))
  model$precedence[max.col(t(votes[model$precedence, , drop = FALSE]), "first")]
}

check_svm <- function(model, arg) {
  version <- if (is.list(model)) model[["format_version"]]
  require_whole(c(format_version = is_number(version)), arg)
  if (version > svm_format_version) {
    abort("fit", "{.arg {arg}} was made by a newer version of bnmf. Update the package.")
  }
  require_whole(c(
    classes = has_valid_classes(model) && length(model$classes) <= max_svm_classes,
    kernel = has_valid_kernel(model), support = has_valid_support(model)
  ), arg)
  classes <- length(model$classes)
  vectors <- ncol(model$support)
  sizes <- model[["class_sizes"]]
  bias <- model[["bias"]]
  require_whole(c(
    class_sizes = is.integer(sizes) && is_non_negative(sizes + 0, classes) &&
      sum(sizes + 0) == vectors,
    weights = is_finite_matrix(model[["weights"]]) &&
      all(dim(model$weights) == c(vectors, classes - 1)),
    bias = is.double(bias) && length(bias) == choose(classes, 2) && all(is.finite(bias)),
    precedence = is.integer(model[["precedence"]]) &&
      identical(sort(model$precedence, na.last = TRUE), seq_len(classes)),
    cost = is_non_negative(model[["cost"]], classes), converged = is.logical(model[["converged"]])
  ), arg)
}

passes <- function(check) !inherits(tryCatch(check, bnmf_error = identity), "bnmf_error")

has_valid_kernel <- function(model) {
  kernel <- model[["kernel"]]
  is.list(kernel) && is_string(kernel[["name"]]) && !is.null(kernel[["gamma"]]) &&
    passes(check_kernel(kernel$name, kernel$gamma, kernel[["degree"]], kernel[["offset"]]))
}

has_valid_support <- function(model) {
  support <- model[["support"]]
  methods::is(support, "dgCMatrix") && has_valid_kernel(model) &&
    passes(prepare_samples(support, model$kernel, "columns", 1L))
}

#' @export
print.bnmf_svm <- function(x, ...) {
  check_svm(x, "x")
  used <- switch(x$kernel$name,
    rbf = ,
    exp_chi2 = "gamma",
    polynomial = c("gamma", "degree", "offset")
  )
  parameters <- paste(used, signif(as.double(x$kernel[used]), 3))
  failed <- sum(!x$converged, na.rm = TRUE)
  print_fields("<bnmf_svm>", list(
    kernel = paste(c(x$kernel$name, parameters), collapse = ", "),
    cost = paste(unique(signif(range(x$cost), 3)), collapse = " to "),
    classes = length(x$classes), features = big_number(nrow(x$support)),
    "support vectors" = big_number(ncol(x$support)), device = x$device,
    machines = paste0(
      big_number(length(x$bias)), ", ", if (failed > 0) paste(failed, "not "), "converged"
    )
  ))
  invisible(x)
}
