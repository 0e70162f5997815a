x <- usual_input()
rows <- paste(rownames(x), apply(x, 1, paste, collapse = ","), sep = ",")
read <- function(lines, ...) read_counts(write_file(lines), ...)
named <- function(x, rows = rownames(x), columns = colnames(x)) `dimnames<-`(x, list(rows, columns))

test_that("what tools put beside their counts is left out, and named", {
  said <- c(
    htseq.tsv = "__no_feature.*__ambiguous", "sum-column.csv" = "sum_all",
    featurecounts.txt = "Chr.*Length", "biom-export.tsv" = "taxonomy", mothur.shared = "in rows",
    "row-numbers.csv" = 'column "1"', "pandas-index.csv" = 'column "1"'
  )
  for (name in names(said)) expect_read(read_counts(input(name)), x, said[[name]])
  both <- named(x, c("C>A_ACA", "C>A_ACC", "C>G_ACA"))
  expect_read(read_counts(input("two-label-columns.csv")), both, "Trinucleotide")
  indels <- named(x, c("DEL_C_1_0", "DEL_C_1_5+", "INS_repeats_5+_5+"))
  expect_read(read_counts(input("indel-labels.csv")), indels, "Repeat_MH_size")
  expect_read(read_counts(input("quant.sf")), cbind(inputs = x[, 1]), "TPM")
  star <- input("star-ReadsPerGene.out.tab")
  strands <- named(matrix(c(5, 8, 3, 0, 1, 0, 5, 7, 3), 3), rownames(x), star_header[-1])
  expect_read(read_counts(star), strands, "three strandings of one sample")
  for (last in list(4, "reverse")) {
    expect_read(read_counts(star, columns = last), cbind(star = strands[, 3]), "N_unmapped")
  }
})

test_that("other tools and other spellings give their counts", {
  exons <- paste(1000 * 1:40, collapse = ";")
  insert <- function(header, cells) c(header, sub(",", paste0(",", cells, ","), rows))
  tables <- list(
    insert("Geneid,Chr,Start,End,Strand,Length,a,b,c", paste(1, exons, exons, "+", 9, sep = ",")),
    insert(",Chr,Start,End,Strand,Length,a,b,c", "1,10,20,+,11"),
    insert("gene,symbol,biotype,a,b,c", "ALB,coding"),
    c("#1.2", "3,3", insert("Name,Description,a,b,c", "na")),
    c("gene,chromosome,a,b,c", paste0(rownames(x), c(",1", ",X", ",2"), substring(rows, 3))),
    c(",Unnamed: 0,gene,a,b,c", paste(c(4, 9, 12), 0:2, rows, sep = ",")),
    c(",,gene,a,b,c", paste(1:3, 0:2, rows, sep = ",")),
    insert(",,a,b,c", "ALB"),
    c("id,gene,a,b,c", paste(1:3, rows, sep = ",")),
    c("Sequence,total,a,b,c", paste0(rownames(x), ",", rowSums(x), substring(rows, 3))),
    c("gene,a,b,c", rows, "__no_feature,1,1,1", "Total,9,12,13"),
    c("gene,a,b,c", "Gesamt,8,11,12", rows),
    c("gene,a,b,c", rows, paste0(summary_rows$HTSeq, ",9,9,9"))
  )
  for (lines in tables) {
    for (mark in c(",", "\t")) expect_read(read(gsub(",", mark, lines)), x, "Left out")
  }
  peaks <- c("#'chr','start','end',a,b,c", paste0("1,", 1:3, ",9", substring(rows, 3)))
  expect_read(read(peaks), named(x, paste0("1_", 1:3, "_9")), "Named the rows")
  single <- c(
    "target_id,length,eff_length,est_counts,tpm" = "9,8.5,%g,0.5",
    "gene_id,transcript_id(s),length,effective_length,expected_count,TPM,FPKM" = "t,9,8,%g,1,1",
    "name,taxonomy_id,taxonomy_lvl,kraken_assigned_reads,added_reads,new_est_reads" = "7,S,1,1,%g",
    "gene,symbol,count" = "ALB,%g"
  )
  for (header in names(single)) {
    lines <- c(header, paste0(rownames(x), ",", sprintf(single[[header]], x[, 1])))
    expect_identical(suppressMessages(read(lines))[, 1], x[, 1])
  }
  described <- c("g1,ALB,5", "g2,TP53,0", "g3,LYZ,3")
  expect_identical(suppressMessages(read(c(described, "__no_feature,,9")))[, 1], x[, 1])
  expect_refusal(read(described), "file", "col_names")
  several <- c("label,Group,numOtus,g1", "0.03,a,1,5", "0.05,a,1,5")
  expect_refusal(read(several), "file", "several labels")
})

