# Every message is made of cli templates, so users' text is always a value and never a template.
format_message <- function(parts, frame) {
  cli::format_inline(paste(parts, collapse = " "), .envir = frame)
}

raise <- function(kind, message) {
  stop(errorCondition(message, class = c(paste0("bnmf_error_", kind), "bnmf_error")))
}

abort <- function(kind, ..., frame = parent.frame()) {
  raise(kind, format_message(c(...), frame))
}

warn <- function(kind, ..., frame = parent.frame()) {
  classes <- c(paste0("bnmf_warning_", kind), "bnmf_warning")
  warning(warningCondition(format_message(c(...), frame), class = classes))
}

inform <- function(..., frame = parent.frame()) {
  condition <- simpleMessage(paste0(format_message(c(...), frame), "\n"))
  class(condition) <- c("bnmf_message", class(condition))
  message(condition)
}

require_package <- function(package, purpose) {
  if (!requireNamespace(package, quietly = TRUE)) {
    abort("package", "{purpose} needs the package {.pkg {package}}. Install it first.")
  }
}

# What a wrong argument was, in a few words.
describe <- function(value) {
  if (is.null(value)) return("NULL")
  if (is.atomic(value) && !is.object(value) && length(value) == 1) {
    return(if (is.character(value)) encodeString(value, quote = "\"") else format(c(value)))
  }
  sprintf("an object of class %s and length %s", class(value)[1], format(length(value)))
}
