#' Draw from a generator
#'
#' Each call continues where the last ended. A 32-bit word from `rng_bits()` advances the generator
#' by one, and any other draw by two. Uniforms have 52 random bits and are never 0 or 1, and normal
#' draws are their quantiles. Poisson and gamma draws are exact at every parameter: one that rejects
#' its first uniform takes more from a Philox stream keyed by the same two words.
#'
#' A Sobol generator gives `n` points, and turns each coordinate into a draw by the quantile
#' function, which keeps the points evenly spread. Unscrambled, its first point is the corner at
#' zero: `offset = 1` skips it.
#'
#' @param generator A result of [rng()].
#' @param n The number of draws or points.
#' @param bits 32 for words as numbers, or 64 for strings of 16 hexadecimal digits.
#' @param min,max,mean,sd,meanlog,sdlog,lambda,shape,rate The parameters, as in [stats::runif()] and
#'   its relatives: one value, or one for each element of the result. `lambda` and `shape` may be
#'   up to 1e15.
#' @param log Whether to give the logs of the draws, which do not underflow when `shape` is small.
#' @param ... Must be empty.
#' @return A vector, or with several dimensions a matrix with a row for each point.
#' @references Wichura (1988). The percentage points of the normal distribution.
#'   \doi{10.2307/2347330}
#'
#'   Hormann (1993). The transformed rejection method for generating Poisson random variables.
#'   \doi{10.1016/0167-6687(93)90997-4}
#'
#'   Marsaglia and Tsang (2000). A simple method for generating gamma variables.
#'   \doi{10.1145/358407.358414}
#' @examples
#' generator <- rng(seed = 1)
#' rng_bits(generator, 2, bits = 64)
#' rng_poisson(generator, 3, lambda = c(0.5, 50, 5e9))
#' rng_gamma(generator, 3, shape = 0.001, log = TRUE)
#' @export
rng_uniform <- function(generator, n, min = 0, max = 1, ...) {
  check_dots_empty(...)
  count <- variate_count(generator, n)
  min <- check_parameter(min, count)
  max <- check_parameter(max, count)
  if (any(min > max)) abort("argument", "{.arg min} must not exceed {.arg max}.")
  shift_and_scale(draw_law(generator, "uniform", n), min, max - min)
}

#' @rdname rng_uniform
#' @export
rng_normal <- function(generator, n, mean = 0, sd = 1, ...) {
  check_dots_empty(...)
  count <- variate_count(generator, n)
  mean <- check_parameter(mean, count)
  sd <- check_parameter(sd, count, 0)
  shift_and_scale(draw_law(generator, "normal", n), mean, sd)
}

#' @rdname rng_uniform
#' @export
rng_lognormal <- function(generator, n, meanlog = 0, sdlog = 1, ...) {
  check_dots_empty(...)
  count <- variate_count(generator, n)
  meanlog <- check_parameter(meanlog, count)
  sdlog <- check_parameter(sdlog, count, 0)
  exp(shift_and_scale(draw_law(generator, "normal", n), meanlog, sdlog))
}

#' @rdname rng_uniform
#' @export
rng_poisson <- function(generator, n, lambda, ...) {
  check_dots_empty(...)
  count <- variate_count(generator, n)
  lambda <- check_parameter(lambda, count, 0, 1e15)
  if (!is_sobol(generator$kind)) return(draw_law(generator, "poisson", n, lambda))
  values <- draw_law(generator, "uniform", n)
  values[] <- stats::qpois(values, lambda)
  values
}

#' @rdname rng_uniform
#' @export
rng_gamma <- function(generator, n, shape, rate = 1, ..., log = FALSE) {
  check_dots_empty(...)
  count <- variate_count(generator, n)
  shape <- check_parameter(shape, count, 1e-300, 1e15)
  rate <- check_parameter(rate, count, 1e-300)
  log <- check_flag(log)
  values <- if (is_sobol(generator$kind)) {
    gamma_quantiles(draw_law(generator, "uniform", n), shape, log)
  } else {
    draw_law(generator, if (log) "log_gamma" else "gamma", n, shape)
  }
  if (log) values - log(rate) else shift_and_scale(values, 0, 1 / rate)
}

