# The one path of every task: the restarts of "point_fit", the chains of "gibbs" and the folds of
# "cross_validate" and "hold_samples". Counts in memory without a cluster are the case of one worker
# with one block.

# Makes all the `runs` of a task, and merges their results. It gains the `device`. The journal
# keeps them under `name`.
make_runs <- function(workers, task, model, plan, runs, journal = no_journal(), total = NA,
                      name = task) {
  made <- journal$runs[[name]] %||% 0
  left <- made + seq_len(runs - made)
  bar <- cli::cli_progress_bar("Sweeps", total = total)
  frame <- environment()
  # A snapshot is of one run.
  for (round in if (journal$kept) as.list(left) else list(left)) {
    show <- function(sweeps) {
      before <- if (is.na(total)) 0 else total * (round[1] - 1) / runs
      # cli closes a bar that reaches its total.
      done <- min(before + sweeps, total - 1, na.rm = TRUE)
      cli::cli_progress_update(set = done, id = bar, .envir = frame)
    }
    result <- with_fallback(workers, function() {
      make_round(workers, task, model, plan, round, journal, show)
    })
    journal$done[[name]] <- merge_runs(task, journal$done[[name]], result)
    journal$runs[[name]] <- max(round)
    journal$snapshot <- NULL
    journal$save()
  }
  result <- journal$done[[name]]
  result$device <- toString(unique(c(workers$used, unlist(strsplit(result$device, ", ")))))
  result
}

# Under `device = "auto"`, work that a GPU lacks the memory for begins again on the CPU.
with_fallback <- function(workers, work) {
  tryCatch(work(), bnmf_error_memory = function(e) {
    if (workers$device != "auto" || !any(startsWith(workers$devices, "cuda"))) stop(e)
    workers$devices[] <- "cpu"
    work()
  })
}

# Each worker makes some of the runs on all the samples, or all of them on its own samples.
make_round <- function(workers, task, model, plan, runs, journal, show) {
  by_sample <- workers$divide == "samples"
  groups <- if (by_sample) {
    rep(list(runs), length(workers$samples))
  } else {
    lapply(parallel::splitIndices(length(runs), min(workers$size, length(runs))), \(at) runs[at])
  }
  asked <- list(task = task, model = model, plan = plan, snapshot = journal$snapshot)
  asked$checkpoint <- journal$due()
  workers$call("worker_start", lapply(seq_along(groups), function(worker) {
    own <- if (by_sample) take_samples(asked, workers$samples[[worker]]) else asked
    own[c("first_run", "runs")] <- list(groups[[worker]][1] - 1, length(groups[[worker]]))
    list(own, workers$devices[worker])
  }))
  results <- serve_workers(workers, length(groups), journal, function(sweeps) {
    show(if (by_sample) sweeps[1] else sum(sweeps))
  })
  workers$used <- union(workers$used, workers$devices[seq_along(groups)])
  merge <- function(earlier, later) merge_runs(task, earlier, later)
  c(if (by_sample) join_samples(results) else Reduce(merge, results), device = workers$used[1])
}

# Answers the first `count` workers until all are done, and gives their results.
serve_workers <- function(workers, count, journal, show) {
  requests <- vector("list", count)
  waiting <- seq_len(count)
  reply <- NULL
  repeat {
    # Workers must all hear of a checkpoint between the same two sweeps.
    answer <- list(reply, (count == 1 || length(reply) > 0) && journal$due())
    requests[waiting] <- workers$call("worker_step", rep(list(answer), length(waiting)), waiting)
    show(vapply(requests, `[[`, 0, "sweeps"))
    kinds <- vapply(requests, `[[`, "", "kind")
    waiting <- which(kinds == "busy")
    reply <- NULL
    if (length(waiting) > 0) next
    if (any(kinds != kinds[1])) abort("cluster", "The workers are out of step. Fit again.")
    values <- lapply(requests, `[[`, "value")
    if (kinds[1] == "done") return(values)
    waiting <- seq_len(count)
    if (kinds[1] == "checkpoint") {
      journal$snapshot <- join_samples(values)
      journal$save()
      reply <- raw()
    } else {
      reply <- native("add_up", list(parts = values, kind = kinds[1]))$sum
    }
  }
}

# Point fits keep the best run's margins. Everything else is put side by side.
merge_runs <- function(task, earlier, later) {
  if (is.null(earlier)) return(later)
  merged <- if (task == "point_fit" && max(later$scores) > max(earlier$scores)) later else earlier
  listed <- intersect(c("scores", "runs", "means", "sums", "tokens"), names(later))
  merged[listed] <- Map(c, earlier[listed], later[listed])
  for (field in if (task == "gibbs") c("w", "h", "size")) {
    merged[[field]] <- bind_arrays(
      list(earlier[[field]], later[[field]]), length(dim(later[[field]]))
    )
  }
  merged
}
