kernels <- c("linear", "rbf", "polynomial", "chi2", "exp_chi2")

twin_kernel <- function(x, y, kernel, gamma, degree = 3, offset = 0) {
  one <- function(a, b) {
    switch(kernel,
      linear = sum(a * b),
      rbf = exp(-gamma * sum((a - b)^2)),
      polynomial = (gamma * sum(a * b) + offset)^degree,
      chi2 = sum(2 * a * b / (a + b), na.rm = TRUE),
      exp_chi2 = exp(-gamma * sum((a - b)^2 / (a + b), na.rm = TRUE))
    )
  }
  apply(y, 2, function(b) apply(x, 2, one, b))
}

# Classes that overlap, on features of which some are common and some rare.
labelled <- function(samples, classes = 3, seed = 1) {
  truth <- planted(features = 60, samples = samples, rank = classes, size = 15, seed = seed)
  list(x = truth$x / 5, y = factor(letters[max.col(t(truth$h), "first")]))
}

# The conditions of Karush, Kuhn and Tucker, which only the optimum meets.
expect_optimal <- function(model, x, y, tolerance = 1.1e-3) {
  decisions <- predict(model, x, "decision", device = "cpu")
  weights <- matrix(0, ncol(x), ncol(model$weights))
  weights[model$index, ] <- model$weights
  label <- match(y, model$classes)
  pairs <- combn(length(model$classes), 2)
  worst <- vapply(seq_len(ncol(pairs)), function(m) {
    j <- which(label %in% pairs[, m])
    sign <- ifelse(label[j] == pairs[1, m], 1, -1)
    alpha <- sign * weights[cbind(j, ifelse(sign > 0, pairs[2, m] - 1, pairs[1, m]))]
    margin <- sign * decisions[m, j] - 1
    cost <- model$cost[label[j]]
    box <- 1e4 * max(abs(sum(sign * alpha)), -alpha, alpha - cost)
    max(box, margin[alpha > 0], -margin[alpha < cost])
  }, 0)
  testthat::expect_lt(max(worst), tolerance)
}

test_backends("each kernel matches its formula", {
  x <- labelled(70)$x
  x[, 2] <- 0
  y <- labelled(11, seed = 2)$x
  for (kernel in kernels) {
    found <- kernel_matrix(x, y, kernel, 0.3, degree = 2, offset = 1, device = device)
    expect_close(found, twin_kernel(x, y, kernel, 0.3, 2, 1), 1e-12, kernel)
    expect_identical(dimnames(found), list(colnames(x), colnames(y)))
  }
  dense <- withr::with_seed(1, matrix(rnorm(5 * 40), 5))
  for (kernel in kernels[1:3]) {
    found <- kernel_matrix(dense, kernel = kernel, gamma = 0.5, device = device)
    expect_close(found, twin_kernel(dense, dense, kernel, 0.5), 1e-11)
  }
  # Far from the origin, and far apart.
  expect_close(kernel_matrix(dense + 1e3, device = device), kernel_matrix(dense), 1e-8)
  expect_close(kernel_matrix(1e3 * dense, gamma = 1, device = device), diag(40), 1e-8)
  expect_identical(kernel_matrix(matrix(0, 2, 3), device = device), matrix(1, 3, 3))
})

test_that("the default gamma leaves a kernel free of the units", {
  x <- labelled(20)$x
  for (kernel in c("rbf", "polynomial", "exp_chi2")) {
    expect_close(kernel_matrix(x, kernel = kernel), kernel_matrix(50 * x, kernel = kernel), 1e-10)
  }
  expect_close(kernel_matrix(x), twin_kernel(x, x, "rbf", 20 / 19 / sum(apply(x, 1, var))), 1e-12)
})

