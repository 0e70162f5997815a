# Several files as one matrix.

# A name for each file's sample. Tools often give every file one name, in a folder for each sample.
file_labels <- function(paths) {
  tools <- "quant([.]genes)?|abundance|ReadsPerGene[.]out|genes|isoforms|counts?|htseq|matrix"
  labels <- sub("[.][[:alnum:]]+$", "", sub("[.](gz|bz2|xz)$", "", basename(paths)))
  labels <- sub(sprintf("((^|[._-])(%s)|ReadsPerGene[.]out)+$", tools), "", labels)
  folders <- normalizePath(dirname(paths), mustWork = FALSE)
  while (!all(nzchar(labels)) || anyDuplicated(labels)) {
    if (all(folders == dirname(folders))) {
      labels <- make.unique(basename(paths))
      break
    }
    labels <- basename(folders)
    folders <- dirname(folders)
  }
  given <- names(paths) %||% character(length(paths))
  unname(ifelse(given %in% c("", NA) | given == paths, labels, given))
}

# A hundred files of one tool would say the same a hundred times.
each_message_once <- function(code) {
  seen <- character()
  once <- function(restart) {
    function(condition) {
      if (conditionMessage(condition) %in% seen) invokeRestart(restart)
      seen <<- c(seen, conditionMessage(condition))
    }
  }
  withCallingHandlers(
    code,
    bnmf_message = once("muffleMessage"), bnmf_warning = once("muffleWarning")
  )
}

join_files <- function(parts, paths, labels) {
  features <- lapply(parts, function(x) rownames(x) %||% nrow(x))
  if (!all(vapply(features, identical, NA, features[[1]]))) parts <- align_features(parts, paths)
  samples <- lapply(parts, colnames)
  widths <- vapply(parts, ncol, 0L)
  distinct <- length(unique(unlist(samples)))
  if (distinct > 0 && distinct < sum(widths)) {
    samples <- Map(function(label, names, width) {
      if (width == 1) label else paste(label, names %||% seq_len(width), sep = "_", recycle0 = TRUE)
    }, labels, samples, widths)
  }
  if (sum(vapply(parts, non_zeros, 0)) > .Machine$integer.max) {
    abort("size", "These files have more non-zeros than a matrix can hold. Use {.fn count_shards}.")
  }
  names <- list(rownames(parts[[1]]), unlist(samples, use.names = FALSE))
  bind_blocks(parts, c(nrow(parts[[1]]), sum(widths)), names)
}

align_features <- function(parts, paths) {
  features <- lapply(parts, rownames)
  for (at in seq_along(parts)) {
    own <- features[[at]]
    problem <- if (is.null(own)) {
      "its rows have no names"
    } else if (anyDuplicated(own)) {
      "it repeats {describe(own[anyDuplicated(own)])}"
    } else if (!any(own %in% features[[1]])) {
      "it shares no name with the first"
    }
    if (!is.null(problem)) {
      abort_file(paths[[at]], "cannot be joined by feature:", paste0(problem, "."))
    }
  }
  all <- unique(unlist(features))
  short <- which(lengths(features) < length(all))
  # A file that lists features without counts would have listed these too, had it measured them.
  for (at in Filter(\(at) any(Matrix::rowSums(parts[[at]]) %in% 0), short)) {
    abort_file(
      paths[[at]], "lists its zeros but lacks {describe(setdiff(all, features[[at]])[1])}, so it",
      "was counted against other features. Read the files one by one, and keep those in common."
    )
  }
  if (length(short) > 0) {
    warn(
      "features", "{length(short)} file{?s} lack{?s/} some of the {length(all)} features, which",
      "became zeros. {describe(paths[[short[1]]])} has no",
      "{describe(setdiff(all, features[[short[1]]])[1])}."
    )
  }
  lapply(parts, function(x) {
    j <- rep(seq_len(ncol(x)), diff(x@p))
    size <- c(length(all), ncol(x))
    from_triplets(match(rownames(x), all)[x@i + 1L], j, x@x, size, list(all, colnames(x)))
  })
}