# Near zero the distribution function is x^shape / gamma(shape + 1).
gamma_quantiles <- function(p, shape, logged) {
  x <- stats::qgamma(p, shape)
  p[] <- if (logged) ifelse(x > 1e-20, log(x), (log(p) + lgamma(shape + 1)) / shape) else x
  p
}

#' @rdname rng_uniform
#' @export
rng_bits <- function(generator, n, bits = 32, ...) {
  check_dots_empty(...)
  count <- variate_count(generator, n)
  if (!is_number(bits) || !bits %in% c(32, 64)) {
    abort("argument", "{.arg bits} must be 32 or 64, not {describe(bits)}.")
  }
  if (bits == 32 && !is_sobol(generator$kind)) return(next_variates(generator, "word", n, n))
  if (bits == 64 && endsWith(generator$kind, "sobol32")) {
    abort("argument", "A {.val {generator$kind}} generator has 32 {.arg bits}. Use a 64-bit kind.")
  }
  if (bits == 64) reserve_memory(160 * count)
  words <- matrix(next_variates(generator, "word", 2 * count, sequence_steps(generator, n)), 2)
  as_points(if (bits == 32) words[1, ] else hexadecimal(words[1, ], words[2, ]), generator)
}

# The length of the result of `n` draws.
variate_count <- function(generator, n) {
  check_generator(generator)
  check_whole(n, 0, if (generator$dimensions > 1) .Machine$integer.max else 2^50) *
    generator$dimensions
}

check_parameter <- function(values, count, min = -1e300, max = 1e300,
                            arg = deparse(substitute(values))) {
  if (missing(values)) abort("argument", "{.arg {arg}} is missing. Give a number.")
  if (!is.numeric(values) || !length(values) %in% c(1, count)) {
    abort(
      "argument", "{.arg {arg}} must be one number, or one for each of the {big_number(count)}",
      "draws, not {describe(values)}."
    )
  }
  bad <- which(is.na(values) | values < min | values > max)
  if (length(bad) > 0) {
    abort(
      "argument", "{.arg {arg}} must be from {min} to {max}, but element {bad[1]} is",
      "{describe(values[[bad[1]]])}."
    )
  }
  as.double(values)
}

shift_and_scale <- function(values, location, scale) {
  if (identical(location, 0) && identical(scale, 1)) values else location + scale * values
}

sequence_steps <- function(generator, n) if (is_sobol(generator$kind)) n else 2 * n

as_points <- function(values, generator) {
  if (generator$dimensions == 1) return(values)
  matrix(values, ncol = generator$dimensions, byrow = TRUE)
}

draw_law <- function(generator, law, n, parameters = 0) {
  count <- n * generator$dimensions
  values <- next_variates(generator, law, count, sequence_steps(generator, n), parameters)
  as_points(values, generator)
}

# Makes `count` values and moves on by `steps`. After an error or Ctrl-C the position is unchanged.
next_variates <- function(generator, law, count, steps, parameters = 0) {
  low <- generator$offset[2] + steps
  offset <- c(generator$offset[1] + low %/% 2^32, low %% 2^32)
  short <- endsWith(generator$kind, "sobol32")
  if (offset[1] >= 2^32 || (short && sum(offset * c(2^32, 1)) > 2^32)) {
    abort(
      "argument", "These draws would pass the end of the generator's sequence, at",
      "2^{if (short) 32 else 64}. Lower {.arg n} or {.arg offset}."
    )
  }
  if (count > 1e6) reserve_memory(count * if (is_sobol(generator$kind)) 24 else 8)
  args <- list(
    handle = open_generator(generator), law = law, count = count, parameters = parameters,
    seed = generator$seed, stream = generator$stream, offset = generator$offset,
    gpu = gpu_number(generator$device),
    threads = if (count > 1e4) resolve_threads(generator$threads) else 1L
  )
  values <- native("draw_variates", args, "Draws", count)$values
  generator$offset <- offset
  values
}