test_backends("two points give the machine of the textbook", {
  model <- kernel_svm(t(c(-1, 3, 9)), c("a", "b", "b"), "linear", cost = 10, device = device)
  expect_identical(model$index, 1:2)
  expect_close(c(model$weights, model$bias), c(1 / 8, -1 / 8, 1 / 2), 1e-12)
  expect_close(predict(model, t(c(-1, 1, 5)), "decision", device = device), c(1, 0, -2), 1e-12)
})

test_backends("machines are optimal under each kernel, and decide as their weights say", {
  data <- labelled(150)
  for (kernel in kernels) {
    model <- kernel_svm(data$x, data$y, kernel, 3, 0.3, class_weights = c(b = 2), device = device)
    expect_identical(model$cost, c(a = 3, b = 6, c = 3))
    expect_optimal(model, data$x, data$y)
    values <- twin_kernel(data$x[, model$index], data$x[, 1:9], kernel, 0.3)
    class <- data$y[model$index]
    weights <- (class == "a") * model$weights[, 2] + (class == "c") * model$weights[, 1]
    found <- predict(model, data$x[, 1:9], "decision", device = device)
    expect_close(found["a/c", ], drop(weights %*% values) + model$bias[["a/c"]], 1e-9)
  }
})

test_backends("many working sets and a small cache reach the optimum", backends = devices, {
  data <- labelled(2500, classes = 2)
  fit <- function(...) kernel_svm(data$x, data$y, cost = 5, ..., device = device)
  model <- fit(threads = 1)
  expect_optimal(model, data$x, data$y)
  expect_identical(fit(threads = 3)$weights, model$weights)
  expect_optimal(fit(cache_mb = 1), data$x, data$y)
  data <- labelled(200, classes = 5)
  for (cache_mb in c(0, 0.15)) expect_optimal(fit(cache_mb = cache_mb), data$x, data$y)
})

test_that("machines agree with LIBSVM", {
  skip_if_not_installed("e1071")
  data <- labelled(700, classes = 4)
  x <- data$x - 0.1
  # LIBSVM orders the classes as they first occur.
  y <- factor(data$y, unique(data$y))[1:300]
  weights <- c(a = 0.5, b = 1, c = 2, d = 1)
  for (kernel in kernels[1:3]) {
    model <- kernel_svm(x[, 1:300], y, kernel, 2, 0.2, offset = 1, class_weights = weights)
    peer <- e1071::svm(
      t(x[, 1:300]), y,
      kernel = sub("rbf", "radial", kernel), cost = 2, gamma = 0.2, coef0 = 1, scale = FALSE,
      class.weights = weights
    )
    expected <- predict(peer, t(x[, -(1:300)]), decision.values = TRUE)
    expect_gte(mean(predict(model, x[, -(1:300)]) == expected), 0.995)
    decisions <- predict(model, x[, -(1:300)], "decision")
    expect_close(t(decisions), attr(expected, "decision.values"), 0.01)
  }
})

test_backends("empty and equal samples, and unused levels, work", backends = devices, {
  data <- labelled(40)
  data$x[, 1:10] <- 0
  y <- factor(data$y, c("unused", levels(data$y)))
  for (kernel in kernels) {
    model <- kernel_svm(data$x, y, kernel, class_weights = "balanced", device = device)
    expect_optimal(model, data$x, y)
    expect_identical(levels(predict(model, 0 * data$x, device = device)), levels(y))
  }
  expect_close(model$cost * tabulate(data$y), rep(40 / 3, 3), 1e-12)
  expect_optimal(kernel_svm(0 * data$x, y, device = device), 0 * data$x, y)
})

data <- labelled(60)
x <- data$x
y <- data$y

