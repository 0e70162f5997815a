x <- matrix(
  c(1, 0, 3, 1200, 5, 0, 0, 7, 8, 2, 4, 6, 0, 0, 9), 5,
  dimnames = list(c("A[C>T]G", "NA", "007", "caf\u00e9", "1-Mar"), c("liver", "01", "TRUE"))
)
header <- "type,liver,01,TRUE"
rows <- paste(rownames(x), apply(x, 1, paste, collapse = ","), sep = ",")
clean <- c(header, rows)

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
  quick <- function(lines) read_plain(unpack(write_file(lines)), lines[1], ",")
  how <- list(joined = FALSE)
  careful <- function(lines) read_as_text(unpack(write_file(lines)), lines, ",", how)
  for (header in c("gene,p,q,r,s", ",p,q,r,s", "p,q,r,s", '\ufeff"","p,1", q ,"""r""",s')) {
    lines <- c(header, body)
    expect_identical(quick(lines), careful(lines))
  }
  for (last in c("e,1,2,3", "e,1,2,3,4,5", "e,1,2,3,1.000", ",1,2,3,4", "a note", "e,1,2,3,x")) {
    expect_null(quick(c("gene,p,q,r,s", body, last)))
  }
  expect_null(quick(c("a,long,padded,title,", "gene,p,q,r,s", body)))
  expect_null(quick(c("gene,p,q,r,", body)))
  expect_refusal(read(c("gene,p,q,r,s", body, "e,1")), "file", '"e".*cut short')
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

test_that("a short row is refused, and an empty last cell is missing", {
  for (mark in c(",", "\t", ";", " ")) {
    expect_refusal(read(gsub(",", mark, replace(clean, 4, "007,3,7"))), "file", 'starts with "007"')
  }
  expect_refusal(read(c("document,word,n", "a,b,2", "a,c", "d,b,1")), "file", "too few")
  for (row in c("007,3,7,", '007,3,7,""', "007,3,7, ,")) {
    expect_read(read(replace(clean, 4, row)), replace(x, 13, NA), "became NA")
  }
})

test_that("a bag of words is read by its sizes", {
  lines <- readLines(input("bag-of-words.txt"))
  saved <- c(paste0(lines[1:3], ",,"), gsub(" ", ",", lines[-(1:3)]))
  for (spelling in list(lines, saved, gsub(" ", "\t", lines), c("Our words", "", lines))) {
    expect_read(read(spelling), unname(usual_input()), "3 documents")
  }
  expect_identical(dim(suppressMessages(read(replace(lines, 1:2, 4:5)))), 5:4)
  expect_refusal(read(lines[-10]), "file", "should have 7 entries")
  expect_refusal(read(replace(lines, 10, "3 4 9")), "file", "index 4")
})

test_that("Fortran's exponents, peaks and a file that was unpacked under its name are read", {
  expect_read(read_counts(input("fortran-d.mtx")), unname(usual_input()))
  expect_refusal(read(market("array real general", "1 2", "5.0D+00", "five")), "file", "entry 2")
  peaks <- `rownames<-`(usual_input(), c("chr1:10-20", "chr1:30-40", "chr2:10-20"))
  for (path in c("mex-atac", "mex-atac/matrix.mtx")) expect_read(read_counts(input(path)), peaks)
  expect_read(read_counts(input("plain-named.csv.gz")), usual_input())
})

test_that("what could be read in two ways is refused, or settled by an argument", {
  expect_refusal(read(sub("1200", '"1,200"', clean)), "file", "thousands")
  expect_refusal(read(sub("1200", "1.200", gsub(",", ";", clean))), "file", "thousands")
  expect_identical(c(as.matrix(read(c("gene;a", "x;1,200", "y;0,5")))), c(1.2, 0.5))
  expect_refusal(read(c("gene\ta", "x\t1.200", "y\t0,5")), "file", "thousands")
  expect_refusal(read_counts(input("one-thousands-point.tsv")), "file", '"1.203" in row 1 .*"the"')
  expect_identical(c(as.matrix(read(c("gene,a", "x,1.203", "y,0.5")))), c(1.203, 0.5))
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
  expect_identical(entries("1\t1 3", "% more", "", "2 2\t\t4.0e0"), sparse(diag(3:4)))
  expect_refusal(entries("1 1 3"), "file", "cut short")
  expect_refusal(entries("1 1 3", "2 2"), "file", "entry 2")
  expect_refusal(entries("1 1 3", "0 2 1"), "file", "index 0 in entry 2")
  expect_refusal(read(market("coordinate complex general", "1 1 1", "1 1 2 3")), "file", "real or")
  expect_refusal(read(market("coordinate quaternion general", "1 1 0")), "file", "must start like")
  expect_refusal(read(market("coordinate real general", "3000000000 1 0")), "file", "valid size")
})

