# attribute_counts() on counts that its model does not fit, beside bnmf(known = ) cut at 1%.
source("bench/common.R")

data <- dataset("attribution-sbs")
catalogue <- proportions(data$catalogue, 2)

# 100 tumours of one type, with its true shares or with others, drawn again.
trial <- function(what, type, shares = NULL, mutations = NULL, size = Inf, lacking = NULL) {
  set.seed(1)
  offered <- data$candidates[[type]]
  truth <- data$exposures[, data$label == type]
  truth <- rbind(truth, 0)[match(offered, rownames(truth), nrow(truth) + 1), ]
  rownames(truth) <- offered
  totals <- if (is.null(mutations)) colSums(truth) else rep(mutations, ncol(truth))
  if (!is.null(shares)) truth[] <- replicate(ncol(truth), shares(length(offered)))
  h <- proportions(truth, 2)
  truth <- sweep(h, 2, totals, `*`)
  mean <- catalogue[, offered] %*% truth
  x <- array(stats::rnbinom(length(mean), min(size, 1e12), mu = mean), dim(mean), dimnames(mean))
  given <- catalogue[, setdiff(offered, lacking)]
  warned <- NULL
  fit <- withCallingHandlers(attribute_counts(x, given, seed = 1), bnmf_warning = function(w) {
    warned <<- c(warned, sub("bnmf_warning_", "", class(w)[1]))
    invokeRestart("muffleWarning")
  })
  plain <- bnmf(x, known = given, seed = 1)$h
  plain <- sweep(proportions(plain * (plain > 0.01), 2), 2, colSums(x), `*`)
  h <- h[colnames(given), ]
  bounds <- credible_intervals(fit)
  data.frame(
    what, type,
    score = yardstick$attribution_score(truth, fit$exposures),
    plain = yardstick$attribution_score(truth, plain),
    sure_but_absent = mean(h[fit$probability > 0.95] == 0),
    coverage = mean((bounds$lower <= h & h <= bounds$upper)[h > 0]),
    lacking = mean(colSums(truth[lacking, , drop = FALSE]) / colSums(truth)),
    unexplained = mean(fit$unexplained), warnings = toString(warned)
  )
}

any_four <- function(rank) replace(numeric(rank), sample(rank, 4), stats::runif(4))
cases <- lapply(c("Breast-AdenoCA", "Liver-HCC", "Lung-AdenoCA"), function(type) {
  # The largest signature that fewer than half of the tumours have, and the largest that more do.
  truth <- data$exposures[, data$label == type]
  largest <- function(among) names(which.max(rowSums(proportions(truth, 2)) * among))
  rare <- largest(rowMeans(truth > 0) < 0.5)
  common <- largest(rowMeans(truth > 0) >= 0.5)
  rbind(
    trial("Poisson noise", type),
    trial("uniform activities", type, shares = any_four, size = 30),
    trial("very noisy", type, size = 3),
    trial("50 mutations", type, mutations = 50),
    trial(paste("lacks the rare", rare), type, size = 30, lacking = rare),
    trial(paste("lacks the common", common), type, size = 30, lacking = common)
  )
})
print(do.call(rbind, cases), digits = 3, row.names = FALSE, width = 170)
