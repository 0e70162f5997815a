ordered_by <- function(sheet, samples, ...) {
  per_sample(sheet, as.character(samples), length(samples), "data", ...)
}
read_sheet <- function(id, ...) {
  shuffled <- withr::with_seed(1, sample(seq_along(id)))
  utils::read.csv(text = c("id,place", paste(id, seq_along(id), sep = ",")[shuffled]), ...)
}

test_that("row names that are numbers are matched, unless sorting or subsetting left them", {
  for (id in list(1001:1020, sprintf("%03d", 31:50), sprintf("%d", 1:20 * 100000L))) {
    expect_identical(ordered_by(read_sheet(id, row.names = 1), id)$place, 1:20)
  }
  sheet <- read_sheet(11:30)["place"]
  sorted <- sheet[order(sheet$place), , drop = FALSE]
  for (samples in list(11:30, 2:21, letters[1:20])) {
    expect_identical(ordered_by(sorted, samples)$place, 1:20)
  }
  expect_identical(ordered_by(sorted[1:5, , drop = FALSE], 101:105)$place, 1:5)
  expect_refusal(ordered_by(read_sheet(1001:1020, row.names = 1), 1002:1021), "argument", "1021")
})

test_that("samples named 1 to n need a choice, and both remedies work", {
  sheet <- read_sheet(1:20, row.names = 1)
  expect_refusal(ordered_by(sheet, 1:20), "argument", "as.character.*NULL")
  expect_refusal(ordered_by(read_sheet(1:20), 1:20), "argument", "column id")
  expect_refusal(ordered_by(sheet[order(sheet$place), , drop = FALSE], 20:1), "argument", "NULL")
  rownames(sheet) <- as.character(rownames(sheet))
  expect_identical(ordered_by(sheet, 1:20)$place, 1:20)
  rownames(sheet) <- NULL
  expect_identical(ordered_by(sheet, 1:20), sheet)
})

test_that("a column of names is matched, and is then no variable", {
  for (id in list(paste0("s", 1:20), 1001:1020)) {
    expect_message(found <- ordered_by(read_sheet(id), id), "by its id", class = "bnmf_message")
    expect_identical(as.list(found), list(place = 1:20))
    expect_refusal(ordered_by(read_sheet(id)[-3, ], id), "argument", "lacks 1")
  }
  pairs <- data.frame(sample = c("b", "a", "c"), control = c("c", "b", "a"))
  expect_refusal(ordered_by(pairs, letters[1:3]), "argument", "different orders")
  expect_identical(ordered_by(pairs, c("b", "a", "c"))$control, pairs$control)

  x <- planted(20, 20)$x
  sheet <- transform(read_sheet(colnames(x)), place = place > 10)
  fit <- suppressMessages(bnmf(x, 2, batch = sheet, seed = 1))
  expect_identical(unname(fit$batch), factor(1:20 > 10))
})

test_that("names of which none match are refused, unless they repeat", {
  expect_refusal(ordered_by(c(x = 1, y = 2), c("a", "b")), "argument", "No name")
  lookup <- c(x = 1, y = 2)
  expect_identical(ordered_by(lookup[c(2, 2, 1)], letters[1:3]), lookup[c(2, 2, 1)])
  table <- data.frame(lookup, more = 3:4)
  expect_identical(ordered_by(table[c(2, 2, 1), ], letters[1:3])$lookup, c(2, 2, 1))
})

test_that("the variables of a corpus keep their names", {
  skip_if_not_installed("quanteda")
  texts <- quanteda::dfm(quanteda::tokens(c("a b", "b c", "c a")))
  texts$`news source` <- c("u", "v", "u") # nolint: object_name_linter.
  expect_identical(from_metadata("news source", texts, "batch"), c("u", "v", "u"))
})
