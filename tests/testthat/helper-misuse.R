# Nothing if `code` gives a result or one of our errors. Otherwise `label` and what it signalled.
unclassed <- function(label, code) {
  tryCatch(
    {
      suppressMessages(suppressWarnings(code, "bnmf_warning"))
      NULL
    },
    bnmf_error = function(e) NULL,
    condition = function(e) paste0(label, ": ", conditionMessage(e))
  )
}