test_that("Matrix Market may have any field, symmetry and comments", {
  one <- function(kind, ...) as.matrix(read(market(kind, ...)))
  for (field in c("double", "unsigned-integer", "REAL")) {
    expect_identical(one(paste("coordinate", field, "general"), "1 2 1", "1 2 7"), cbind(0, 7))
  }
  expect_identical(one("coordinate complex hermitian", "2 2 1", "2 1 7 0"), 7 - diag(7, 2))
  expect_identical(one("array integer skew-symmetric", "2 2", "7"), rbind(c(0, -7), c(7, 0)))
  expect_identical(one("array real general", "2 2", "1 2", "3 4"), matrix(c(1, 2, 3, 4), 2))
  comments <- c(rep("% caf\xe9, 1 2 3", 3000), "", " %")
  path <- withr::local_tempfile()
  writeLines(market("coordinate pattern general", comments, "1 2 1", "1 2"), path, useBytes = TRUE)
  expect_identical(read_counts(path), sparse(cbind(0, 1)))
  expect_refusal(one("coordinate real symmetric", "2 2 2", "1 2 1", "2 1 1"), "file", "both tri")
})

test_that("a header that claims an absurd size is refused", {
  for (size in c("2000000000 2000000000 1", "2 2000000000 1", "3 3 2000000000")) {
    expect_refusal(read(market("coordinate real general", size, "1 1 1")), "file", "damaged|small")
  }
  expect_refusal(read(market("array real general", "100000 100000", "1")), "file", "too small")
})

test_that("a compressed file is read whole or not at all", {
  withr::local_seed(1)
  counts <- matrix(rpois(900, 30), 300, dimnames = list(paste0("g", 1:300), c("a", "b", "c")))
  path <- withr::local_tempfile()
  before <- list.files(tempdir())
  for (packer in c(gzfile, bzfile, xzfile)) {
    utils::write.csv(counts, packer(path))
    expect_identical(read_counts(path), sparse(counts))
    bytes <- readBin(path, "raw", 1e6)
    size <- length(bytes)
    cut <- lapply(c(size - c(1, 4, 8), sample(20:size - 1, 5)), function(end) bytes[1:end])
    flipped <- lapply(sample(40:(size - 40), 5), function(at) replace(bytes, at, !bytes[at]))
    for (damaged in c(cut, flipped)) {
      writeBin(damaged, path)
      expect_refusal(read_counts(path), "file", "cut short or corrupt")
    }
  }
  expect_identical(setdiff(list.files(tempdir()), before), basename(path))
  # bgzip writes many streams, one after another.
  parts <- Map(write_file, list(clean[1:2], clean[-(1:2)]), tempfile(c("a", "b"), fileext = ".gz"))
  file.append(parts[[1]], parts[[2]])
  expect_identical(read_counts(parts[[1]]), sparse(x))
  expect_refusal(read_counts(input("cut-short.csv.gz")), "file", "cut short")
})

test_that("10x Genomics files may have a prefix, and features no symbol", {
  expect_read(read_counts(input("empty-symbol")), usual_input(), "no symbol")
  paths <- list.files(input("geo"), "matrix", full.names = TRUE)
  expect_read(read_counts(paths[2]), usual_input())
  expect_refusal(read_counts(input("geo")), "file", "liver_matrix.mtx.gz.*lung_matrix.mtx.gz")
  expect_identical(colnames(read_counts(paths))[3:4], c("GSM0000001_liver_c", "GSM0000002_lung_a"))
  for (name in c("unsigned.mtx", "tabs-and-spaces.mtx")) {
    expect_read(read_counts(input(name)), unname(usual_input()))
  }
})

test_that("10x Genomics folders are read, plain or gzipped", {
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
    expect_read(read_counts(folder), x[1:3, ], '"Antibody".*only "Gene".*feature_type')
    expect_identical(read_counts(folder, feature_type = c("Gene", "Antibody")), sparse(x))
    expect_identical(read_counts(folder, feature_type = "Antibody"), sparse(x[4:5, ]))
    expect_refusal(read_counts(folder, feature_type = "Peaks"), "argument", "Gene.*Antibody")
    put("barcodes.tsv", c("barcode", colnames(x)))
    expect_refusal(read_counts(folder), "file", "4 lines, but the matrix has 3 columns")
  }
})

test_that("a file that holds no counts is refused", {
  expect_refusal(read_counts("echo nothing"), "file", "does not exist")
  expect_refusal(read_counts(1), "argument", "path")
  expect_refusal(read(character()), "file", "is empty")
  expect_refusal(read(c("{", ' "rows": [1, 2],', ' "data": [3, 4]', "}")), "file", "JSON")
  expect_refusal(read(clean, layer = "X"), "argument", "does not apply")
  expect_refusal(read("gene,a,b"), "file", "no table")
  path <- withr::local_tempfile()
  writeBin(c(charToRaw("gene,a\ncaf"), as.raw(0xe9), charToRaw(",1\n")), path)
  expect_refusal(read_counts(path), "file", "UTF-8")
})
