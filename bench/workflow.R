# The CPU time of reading files and of drawing a large fit.
source("bench/common.R")
options(bnmf.threads = 1)

cpu_time <- function(code) sum(system.time(code)[c("user.self", "sys.self")])

pbmc <- real_counts("pbmc")
path <- tempfile()
invisible(Matrix::writeMM(pbmc, path))
report("pbmc as Matrix Market: read_counts()", cpu_time(read_counts(path)), "s")
report("pbmc as Matrix Market: Matrix::readMM()", cpu_time(as_counts(Matrix::readMM(path))), "s")
data.table::fwrite(data.frame(gene = rownames(pbmc), as.matrix(pbmc), check.names = FALSE), path)
report("pbmc as CSV: read_counts()", cpu_time(counts <- read_counts(path)), "s")
stopifnot(identical(counts, pbmc))
report("pbmc as CSV: fread() alone", cpu_time(data.table::fread(path, nThread = 1)), "s")

x <- simulate_counts(100, 1e5, 30, mean_size = 30, seed = 1)$counts
fit <- pinned(x, 30, seed = 1, device = "cpu", control = exactly(5))
invisible(loadNamespace("ggplot2"))
grDevices::png(path, 1400, 800, res = 200)
report("100,000 samples, rank 30: a plot", cpu_time(print(plot(fit, group = 1:1e5 %% 7))), "s")
invisible(grDevices::dev.off())