test_that("the same data in another form gives the same result", {
  model <- kernel_svm(x, y)
  expect_identical(kernel_svm(t(x), as.character(y), samples_in = "rows"), model)
  expect_identical(kernel_svm(x, as.integer(y))$weights, model$weights)
  expected <- predict(model, x, "decision")
  expect_identical(predict(model, x[60:1, ], "decision"), expected)
  expect_identical(c(predict(model, x[, 3], "decision")), unname(expected[, 3]))
  expect_message(found <- predict(model, rbind(x, new = 1), "decision"), "60 of the 61")
  expect_identical(found, expected)
  expect_message(found <- kernel_matrix(x, x[-1, ]), "taken as zero")
  expect_identical(found, kernel_matrix(x, x * c(0, rep(1, 59))))
  expect_output(print(model), "3, converged")
})

test_backends("the limit on iterations warns", backends = devices, {
  expect_warning(
    model <- kernel_svm(x, y, max_iterations = 2, device = device),
    "3 of 3 machines",
    class = "bnmf_warning_convergence"
  )
  expect_identical(unname(model$iterations), c(2, 2, 2))
  expect_output(print(model), "3 not converged")
})

test_that("bad input is refused, with its cause", {
  negative <- replace(x, 62, -1)
  expect_refusal(kernel_matrix(negative, kernel = "chi2"), "counts", '-1 in row 2 \\("f2"\\)')
  expect_refusal(kernel_svm(negative, y, "exp_chi2"), "counts", "no negative")
  expect_refusal(predict(kernel_svm(x, y, "chi2"), negative), "counts", "`newdata` has -1")
  expect_refusal(kernel_matrix(x, replace(x, 1, NA)), "counts", "`y` has NA")
  expect_refusal(kernel_matrix(replace(x, 1, -Inf)), "counts", "-Inf")
  expect_refusal(kernel_matrix(x, unname(x[-1, ])), "counts", "59 features")
  expect_refusal(kernel_matrix(x, t(x)), "counts", "none of the known")
  expect_refusal(kernel_matrix(x, kernel = "radial"), "argument", "rbf")
  expect_refusal(kernel_matrix(Matrix::sparseMatrix(1, 1, dims = c(1, 2e6))), "memory", "GB|TB")
  expect_refusal(kernel_svm(x, y, "polynomial", gamma = 1e20), "argument", "too large")
  expect_refusal(kernel_svm(x, y, cost = 0), "argument", "cost")
  expect_refusal(kernel_svm(x, 1:60 / 2), "response", "bnmf_supervised")
  expect_refusal(kernel_svm(t(1:300), 1:300), "response", "limit is 256")
  expect_refusal(kernel_svm(x, y, class_weights = 1:3), "argument", "name")
  expect_refusal(kernel_svm(x, y, class_weights = c(z = 1)), "argument", "not a class")
  expect_refusal(kernel_svm(x, y, class_weights = c(a = -1)), "argument", "class_weights")
  expect_refusal(predict(kernel_svm(x, y)), "counts", "missing")
})

test_that("an edited model is refused, and a stored one still opens", {
  model <- kernel_svm(x, y)
  fields <- c("support", "class_sizes", "weights", "bias", "classes", "precedence", "kernel")
  for (field in fields) {
    for (value in list(NULL, NA, c(-1L, 1L, 1L), "a", matrix(0.5, 2, 2))) {
      expect_refusal(predict(replace(model, field, list(value)), x), "fit", "edited")
    }
  }
  model$support@i[1] <- 1000L
  expect_refusal(predict(model, x), "fit", "support")
  stored <- readRDS(test_path("fixtures", "svm-format-1.rds"))
  expect_close(predict(stored, t(c(-1, 1, 5)), "decision"), c(1, 0, -2), 1e-12)
})

test_backends("Ctrl-C stops a machine", backends = devices, {
  skip_without_ctrl_c()
  noise <- withr::with_seed(1, matrix(rnorm(1200), 2))
  system(sprintf("(sleep 0.3; kill -INT %d)", Sys.getpid()), wait = FALSE)
  train <- function() kernel_svm(noise, rep(1:2, 300), "linear", 1e9, tol = 1e-12, device = device)
  expect_identical(tryCatch(train(), interrupt = function(e) "stopped"), "stopped")
})
