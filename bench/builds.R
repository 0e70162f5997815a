# A process for this build, and one for that in the library BNMF_RELEASE.
source("bench/common.R")
start_builds <- function() {
  lapply(c(release = Sys.getenv("BNMF_RELEASE"), ours = .libPaths()[1]), function(library) {
    process <- parallel::makeCluster(1)
    parallel::clusterCall(process, eval, bquote(.libPaths(.(c(library, .libPaths())))))
    parallel::clusterCall(process, source, "bench/common.R")
    process
  })
}
builds <- start_builds()

# The value of `code` in each of them, one after the other.
in_turns <- function(code, processes = builds) {
  lapply(processes, \(build) parallel::clusterCall(build, eval, code, .GlobalEnv)[[1]])
}

stop_builds <- function(processes = builds) invisible(lapply(processes, parallel::stopCluster))
