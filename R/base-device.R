#' List the devices
#'
#' Shows the CPU and any GPUs that a fit can run on. The environment variable `BNMF_ISA`
#' (`baseline`, `avx2` or `avx512`) overrides the choice of CPU instruction set. Listing the GPUs
#' starts CUDA, which a forked process then cannot use.
#'
#' @return A data frame with a row for the CPU and one for each GPU. `device` is the value for the
#'   `device` argument, `isa` the instruction set or GPU architecture, `cores` the CPU cores that
#'   this process may use, and `memory` is in gigabytes (free on the CPU, in all on a GPU). Where
#'   `usable` is false, `reason` says why.
#' @examples
#' bnmf_devices()
#' @export
bnmf_devices <- function() {
  cpu <- native("cpu_info")
  rbind(device_row("cpu", "CPU", cpu$isa, cpu$cores, cpu$memory), gpu_rows())
}

device_row <- function(device, name = NA, isa = NA, cores = NA, memory = NA, problem = "") {
  data.frame(
    device = device, name = as.character(name), isa = as.character(isa),
    cores = as.integer(cores), memory = memory / 1e9, usable = !nzchar(problem),
    reason = if (nzchar(problem)) problem else NA_character_
  )
}

gpu_rows <- function() {
  tryCatch(
    {
      gpus <- native("gpu_info")
      rows <- Map(
        function(gpu, index) do.call(device_row, c(paste0("cuda:", index), gpu)),
        gpus, seq_along(gpus) - 1
      )
      do.call(rbind, rows)
    },
    bnmf_error_device = function(e) device_row("cuda", problem = conditionMessage(e))
  )
}

resolve_threads <- function(threads) {
  if (!is.null(threads)) return(as.integer(check_whole(threads, 1, 1024)))
  option <- getOption("bnmf.threads")
  if (!is.null(option)) return(as.integer(check_whole(option, 1, 1024, "options(bnmf.threads)")))
  cores <- native("cpu_info")$cores
  checking <- nzchar(Sys.getenv(c("_R_CHECK_PACKAGE_NAME_", "_R_CHECK_LIMIT_CORES_")))
  if (any(checking)) min(cores, 2L) else cores
}

check_device <- function(device) {
  if (!is_string(device) || !grepl("^(auto|cpu|cuda(:[0-9]{1,3})?)$", device)) {
    abort(
      "argument", '{.arg device} must be "auto", "cpu", "cuda" or a numbered GPU such as "cuda:1",',
      "not {describe(device)}."
    )
  }
  device
}

usable_gpu <- function(gpus, turn) rep_len(gpus$device[gpus$usable], turn)[turn]

# The name of the GPU that `device` asks for, or an error that says why there is none.
find_gpu <- function(device, turn = 1) {
  gpus <- gpu_rows()
  wanted <- gpus[device == "cuda" | gpus$device %in% c(device, "cuda"), ]
  if (any(wanted$usable)) return(usable_gpu(wanted, turn))
  abort(
    "device", "{.code device = {describe(device)}} cannot be used.",
    if (nrow(wanted) > 0) "{wanted$reason[1]}" else "The GPUs are {.val {gpus$device}}.",
    'With {.code device = "cpu"} no GPU is needed.'
  )
}

# Whether a GPU should finish first, given about how long the CPU would take. Starting CUDA is the
# larger part of a small job, and is paid once in a process.
gpu_pays <- function(cpu_seconds) {
  cpu_seconds > 0.02 && (cpu_seconds > 0.5 || native("cpu_info")$cuda_started)
}

# "cpu", or the name of a GPU. Workers that share a host each have a `turn`.
choose_device <- function(device, cpu_seconds, turn = 1) {
  if (startsWith(device, "cuda")) return(find_gpu(device, turn))
  if (device == "cpu" || !gpu_pays(cpu_seconds)) return("cpu")
  gpus <- gpu_rows()
  if (any(gpus$usable)) usable_gpu(gpus, turn) else "cpu"
}

gpu_number <- function(name) if (name == "cpu") -1L else as.integer(sub("cuda:", "", name))

# Calls `work` with the number of a GPU, or -1 for the CPU, and adds the device to its result.
on_device <- function(device, cpu_seconds, work) {
  on <- function(name) c(work(gpu_number(name)), device = name)
  chosen <- choose_device(device, cpu_seconds)
  if (device != "auto" || chosen == "cpu") return(on(chosen))
  tryCatch(on(chosen), bnmf_error_memory = function(e) on("cpu"))
}

# About how long the CPU takes for this many sweeps, in all of `runs` runs.
sweep_seconds <- function(x, rank, sweeps, threads, runs = 1) {
  cells <- non_zeros(x) + 4 * sum(as.double(dim(x)))
  4e-9 * cells * ceiling(rank / 16) * sweeps / min(threads, max(runs, cells / 2e4))
}

# A fit that was made on the CPU is read there too.
device_after <- function(fit) if (identical(fit[["device"]], "cpu")) "cpu" else "auto"
