# A partial match of a field, an argument or an attribute in this package or its tests is an error.
# Those of other packages are not ours to mend, and would break every test of silence. No handler
# can come before a test's own, so they are sorted where R raises them.
forbid_partial_matches <- function(frame) {
  text_of <- function(call) paste(deparse(call[-1]), collapse = "") # Dispatch renames the function.
  calls_in <- function(x) if (is.recursive(x)) c(if (is.call(x)) x, unlist(lapply(x, calls_in)))
  files <- Sys.glob(testthat::test_path(c("*.R", "../../R/*.R")))
  delayedAssign("ours", calls_in(do.call(c, lapply(files, parse, keep.source = FALSE))))
  verdicts <- list()
  is_ours <- function(call) {
    key <- text_of(call)
    verdicts[[key]] <<- verdicts[[key]] %||% any(vapply(ours, \(x) identical(x[-1], call[-1]), NA))
    verdicts[[key]]
  }
  signal <- base::.signalSimpleWarning
  raise_by <- function(handler) {
    unlockBinding(".signalSimpleWarning", baseenv())
    assign(".signalSimpleWarning", handler, baseenv())
  }
  raise_by(function(msg, call) {
    if (!grepl("^partial (argument )?match of", msg, useBytes = TRUE)) return(signal(msg, call))
    if (is.call(call) && is_ours(call)) stop(simpleError(msg, call))
  })
  withr::defer(raise_by(signal), frame)
  withr::local_options(
    warnPartialMatchDollar = TRUE, warnPartialMatchArgs = TRUE, warnPartialMatchAttr = TRUE,
    .local_envir = frame
  )
}

if (Sys.getenv("NOT_CRAN") == "true") forbid_partial_matches(teardown_env())
