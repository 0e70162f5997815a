# Philox4x32-10 in plain R. A word is a double, and `counter` is a list of four vectors of them.
twin_philox <- function(counter, key) {
  xor <- function(a, b) 2^16 * bitwXor(a %/% 2^16, b %/% 2^16) + bitwXor(a %% 2^16, b %% 2^16)
  multiply <- function(a, b) {
    low <- a * (b %% 2^16)
    middle <- a * (b %/% 2^16) + low %/% 2^16
    list(high = middle %/% 2^16, low = middle %% 2^16 * 2^16 + low %% 2^16)
  }
  for (round in 1:10) {
    first <- multiply(0xD2511F53, counter[[1]])
    second <- multiply(0xCD9E8D57, counter[[3]])
    counter <- list(
      xor(xor(second$high, counter[[2]]), key[1]), second$low,
      xor(xor(first$high, counter[[4]]), key[2]), first$low
    )
    key <- (key + c(0x9E3779B9, 0xBB67AE85)) %% 2^32
  }
  do.call(cbind, counter)
}

# The Exp(1) margins of the first run's random start: lines by components.
twin_random_lines <- function(lines, rank, seed, purpose) {
  quads <- lapply(seq_len(ceiling(rank / 4)) - 1, function(quad) {
    twin_philox(list(seq_len(lines) - 1, 0, quad, purpose * 2^24), c(seed, 0))
  })
  -log((do.call(cbind, quads)[, seq_len(rank), drop = FALSE] + 0.5) / 2^32)
}
