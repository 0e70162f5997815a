rng_format_version <- 1L

# cuRAND's codes for its generators and orderings.
curand_kinds <- c(
  xorwow = 101, mrg32k3a = 121, mtgp32 = 141, mt19937 = 142,
  sobol32 = 201, scrambled_sobol32 = 202, sobol64 = 203, scrambled_sobol64 = 204
)
curand_orderings <- c(default = 101, best = 100, seeded = 102, legacy = 103, dynamic = 104)

is_sobol <- function(kind) grepl("sobol", kind, fixed = TRUE)

#' Random number generators
#'
#' Makes a source of random numbers for your own simulations; a fit needs only its `seed`. A
#' generator gives the same sequence however its draws are split among calls or threads, and leaves
#' R's own generator alone. It is the one mutable object of this package: copies share one position.
#' After [readRDS()] it continues from where it was saved.
#'
#' | `kind` | options | `ordering` besides `"default"` |
#' |---|---|---|
#' | `"philox"` | `seed`, `offset`, `stream` | |
#' | `"xorwow"` | `seed`, `offset` | `"best"`, `"legacy"`, `"seeded"`, `"dynamic"` |
#' | `"mrg32k3a"` | `seed`, `offset` | `"best"`, `"legacy"`, `"dynamic"` |
#' | `"mtgp32"` | `seed` | `"best"`, `"legacy"`, `"dynamic"` |
#' | `"mt19937"` | `seed` | `"legacy"` |
#' | `"sobol32"`, `"sobol64"` | `offset`, `dimensions` | |
#' | `"scrambled_sobol32"`, `"scrambled_sobol64"` | `offset`, `dimensions` | |
#'
#' Philox4x32-10 is always there, and gives the words of cuRAND's device code on either device. The
#' others come from the cuRAND library. They need a build with CUDA and `libcurand.so.10`, but no
#' GPU, except for the ordering `"dynamic"`. On a GPU each has its own CUDA stream.
#'
#' On the CPU the first draw of `"mrg32k3a"` or `"mt19937"` is slow and cannot be interrupted, while
#' cuRAND sets them up. A restored `"mtgp32"` or `"mt19937"` first repeats its earlier draws.
#'
#' @inheritParams common-arguments
#' @param kind One of the table's.
#' @param seed A whole number, up to 16 hexadecimal digits in a string, or `NULL` to take a seed
#'   from R's generator.
#' @param offset The 32-bit words to skip, or a Sobol generator's points. Also in hexadecimal.
#' @param stream Philox's subsequence: each is independent of the others. Also in hexadecimal.
#' @param dimensions Of a Sobol generator's points, up to 20,000.
#' @param ordering How cuRAND arranges its sequence.
#' @param device `"cpu"`, `"cuda"`, or a numbered GPU such as `"cuda:1"`. `"auto"` means the CPU,
#'   since the draws end up in R's memory.
#' @return A `bnmf_rng`, for [rng_uniform()] and the other draws.
#' @references Salmon, Moraes, Dror and Shaw (2011). Parallel random numbers: as easy as 1, 2, 3.
#'   \doi{10.1145/2063384.2063405}
#' @examples
#' generator <- rng(seed = 1234, stream = 1)
#' rng_normal(generator, 3)
#' generator
#' @export
rng <- function(kind = "philox", seed = NULL, offset = 0, stream = 0, dimensions = 1,
                ordering = "default", ..., device = "auto", threads = NULL) {
  check_dots_empty(...)
  kind <- check_choice(kind, c("philox", names(curand_kinds)))
  device <- check_device(device)
  if (!is.null(threads)) resolve_threads(threads)
  generator <- list2env(parent = emptyenv(), list(
    kind = kind, offset = check_words(offset, 0), stream = check_words(stream, 0),
    dimensions = check_whole(dimensions, 1, 20000),
    ordering = check_choice(ordering, names(curand_orderings)),
    threads = threads, format_version = rng_format_version
  ))
  check_rng_options(generator, seed, device)
  if (is.null(seed)) seed <- if (is_sobol(kind)) 0 else resolve_seed(NULL)
  generator$seed <- check_words(seed, -2^53)
  generator$device <- if (startsWith(device, "cuda")) find_gpu(device) else "cpu"
  open_generator(generator)
  structure(generator, class = "bnmf_rng")
}

