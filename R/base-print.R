print_fields <- function(title, fields) {
  cat(title, paste0("  ", format(names(fields)), "  ", unlist(fields)), sep = "\n")
}

big_number <- function(value) {
  format(value, big.mark = ",", decimal.mark = ".", scientific = FALSE, trim = TRUE)
}

some_numbers <- function(values) {
  if (length(values) == 0) return("none")
  shown <- vapply(utils::head(values, 6), format, "", digits = 4)
  paste(c(shown, if (length(values) > 6) paste("...", big_number(length(values)), "in all")),
    collapse = ", "
  )
}
