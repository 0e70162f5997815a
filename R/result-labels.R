# What tables and plots call a fit's components, features and samples.

component_labels <- function(fit) {
  labels <- make.unique(colnames(fit$w) %||% component_names(ncol(fit$w)))
  factor(labels, labels)
}

feature_labels <- function(fit) rownames(fit$w) %||% as.character(seq_len(nrow(fit$w)))

sample_labels <- function(fit) colnames(fit$h) %||% as.character(seq_len(ncol(fit$h)))

# The lowest rank that a phyloseq object knows of each feature, or NULL. Its names are often codes.
feature_taxa <- function(x) {
  if (!isS4(x) || !methods::is(x, "phyloseq") || is.null(x@tax_table)) return(NULL)
  ranks <- x@tax_table@.Data
  ranks[] <- trimws(sub("^[a-z]__", "", ranks))
  vague <- "^$|^(uncultured|unclassified|unidentified|unknown|incertae.sedis|NA$)"
  ranks[grepl(vague, ranks, ignore.case = TRUE) | ranks == rownames(ranks)] <- NA
  # A species' epithet says little without its genus.
  at <- match(c("genus", "species"), tolower(colnames(ranks)))
  if (!anyNA(at)) {
    bare <- grepl("^[a-z]", ranks[, at[2]]) & !is.na(ranks[, at[1]])
    ranks[bare, at[2]] <- paste(ranks[bare, at[1]], ranks[bare, at[2]])
  }
  lowest <- cbind(seq_len(nrow(ranks)), max.col(!is.na(ranks), "last"))
  stats::setNames(ranks[lowest], rownames(ranks))
}

with_taxa <- function(features, taxa) {
  if (is.null(taxa)) features else ifelse(is.na(taxa), features, sprintf("%s (%s)", taxa, features))
}

# Bytes that are not text, as of a Latin-1 file read as UTF-8, have no width and stop a device.
drawable <- function(text) if (!is.null(text)) iconv(enc2utf8(text), "UTF-8", "UTF-8", sub = "byte")