check_rng_options <- function(generator, seed, device) {
  kind <- generator$kind
  lacking <- c(
    seed = !is.null(seed) && is_sobol(kind),
    offset = any(generator$offset != 0) && startsWith(kind, "mt"),
    stream = any(generator$stream != 0) && kind != "philox",
    dimensions = generator$dimensions != 1 && !is_sobol(kind)
  )
  if (any(lacking)) {
    abort("argument", "A {.val {kind}} generator has no {.arg {names(which(lacking))}}. Omit it.")
  }
  gpu <- startsWith(device, "cuda")
  orderings <- c("default", switch(kind,
    xorwow = c("best", "legacy", "seeded", if (gpu) "dynamic"),
    mrg32k3a = ,
    mtgp32 = c("best", "legacy", if (gpu) "dynamic"),
    mt19937 = "legacy"
  ))
  if (!generator$ordering %in% orderings) {
    abort(
      "argument", "A {.val {kind}} generator on the {if (gpu) 'GPU' else 'CPU'} has no",
      "{.arg ordering} {.val {generator$ordering}}. Use {.or {.val {orderings}}}."
    )
  }
}

# A 64-bit number as two words, the high one first.
check_words <- function(value, min, arg = deparse(substitute(value))) {
  if (!is.character(value)) {
    number <- check_whole(value, min, 2^53, arg)
    return(c(number %/% 2^32, number) %% 2^32)
  }
  if (!is_string(value) || !grepl("^(0[xX])?[0-9a-fA-F]{1,16}$", value, useBytes = TRUE)) {
    abort(
      "argument", "{.arg {arg}} must be a whole number or up to 16 hexadecimal digits,",
      "not {describe(value)}."
    )
  }
  digits <- paste0(strrep("0", 16), sub("^0[xX]", "", value))
  as.double(paste0("0x", substring(digits, nchar(digits) - c(15, 7), nchar(digits) - c(8, 0))))
}

hexadecimal <- function(high, low) {
  sprintf("%04x%04x%04x%04x", high %/% 2^16, high %% 2^16, low %/% 2^16, low %% 2^16)
}

# cuRAND's own generator, which is made again if it was lost in saving. Philox needs none.
open_generator <- function(generator) {
  if (generator$kind == "philox") return(NULL)
  generator$handle <- native("open_curand", list(
    handle = generator$handle, kind = curand_kinds[[generator$kind]],
    ordering = curand_orderings[[generator$ordering]], dimensions = generator$dimensions,
    gpu = gpu_number(generator$device), seed = generator$seed
  ))$handle
}

check_generator <- function(generator, arg = "generator") {
  if (missing(generator) || !is.environment(generator) || !inherits(generator, "bnmf_rng")) {
    abort("argument", "{.arg {arg}} must be a result of {.fn rng}.")
  }
  if (is_number(generator$format_version) && generator$format_version > rng_format_version) {
    abort("argument", "{.arg {arg}} was made by a newer version of bnmf. Update the package.")
  }
  are_words <- function(words) is_non_negative(words, 2) && all(words < 2^32 & words %% 1 == 0)
  one_of <- function(value, choices) is_string(value) && value %in% choices
  size <- generator$dimensions
  whole <- c(
    kind = one_of(generator$kind, c("philox", names(curand_kinds))),
    seed = are_words(generator$seed), offset = are_words(generator$offset),
    stream = are_words(generator$stream),
    dimensions = is_number(size) && size == round(min(max(size, 1), 20000)),
    ordering = one_of(generator$ordering, names(curand_orderings)),
    device = is_string(generator$device) && grepl("^(cpu|cuda:[0-9]{1,3})$", generator$device)
  )
  if (!all(whole)) {
    abort(
      "argument", "{.arg {arg}} has been edited: its {.field {names(whole)[!whole][1]}} is not",
      "valid. Make a new one with {.fn rng}."
    )
  }
}

#' @export
print.bnmf_rng <- function(x, ...) {
  check_generator(x, "x")
  show <- function(words) {
    if (words[1] < 2^21) return(format(sum(words * c(2^32, 1)), scientific = FALSE))
    paste0("0x", hexadecimal(words[1], words[2]))
  }
  print_fields("<bnmf_rng>", c(
    kind = x$kind,
    if (is_sobol(x$kind)) c(dimensions = x$dimensions) else c(seed = show(x$seed)),
    stream = if (x$kind == "philox") show(x$stream),
    ordering = if (x$ordering != "default") x$ordering,
    offset = show(x$offset), device = x$device
  ))
  invisible(x)
}
