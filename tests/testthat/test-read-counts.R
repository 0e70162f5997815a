x <- matrix(
  c(1, 0, 3, 1200, 5, 0, 0, 7, 8, 2, 4, 6, 0, 0, 9), 5,
  dimnames = list(c("A[C>T]G", "NA", "007", "caf\u00e9", "1-Mar"), c("liver", "01", "TRUE"))
)
header <- "type,liver,01,TRUE"
rows <- paste(rownames(x), apply(x, 1, paste, collapse = ","), sep = ",")
clean <- c(header, rows)

write_file <- function(lines, path = tempfile(fileext = ".csv"), end = "\n") {
  connection <- if (endsWith(path, ".gz")) gzfile(path, "wb") else file(path, "wb")
  on.exit(close(connection))
  writeLines(enc2utf8(lines), connection, sep = end, useBytes = TRUE)
  path
}
read <- function(lines, ...) read_counts(write_file(lines), ...)
market <- function(kind, ...) c(paste("%%MatrixMarket matrix", kind), "% a comment", ...)

test_that("a table gives the same matrix however it was saved", {
  separated <- lapply(c(";", "\t", "|", " ", ", "), function(mark) gsub(",", mark, clean))
  others <- list(
    clean, c(sub("type", "", header), rows), c(sub("type,", "", header), rows),
    c("", header, "", rows[1:2], ",,,", rows[3:5], ""), paste0(clean, ",,"), paste0(",", clean),
    c(paste0("\ufeff", header), rows), gsub("([^,]+)", '"\\1"', clean),
    sub("1200", "1 200", clean), sub("1200", "1.2e3", clean),
    sub("1200", "1200,00", gsub(",", ";", clean))
  )
  for (lines in c(separated, others)) expect_identical(expect_silent(read(lines)), sparse(x))
  expect_identical(read_counts(write_file(clean, end = "\r\n")), sparse(x))
})

test_that("titles, notes and totals are left out, with a message", {
  padded <- list(
    c("Mutations", clean), c("Mutations, by tissue;,,", ",,,", clean), c("Year,2024", clean),
    c("# made in May", sub("type,", "", header), rows), c(clean, "", "Source: our own", "---"),
    c("sep=;", gsub(",", ";", clean)), c("Mutations, by type, by tissue", clean),
    c(clean, paste(c("Total", colSums(x)), collapse = ",")),
    paste(clean, c("Total", rowSums(x)), sep = ",")
  )
  for (lines in padded) {
    expect_message(counts <- read(lines), "Left out", class = "bnmf_message")
    expect_identical(counts, sparse(x))
  }
  expect_identical(rownames(read(c(clean, "total,1,2,3")))[6], "total")
})

test_that("what R writes is read back, for any shape", {
  withr::local_seed(1)
  path <- withr::local_tempfile()
  names <- c("a b", "x,y", "p;q", 'say "hi"', "it's", "#1", "NA", "{z}")
  for (size in list(c(1, 1), c(1, 4), c(4, 1), c(2, 2), c(8, 8))) {
    counts <- matrix(rpois(prod(size), 2), size[1], dimnames = lapply(size, sample, x = names))
    for (write in c(utils::write.csv, utils::write.csv2)) {
      write(counts, path)
      expect_identical(read_counts(path), sparse(counts))
    }
    utils::write.table(counts, path, sep = "\t", qmethod = "double")
    expect_identical(read_counts(path), sparse(counts))
  }
})

test_that("the quick reader agrees with the careful one, or stands back", {
  body <- c('"a, b",1,0,2,3', "NA,4,5,0,6", "c,0,0,7,1", "d,1,1,1,1", "007,2,0,0,9")
  quick <- function(lines) read_plain(write_file(lines), lines[1], ",")
  for (header in c("gene,p,q,r,s", ",p,q,r,s", "p,q,r,s", '\ufeff"","p,1", q ,"""r""",s')) {
    lines <- c(header, body)
    expect_identical(quick(lines), read_as_text(write_file(lines), lines, ",", NULL, NULL))
  }
  for (last in c("e,1,2,3", "e,1,2,3,4,5", "e,1,2,3,1.000", ",1,2,3,4", "a note", "e,1,2,3,x")) {
    expect_null(quick(c("gene,p,q,r,s", body, last)))
  }
  expect_null(quick(c("a,long,padded,title,", "gene,p,q,r,s", body)))
  expect_null(quick(c("gene,p,q,r,", body)))
  expect_message(read(c("gene,p,q,r,s", body, "e,1")), "cut short")
})

test_that("empty cells are missing, and text is refused by its place", {
  x[c(1, 15)] <- NA
  lines <- c(header, "A[C>T]G,,0,4", rows[2:4], "1-Mar,5,2,NA")
  expect_message(counts <- read(lines), '2 cells.*row 1 \\("A\\[C>T\\]G"\\), column 1')
  expect_identical(counts, sparse(x))
  for (text in c("{stop()}", "0x10", "Inf", "2024-01-01", "1.2.3", "1 2")) {
    lines <- sub(",8,", paste0(",", text, ","), clean)
    expect_refusal(read(lines), "file", 'in row 4 \\(.*\\), column 2 \\("01"\\). Counts must be')
  }
  expect_refusal(read(c(clean, "more,1,2,3,4")), "file", "too many cells")
})

