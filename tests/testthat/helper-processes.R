# Tests that need other processes fork them.
skip_without_fork <- function() {
  testthat::skip_on_cran()
  testthat::skip_on_os("windows")
}

wait_until <- function(ready, seconds = 60) {
  end <- Sys.time() + seconds
  while (!ready()) {
    if (Sys.time() > end) stop("Waited in vain.")
    Sys.sleep(0.005)
  }
}

# Runs `code` in a child, and kills that `delay` seconds after ready() holds.
kill_during <- function(code, ready, delay) {
  child <- parallel::mcparallel(code)
  on.exit({
    tools::pskill(child$pid, tools::SIGKILL)
    suppressWarnings(parallel::mccollect(child))
  })
  wait_until(ready)
  Sys.sleep(delay)
}

# A newer R ignores Ctrl-C in a job that a script put in the background.
skip_without_ctrl_c <- function() {
  skip_without_fork()
  probe <- function() tools::pskill(Sys.getpid(), tools::SIGINT) && !is.null(Sys.sleep(2))
  testthat::skip_if_not(tryCatch(probe(), interrupt = \(e) TRUE), "Ctrl-C is ignored")
}
