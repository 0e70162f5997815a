# Philox against cuRAND's device code, word for word. It needs nvcc, cuRAND's headers and a GPU.
source("bench/common.R")

count <- 10000
set.seed(1)
random <- function() paste0("0x", paste(sample(c(0:9, letters[1:6]), 16, TRUE), collapse = ""))
cases <- c(list(c("0x0", "0x0", "0x3fffffffd")), replicate(20, replicate(3, random()), FALSE))

files <- tempfile(fileext = c(".cu", ""))
writeLines(con = files[1], c(
  "#include <cstdio>",
  "#include <curand_kernel.h>",
  "using Wide = unsigned long long;",
  sprintf("__managed__ unsigned words[%d];", count),
  "__global__ void draw(Wide seed, Wide subsequence, Wide offset) {",
  "  curandStatePhilox4_32_10_t state;",
  "  curand_init(seed, subsequence, offset, &state);",
  "  for (unsigned& word : words) word = curand(&state);",
  "}",
  'void print() { cudaDeviceSynchronize(); for (unsigned word : words) printf("%u\\n", word); }',
  "int main() {", sprintf("draw<<<1, 1>>>(%s); print();", vapply(cases, toString, "")), "}"
))
stopifnot(system2("nvcc", c("-arch=native", files[1], "-o", files[2])) == 0)
theirs <- as.double(system2(files[2], stdout = TRUE))
stopifnot(length(theirs) == count * length(cases))

for (device in c("cpu", "cuda")) {
  ours <- lapply(cases, function(case) {
    rng_bits(rng(seed = case[1], stream = case[2], offset = case[3], device = device), count)
  })
  what <- sprintf("%s: words of %d that differ from cuRAND's", device, length(theirs))
  report(what, sum(unlist(ours) != theirs), target = "0")
}
