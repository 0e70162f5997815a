truth <- planted(features = 80, samples = 300, rank = 3, size = 100)
x <- truth$x
label <- factor(letters[max.col(t(truth$h), "first")])
outcome <- drop(c(10, 30, -5) %*% truth$h)
train <- 1:200
quick <- function(x, y, rank = 3, ...) bnmf_supervised(x, y, rank, ..., epochs = 2, seed = 1)

test_backends("planted classes, numbers and components are recovered", backends = devices, {
  fit <- function(y, ...) bnmf_supervised(x[, train], y, 3, ..., seed = 1, device = device)
  for (link in c("softmax", "identity")) {
    expect_gt(mean(predict(fit(label[train], link = link), x[, -train]) == label[-train]), 0.88)
  }
  errors <- predict(fit(outcome[train]), x[, -train]) - outcome[-train]
  expect_lt(mean(errors^2) / var(outcome), 0.06)
  expect_gt(min(apply(cor(fit(NULL)$w, truth$w), 2, max)), 0.97)
})

test_backends("a seed fixes the result, whatever the threads", backends = devices, {
  fit <- function(seed, threads) {
    bnmf_supervised(
      austen$counts, austen$label, 8,
      epochs = 1, seed = seed, device = device, threads = threads
    )[c("w", "h", "coefficients", "trace")]
  }
  withr::local_seed(1)
  state <- .Random.seed
  expect_identical(fit(1, 1), fit(1, 3))
  expect_false(identical(fit(1, 1), fit(2, 1)))
  expect_identical(.Random.seed, state)
})

test_that("the result is a fit, and its parts agree", {
  fit <- quick(x, label)
  expect_s3_class(fit, c("bnmf_supervised", "bnmf_fit"), exact = TRUE)
  expect_true(all(names(bnmf(x, 2, seed = 1)) %in% c(names(fit), "choices")))
  expect_valid_fit(fit, x)
  expect_close(fit$log_lik, sum(dpois(x, fitted(fit), log = TRUE)), 1e-6)
  expect_identical(dimnames(coef(fit)), list(levels(label), paste0("C", 1:3)))
  expect_close(predict(fit, x, "probability"), proportions(exp(coef(fit) %*% fit$h), 2), 1e-5)
  expect_close(colSums(predict(fit, x, "counts")), colSums(x), 1e-9)
  expect_identical(names(predict(fit)), colnames(x))
  expect_identical(nrow(top_features(fit, 2)), 6L)
  expect_output(print(fit), "3 classes, softmax link")
  expect_output(print(summary(fit)), "epochs +2, last loss")
  expect_close(colSums(coef(quick(x, label, link = "identity"))), rep(1, 3), 1e-12)
  expect_identical(predict(quick(x, NULL)), quick(x, NULL)$h)
})

test_that("the same data in another form gives the same fit", {
  expected <- quick(x, label)
  stored_zeros <- methods::as(x + 1, "CsparseMatrix")
  stored_zeros@x <- stored_zeros@x - 1
  expect_identical(quick(stored_zeros, data.frame(label))$w, expected$w)
  expect_identical(quick(t(x), as.character(label), samples_in = "rows"), expected)
  expect_identical(predict(expected, x[80:1, ]), predict(expected))
  expect_identical(unname(predict(expected, x[, 7])), unname(predict(expected)[7]))
  expect_close(predict(quick(x, 1e6 + 1e3 * outcome)), 1e6 + 1e3 * predict(quick(x, outcome)), 0.1)
})

test_backends("empty samples and features, and unused levels, work", backends = devices, {
  x[, 1:40] <- 0
  x[3, ] <- 0
  y <- factor(label, c("unused", levels(label)))
  for (layer in c("em", "mirror")) {
    fit <- quick(x, y, layer = layer, batch_size = 1, device = device)
    expect_valid_fit(fit, x)
    expect_close(fit$h[, 1], rep(1 / 3, 3), 1e-6)
  }
  expect_identical(levels(predict(fit, 0 * x, device = device)), levels(y))
  expect_identical(sum(predict(fit, type = "probability")["unused", ]), 0)
})

