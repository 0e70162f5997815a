w <- withr::with_seed(1, dirichlet_columns(96, 3, 0.5))
dimnames(w) <- list(channels, c("SBS1", "{two}", "third one"))
shuffled <- withr::with_seed(1, sample(96))
aligned <- function(catalogue, features = channels) {
  align_catalogue(as_catalogue(catalogue, "catalogue"), features, length(features), "catalogue")$w
}
type <- spell_as("%2$s>%3$s")
context <- spell_as("%1$s%2$s%4$s")

test_that("the spellings of a substitution meet", {
  formats <- c(
    "%1$s[%2$s>%3$s]%4$s", "%1$s%2$s%4$s%3$s", "%2$s>%3$s %1$s%2$s%4$s", "%2$s>%3$s:%1$s%2$s%4$s",
    "%1$s%2$s%4$s_%2$s>%3$s", "%1$s%2$s%4$s>%1$s%3$s%4$s", "%2$s%3$s %1$s.%4$s",
    "%1$s.%2$s.%3$s.%4$s", "%1$s[%2$s->%3$s]%4$s", "%1$s%2$s%4$s>%3$s"
  )
  for (format in formats) {
    expect_identical(spell_substitution(spell_as(format)), channels)
    expect_identical(match_channels(tolower(spell_as(format))[shuffled], channels), shuffled)
  }
  expect_identical(spell_substitution(c("AACGTA", "AA[C>A]GT", "C>A AACGT")), rep("AA[C>A]GT", 3))
  expect_identical(
    spell_substitution(c("T[C>A]A-untranscribed", "U C>A TCA", "T:T[C>A]A", "T[C>A]A-transcribed")),
    paste0(c("U", "U", "T", "T"), ":T[C>A]A")
  )
  expect_true(all(is.na(spell_substitution(c("CD3E", "the", "C>A ATA", "", NA)))))
})

test_that("the spellings of doublets and indels meet", {
  expect_identical(match_channels(c("ACCA", "ACGT", "TTGG"), c("TT_GG", "AC>GT", "AC>CA")), 3:1)
  indels <- rbind(
    c("1:Del:C:0", "DEL:C:1:0", "DEL_C_1_0", "C_deletion_1"),
    c("1:Del:T:5", "DEL:T:1:5+", "DEL_T_1_5+", "T_deletion_6+"),
    c("1:Ins:T:5", "INS:T:1:5+", "INS_T_1_5+", "T_insertion_5+"),
    c("2:Del:R:1", "DEL:repeats:2:1", "DEL_repeats_2_1", "2bp_deletion_2"),
    c("5:Ins:R:0", "INS:repeats:5+:0", "INS_repeats_5+_0", "5+bp_insertion_0"),
    c("2:Del:M:1", "DEL:MH:2:1", "DEL_MH_2_1", "2bp_deletion_with_microhomology_1")
  )
  for (spelling in 2:4) expect_identical(match_channels(indels[, spelling], indels[6:1, 1]), 6:1)
})

test_that("a catalogue may be a data frame or a file, with any columns of labels", {
  values <- as.data.frame(w * 7)
  tables <- list(
    values, cbind(Type = channels, values), cbind(Type = type, Subtype = context, values),
    cbind(values, context = factor(context), change = type),
    cbind(id = 1:96, note = "x", type, context, values, empty = NA),
    cbind(type, context, full = channels, values)
  )
  path <- withr::local_tempfile()
  for (n in seq_along(tables)) {
    table <- tables[[n]][shuffled, ]
    if (n > 1) rownames(table) <- NULL
    expect_equal(aligned(table), w)
    utils::write.table(table, path, sep = "\t", quote = FALSE, na = "", row.names = n == 1)
    expect_equal(aligned(path), w)
    utils::write.csv(table, path, na = "")
    expect_equal(aligned(path), w)
    utils::write.csv2(table, path, na = "")
    expect_equal(aligned(path), w)
  }
  writeLines(c("Signatures;;", readLines(path), ";;"), path)
  expect_message(expect_equal(aligned(path), w), "Left out 1 line")
  expect_equal(aligned(replace(w, 5, -1e-18))[5], 0)
})

test_that("a faulty catalogue is refused, and loses no component in silence", {
  table <- data.frame(channels, a = w[, 1], b = replace(w[, 2], 4, "0.o1"))
  expect_refusal(aligned(table), "counts", '"0.o1" in row 4 of its column "b"')
  expect_refusal(aligned(t(w)), "argument", "transpose")
  expect_refusal(aligned(tempfile()), "file", "not a file")
  path <- withr::local_tempfile()
  utils::write.table(w, path, col.names = FALSE)
  expect_refusal(aligned(path), "file", "must name the components")
  writeLines(c("type,a,b", "A[C>A]A,0.5,0.5", "A[C>A]C,0.5"), path)
  expect_refusal(aligned(path), "counts", "NA in row 2")
})

test_that("match_components() finds entries and their mixtures", {
  entries <- withr::with_seed(2, dirichlet_columns(96, 12, 0.3))
  dimnames(entries) <- list(channels, paste0("E", 1:12))
  weights <- cbind(1:12 == 4, c(0.7, 0.3, rep(0, 10)), c(rep(0, 9), 0.2, 0.5, 0.3))
  known <- cbind(entries %*% weights, w[, 1])
  fit <- bnmf(round(1000 * known), known = known, seed = 1)
  rownames(entries) <- spell_as("%1$s%2$s%4$s%3$s")
  found <- match_components(fit, cbind(entries, copy = entries[, 4])[shuffled, ])
  expect_identical(found$match[1:3], c("E4", "E1", "E11"))
  expect_identical(
    found$mixture[1:3], c("100% E4", "70% E1 + 30% E2", "50% E11 + 30% E12 + 20% E10")
  )
  expect_equal(found$mixture_cosine[1:3], rep(1, 3))
  cosines <- crossprod(entries, known) / sqrt(outer(colSums(entries^2), colSums(known^2)))
  expect_equal(found$cosine, unname(apply(cosines, 2, max)))
  expect_true(found$mixture_cosine[4] >= found$cosine[4] && found$mixture_cosine[4] < 0.8)
})

test_that("a matrix is matched with a catalogue as a fit is", {
  found <- match_components(cbind(mixed = drop(w %*% c(0.7, 0, 0.3)))[shuffled, , drop = FALSE], w)
  expect_identical(found$mixture, "70% SBS1 + 30% third one")
  expect_identical(as.character(found$component), "mixed")
})

test_that("counts with strands are told how to meet a catalogue without", {
  suffixes <- rep(c("-transcribed", "-untranscribed"), each = 96)
  for (names in list(paste0(rep(c("T:", "U:"), each = 96), channels), paste0(channels, suffixes))) {
    x <- matrix(1:192, dimnames = list(names, NULL))
    message <- conditionMessage(expect_error(attribute_counts(x, w), "Add them up"))
    added <- eval(str2lang(sub(".*`(rowsum.*)`.*", "\\1", message)))
    expect_equal(unname(added[channels, ]), 1:96 + 97:192)
  }
})