test_that("what could be read in two ways is refused, or settled by an argument", {
  expect_refusal(read(sub("1200", '"1,200"', clean)), "file", "thousands")
  expect_refusal(read(sub("1200", "1.200", gsub(",", ";", clean))), "file", "thousands")
  expect_identical(c(as.matrix(read(c("gene;a", "x;1,200", "y;0,5")))), c(1.2, 0.5))
  expect_refusal(read(c("gene\ta", "x\t1.200", "y\t0,5")), "file", "thousands")
  numbered <- c("a,b", "10,1", "20,2")
  expect_refusal(read(numbered), "file", "row_names")
  expect_identical(dimnames(read(numbered, row_names = TRUE)), list(c("10", "20"), "b"))
  expect_identical(dimnames(read(numbered, row_names = FALSE)), list(NULL, c("a", "b")))
  expect_identical(rownames(read(c("gene_id,b", "10,1", "20,2"))), c("10", "20"))
  expect_refusal(read(rows), "file", "col_names")
  expect_identical(read(rows, col_names = FALSE), sparse(`colnames<-`(x, NULL)))
  expect_message(bare <- read(c("1,2", "3,4"), row_names = FALSE), "first row was read as counts")
  expect_identical(bare, sparse(rbind(1:2, 3:4)))
})

test_that("a long table is recognised", {
  counts <- read(c("document,word,n", "007,NA,2", "007,b,1", "8,b,3"))
  expect_identical(counts, sparse(cbind("007" = c("NA" = 2, b = 1), "8" = c(0, 3))))
  expect_identical(read(c("document word n", "1 007 NA 2", "2 007 b 1", "3 8 b 3")), counts)
  expect_refusal(read(c("document,word,n", "a,b,2", "Total,,2")), "file", "lacks a name in row 2")
})

test_that("Matrix Market files are read", {
  path <- withr::local_tempfile()
  for (counts in list(sparse(unname(x)), Matrix::crossprod(sparse(unname(x))), sparse(diag(3)))) {
    Matrix::writeMM(counts, path)
    expect_identical(read_counts(path), as_counts(counts))
  }
  expect_identical(read(market("array real general", "2 2", 1:4)), sparse(matrix(1:4, 2)))
  expect_identical(read(market("array real symmetric", "2 2", 1:3)), sparse(rbind(1:2, 2:3)))
  expect_identical(read(market("coordinate real general", "1 2 0")), sparse(cbind(0, 0)))
  entries <- function(...) read(market("coordinate integer general", "2 2 2", ...))
  expect_identical(entries(" 1  1 3", "2 2 3000000000 "), sparse(diag(c(3, 3e9))))
  expect_identical(entries("1\t1\t3", "2\t2\t4"), sparse(diag(3:4)))
  expect_refusal(entries("1 1 3"), "file", "cut short")
  expect_refusal(entries("1 1 3", "2 2"), "file", "entry 2")
  expect_refusal(entries("1 1 3", "0 2 1"), "file", "index 0 in entry 2")
  expect_refusal(read(market("coordinate complex general", "1 1 0")), "file", "real or whole")
  expect_refusal(read(market("coordinate real general", "3000000000 1 0")), "file", "valid size")
})

test_that("10x Genomics folders are read, plain or gzipped", {
  skip_if_not_installed("R.utils")
  expect_identical(read_counts(write_file(clean, tempfile(fileext = ".csv.gz"))), sparse(x))
  entries <- do.call(paste, Matrix::mat2triplet(sparse(x)))
  for (ending in c("", ".gz")) {
    folder <- withr::local_tempdir()
    put <- function(name, lines) write_file(lines, file.path(folder, paste0(name, ending)))
    features <- if (ending == "") "genes.tsv" else "features.tsv"
    put("matrix.mtx", market("coordinate integer general", paste(5, 3, length(entries)), entries))
    put(features, paste0("ENSG", 1:5, "\t", rownames(x)))
    expect_refusal(read_counts(folder), "file", "one barcodes.tsv")
    put("barcodes.tsv", colnames(x))
    expect_identical(read_counts(folder), sparse(x))
    put(features, paste(1:5, rownames(x), rep(c("Gene", "Antibody"), 3:2), sep = "\t"))
    expect_message(read_counts(folder), "Antibody in rows 4 to 5")
    put("barcodes.tsv", c("barcode", colnames(x)))
    expect_refusal(read_counts(folder), "file", "4 lines, but the matrix has 3 columns")
  }
})

test_that("a file that holds no counts is refused", {
  expect_refusal(read_counts("echo nothing"), "file", "does not exist")
  expect_refusal(read_counts(1), "argument", "path")
  expect_refusal(read(character()), "file", "is empty")
  expect_refusal(read("gene,a,b"), "file", "no table")
  path <- withr::local_tempfile()
  writeBin(c(charToRaw("gene,a\ncaf"), as.raw(0xe9), charToRaw(",1\n")), path)
  expect_refusal(read_counts(path), "file", "UTF-8")
})
