# predict() of zipf at rank 32, on each device.
source("bench/common.R")

x <- zipf()
fit <- pinned(x, 32, seed = 1, control = exactly(50))
for (device in c(if (any(bnmf_devices()$usable[-1])) "cuda", "cpu")) {
  took <- seconds(\() predict(fit, x, device = device), if (device == "cpu") 1 else 3)
  report(paste("predict() of zipf at rank 32 on", device), took, "s", if (device == "cuda") 0.4)
}