test_backends("extreme counts and the highest rate stay finite", backends = devices, {
  for (scale in c(1e-9, 1e10)) {
    for (y in list(label, outcome, NULL)) {
      fit <- suppressWarnings(quick(
        x * scale, y,
        layer = "mirror", learning_rate = 1, batch_size = 2, device = device
      ))
      expect_valid_fit(fit, x * scale)
      expect_true(all(is.finite(coef(fit))))
    }
  }
})

test_that("a bad response and missing cells are refused, with their cause", {
  for (fit in list(quick, kernel_svm)) {
    expect_refusal(fit(x, label[-1]), "response", "299 values, but `x` has 300 samples")
    expect_refusal(fit(t(x), label), "response", 'samples_in = "rows"')
    expect_refusal(fit(x, label, samples_in = "rows"), "response", 'samples_in = "columns"')
    expect_refusal(fit(x, factor(rep("{a}", 300), c("{a}", "b"))), "response", 'class "\\{a\\}"')
    expect_refusal(fit(x, replace(label, 4, NA)), "response", 'NA for sample 4 \\("s4"\\)')
    expect_refusal(fit(x, addNA(replace(label, 4, NA))), "response", "NA for sample 4")
    expect_refusal(fit(x, replace(paste(label), 4, " ")), "response", "blank for sample 4")
    expect_refusal(fit(replace(x, 5, NA), label), "counts", "NA in row 5")
    expect_refusal(predict(fit(x, label), replace(x, 5, NA)), "counts", "`newdata` has")
    expect_s3_class(predict(fit(x, ordered(label)), x), "ordered")
    expect_refusal(fit(x, as.list(label)), "response", "must be a factor")
    expect_refusal(fit(x, data.frame(label, outcome)), "response", "2 columns")
    expect_refusal(fit(x, setNames(label, rev(colnames(x)))), "response", "another order")
  }
  expect_refusal(bnmf_supervised(x, rank = 2), "response", "missing")
  expect_refusal(quick(x, cbind(outcome, replace(outcome, 2, Inf))), "response", "Inf for sample 2")
  expect_refusal(quick(x, rbind(outcome, outcome)), "response", "Transpose")
  expect_refusal(quick(x, cbind(outcome, 0.1)), "response", "Column 2 of `y` does not vary")
})

test_that("bad arguments are refused", {
  expect_refusal(quick(x, outcome, link = "identity"), "argument", "classes only")
  expect_refusal(quick(x, label, dropout = 1), "argument", "dropout")
  expect_refusal(quick(x, label, batch_size = 0), "argument", "batch_size")
  expect_refusal(quick(x, label, batchsize = 9), "argument", "no argument")
  expect_refusal(quick(-x, label), "counts", "negative")
  expect_refusal(predict(quick(x, outcome), type = "probability"), "argument", "need classes")
  expect_refusal(predict(quick(x, NULL), type = "response"), "argument", "no response")
})

test_that("a stored fit still opens", {
  fit <- readRDS(test_path("fixtures", "supervised-format-1.rds"))
  counts <- planted(features = 12, samples = 10)$x
  expect_close(predict(fit, counts, "proportions"), fit$h, 1e-5)
  expect_output(print(fit), "2 classes")
})

test_backends("Ctrl-C stops training", backends = devices, {
  skip_without_ctrl_c()
  system(sprintf("(sleep 0.3; kill -INT %d)", Sys.getpid()), wait = FALSE)
  train <- function() bnmf_supervised(x, label, 3, epochs = 1e5, batch_size = 300, device = device)
  expect_identical(tryCatch(train(), interrupt = function(e) "stopped"), "stopped")
})
