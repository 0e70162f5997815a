# What tables and plots call a fit's components, features and samples.

component_labels <- function(fit) {
  labels <- make.unique(colnames(fit$w) %||% component_names(ncol(fit$w)))
  factor(labels, labels)
}

feature_labels <- function(fit) rownames(fit$w) %||% as.character(seq_len(nrow(fit$w)))

sample_labels <- function(fit) colnames(fit$h) %||% as.character(seq_len(ncol(fit$h)))
