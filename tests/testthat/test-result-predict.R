truth <- planted(60, 80, size = 300)
x <- truth$x
fit <- pinned(x, 3, seed = 1)

test_backends("new samples reach each method's fixed point", backends = instruction_sets, {
  share <- function(weights) colSums(x[, 1] * proportions(weights, 1))
  by_h <- function(w, h) sweep(w, 2, h, `*`)
  rules <- list(
    em = function(w, m) share(by_h(w + 1e-18, m)),
    vb = function(w, m) share(by_h(w, exp(digamma(0.25 + m)))),
    collapsed = function(w, m) {
      own <- proportions(by_h(w, 0.25 + m), 1)
      share(w * (0.25 + pmax(sweep(-own, 2, m, `+`), 0)))
    }
  )
  for (method in point_methods) {
    model <- pinned(x, 3, method, seed = 1, device = "cpu")
    m <- rep(sum(x[, 1]) / 3, 3)
    for (step in 1:500) m <- rules[[method]](model$w, m)
    # Of 300 tokens. A sample may stop where its momentum turns, up to 0.2 from the fixed point.
    expect_close(predict(model, x[, 1], "counts"), m, 0.25, method)
    expect_lt(mean(abs(predict(model, x) - model$h)), 0.01)
  }
})

test_that("predict() gives proportions or tokens, with names", {
  expect_identical(predict(fit), fit$h)
  expect_equal(colSums(predict(fit, type = "counts")), colSums(x))
  expect_equal(colSums(predict(fit, x, "counts")), colSums(x), tolerance = 1e-6)
  expect_identical(dimnames(predict(fit, x)), dimnames(fit$h))
})

test_that("a sample's result does not depend on its batch", {
  all <- predict(fit, x, threads = 2)
  expect_identical(predict(fit, x[, c(9, 2)], threads = 1), all[, c(9, 2)])
  expect_identical(predict(fit, t(x), samples_in = "rows"), all)
})

test_that("features are matched by name, or else by position", {
  expect_close(predict(fit, x[60:1, ]), predict(fit, x), 1e-4)
  zeroed <- x
  zeroed[1:10, ] <- 0
  expect_message(fewer <- predict(fit, x[-(1:10), ], absent = "zero"), "other 10 .* zero")
  expect_identical(fewer, predict(fit, zeroed))
  expect_message(extra <- predict(fit, rbind(new = 5, x)), "60 of the 61 features.*98.3%")
  expect_identical(extra, predict(fit, x))
  expect_identical(unname(predict(fit, unname(x))), unname(extra))
  expect_refusal(predict(fit, unname(t(x))), "counts", "samples_in")
  expect_refusal(predict(fit, t(x)), "counts", "none of the fit's features")
})

test_that("a sample without counts gets the prior, with a message", {
  uneven <- pinned(x, 3, prior = bnmf_prior(h = c(2, 1, 1)), seed = 1)
  new <- cbind(x[, 1:2], none = 0)
  expect_message(h <- predict(uneven, new), '1 sample .* no counts.*prior.*"none"')
  expect_message(predict(uneven, new * 0), "samples have no counts .* and get the")
  expect_equal(unname(h[, 3]), uneven$prior$h / 4)
  for (wider in list(rbind(new, extra = 1), write_shards(rbind(new, extra = 1), tempfile()))) {
    said <- capture_messages(predict(uneven, wider))
    expect_identical(grepl('no counts.*"none"', said), c(TRUE, FALSE))
  }
  expect_silent(predict(uneven, x))
})

test_that("zeros that are incredible are refused, unless the call says what they are", {
  panel <- x[1:25, ]
  for (new in list(panel, write_shards(panel, tempfile()))) {
    expect_refusal(predict(fit, new), "counts", 'lacks 35 .*absent = "unobserved"')
  }
  error <- function(absent) mean(abs(predict(fit, panel, absent = absent) - fit$h))
  expect_lt(suppressMessages(error("unobserved")), suppressMessages(error("zero")) / 2)
})

test_that("new texts need no word on the features that they lack", {
  unseen <- austen$label == levels(austen$label)[1]
  novels <- pinned(austen$counts[, !unseen], 5, prior = bnmf_prior(0.1, 0.25), seed = 1)
  for (chapters in list(which(unseen), which(unseen)[1], which(!unseen)[1:3])) {
    texts <- austen$counts[, chapters, drop = FALSE]
    expect_message(h <- predict(novels, texts[Matrix::rowSums(texts) > 0, , drop = FALSE]), "zero")
    expect_close(h, predict(novels, texts), 1e-4)
  }
})

test_that("new samples find the fit's batches, however they are spelt", {
  made <- planted_real(batches = 4)
  design <- data.frame(run = c(1e5, 2e5), lane = c(1e5, 1e5, 2e5, 2e5))[made$batch, ]
  rownames(design) <- NULL
  batched <- pinned(made$x, 3, batch = design, seed = 1)
  expected <- predict(batched, made$x, batch = batched$batch)
  expect_identical(predict(batched, made$x, batch = design[2:1]), expected)
  expect_identical(predict(batched, made$x, batch = lapply(design, as.integer)), expected)

  letter <- letters[design$lane / 1e5]
  unnamed <- pinned(made$x, 3, batch = list(design$run, letter), seed = 1)
  expect_identical(predict(unnamed, made$x, batch = list(letter, design$run)), expected)
  expect_message(predict(batched, made$x), "Without `batch`")

  skip_if_not_installed("SummarizedExperiment")
  cells <- SummarizedExperiment::SummarizedExperiment(list(counts = made$x), colData = design)
  batched <- pinned(cells, 3, batch = c("run", "lane"), seed = 1)
  expect_identical(predict(batched, cells), expected)
  expect_identical(predict(batched, cells, batch = c("lane", "run")), expected)
})