test_that("one suspicious heading settles nothing, and `columns` does", {
  for (name in c("length-column.tsv", "entrez-column.csv")) {
    path <- input(name)
    expect_refusal(read_counts(path), "file", "(Length|entrez_id).*dwarf.*columns =")
    for (columns in list(colnames(x), 3:5, -2)) {
      expect_identical(expect_silent(read_counts(path, columns = columns)), sparse(x))
    }
  }
  expect_identical(read_counts(path, columns = c("c", "a")), sparse(x[, c(3, 1)]))
  expect_refusal(read_counts(path, columns = "d"), "argument", '"d".*"entrez_id"')
  expect_refusal(read_counts(path, columns = c(-1, 2)), "argument", "headings or positions")
  last <- c("a,b,c,gene", sub("(..),(.*)", "\\2,\\1", rows))
  expect_identical(read(last, columns = 1:3), sparse(x))
  expect_warning(read(c("gene,a,b,total", rows)), "total")
})

test_that("counts that only look like something else stay", {
  expect_silent(read(c("word,a,b", "ambiguous,1,2", "total,3,5", "length,4,6")))
  expect_identical(dim(expect_silent(read(c("gene,a,b,c", "g1,1,2,3", "g2,2,2,4")))), 2:3)
  expect_identical(dim(read(c("gene,a,b", "1-Mar,1,2", "1-Mar,3,4", "ALB,1,7"))), 3:2)
  expect_refusal(read(c("gene,a,b", "g1,n.d.,1", "g2,n.d.,2", "g3,4,3")), "file", "n.d.")
  expect_identical(dim(read(c("doc,type,subtype,love", "d1,1,2,1", "d2,4,2,7"))), 2:3)
  withr::local_seed(1)
  path <- withr::local_tempfile()
  for (trial in 1:40) {
    size <- sample(1:9, 2, TRUE)
    counts <- matrix(rpois(prod(size), sample(c(0.3, 2, 50), 1)), size[1])
    dimnames(counts) <- lapply(size, function(n) paste0("n", seq_len(n)))
    utils::write.csv(counts, path)
    expect_identical(expect_silent(read_counts(path)), sparse(counts))
  }
})

test_that("a long table with numbers for its samples is not taken for a wide one", {
  lines <- readLines(input("long-numbered-plots.csv"))
  expect_identical(read(lines), sparse(named(x, columns = 1:3)))
  expect_read(read(c(lines, "Total,15,31")), named(x, columns = 1:3), "the sum")
  odd <- c("art,feld,anzahl", lines[-1])
  cells <- utils::read.csv(text = odd)
  cells <- cells[order(cells$feld), c(2, 1, 3)]
  others <- list(
    odd, paste0(odd, c(",jahr", rep(",2020", 7))), paste0(c("", 1:7), ",", odd),
    utils::capture.output(utils::write.csv(cells, row.names = FALSE)),
    sub("^g", "", odd), sub(",([0-9]),", ",p\\1,", odd)
  )
  for (lines in others) expect_refusal(suppressMessages(read(lines)), "file", "long.*as_counts")
  expect_identical(dim(read(odd, columns = 2:3)), c(7L, 2L))
})

test_that("files of one sample each are joined by feature", {
  folder <- withr::local_tempdir()
  put <- function(pattern, header, format, footer = NULL) {
    vapply(colnames(x), USE.NAMES = FALSE, function(sample) {
      path <- file.path(folder, sprintf(pattern, sample))
      dir.create(dirname(path), FALSE, TRUE)
      order <- if (sample == "b") 3:1 else 1:3
      write_file(c(header, sprintf(format, rownames(x), x[, sample])[order], footer), path)
    }, "")
  }
  sets <- list(
    put("%s.counts.txt.gz", NULL, "%s\t%g", "__no_feature\t9"),
    put("%s.tsv", NULL, "%s\t%g"),
    put("%s.csv", "gene,count", "%s,%g"),
    put("%s/salmon/quant.sf", "Name\tLength\tEffectiveLength\tTPM\tNumReads", "%s\t9\t8\t1\t%g"),
    put("%s_ReadsPerGene.out.tab", paste0(summary_rows$STAR, "\t9\t9\t9"), "%s\t%g\t0\t1")
  )
  for (paths in sets) {
    expect_read(read_counts(paths), x)
    expect_read(as_counts(count_shards(paths)), x)
  }
  expect_length(capture_messages(read_counts(paths)), 2)
  expect_identical(sum(suppressMessages(read_counts(paths, columns = "reverse"))), 9)
  paths <- stats::setNames(sets[[2]], c("p", "q", "r"))
  expect_identical(read_counts(paths), sparse(named(x, columns = names(paths))))
  write_file(c("g3\t9", "g4\t6"), paths[3])
  expect_refusal(read_counts(paths), "file", 'a.tsv.*lists its zeros but lacks "g4"')
  write_file(c("g3\t9", "g2\t6"), paths[3])
  expect_warning(joined <- suppressMessages(read_counts(paths)), "lacks some")
  expect_identical(joined[, "r"], c(g1 = 0, g2 = 6, g3 = 9))
  write_file("ALB\t9", paths[3])
  expect_refusal(read_counts(paths), "file", "c.tsv.*shares no name")
})
