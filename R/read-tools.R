# The names that tools use. Headings are as plain_heading() leaves them.

# `run` matches headings that stand side by side. They hold no counts, except for those in `counts`,
# which are then the only ones. `names` are the places in the run that name the rows, if it starts
# the table.
tool_headers <- list(
  salmon = list(run = "length,effectivelength,tpm,numreads", counts = "numreads"),
  kallisto = list(run = "length,efflength,estcounts,tpm", counts = "estcounts"),
  RSEM = list(run = "length,effectivelength,expectedcount,tpm,fpkm", counts = "expectedcount"),
  Bracken = list(run = "krakenassignedreads,addedreads,newestreads", counts = "newestreads"),
  STAR = list(
    run = "unstranded,(forward,reverse|strandedfirst,strandedsecond)",
    counts = c("unstranded", "forward", "reverse", "strandedfirst", "strandedsecond")
  ),
  mothur = list(run = "label,group,num(otu|asv)s", names = 2, samples_in_rows = TRUE),
  GCT = list(run = "^name,description", names = 1),
  SigProfiler = list(
    run = "mutationtype,trinucleotide|type,subtype,indelsize,repeatmhsize|^type,subtype",
    names = TRUE
  ),
  # featureCounts, HOMER, deepTools and BED
  coordinates = list(
    run = paste0(
      "(chr|chrom|chromosome|seqnames?),(chrom)?start,(chrom)?(end|stop)",
      "(,strand|,length|,width|,copies)*"
    ),
    names = 1:3
  )
)

star_header <- c("gene", "unstranded", "forward", "reverse")

summary_rows <- list(
  STAR = c("N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous"),
  HTSeq = c("no_feature", "ambiguous", "too_low_aQual", "not_aligned", "alignment_not_unique")
)

# Headings that are more often about a feature than the name of a sample.
annotation_pattern <- paste0(
  "^((gene|transcript|tx|exon|effective|eff)?(length|len)|width|start|end|stop|pos|position|strand",
  "|chr|chrom|chromosome(name)?|(start|end)position|gc(content)?|entrez(gene)?|gene|id|hgnc",
  "|(ncbi)?tax(on|onomy)?|index|rank|year|mean|basemean|average|median|sd|pvalue|padj|fdr|tpm|fpkm",
  "|rpkm|cpm|(grand|row)?(totals?|sums?)(all|counts?|reads)?)$"
)

row_number_headings <- c("", "x", "x1", "v1", "1", "unnamed0", "index", "row", "no")

heads_annotation <- function(headings) grepl(annotation_pattern, plain_heading(headings))

# The entry of `tool_headers` that fits, with its `tool`, and the `columns` of its run.
find_tool <- function(header) {
  line <- paste(plain_heading(utils::head(header, 30)), collapse = ",")
  commas <- function(text) nchar(gsub("[^,]", "", text))
  for (tool in names(tool_headers)) {
    at <- regexpr(sprintf("\\b(%s)\\b", tool_headers[[tool]]$run), line, perl = TRUE)
    if (at < 0) next
    columns <- commas(substr(line, 1, at)) + seq_len(commas(regmatches(line, at)) + 1)
    return(c(tool_headers[[tool]], list(tool = tool, columns = columns)))
  }
  NULL
}

tool_row <- function(rows) {
  Position(function(row) !is.null(find_tool(row)), utils::head(rows, 5), nomatch = NULL)
}

# Before version 0.5.4 HTSeq wrote no underscores, and "ambiguous" alone is only a word.
is_summary <- function(names) {
  old <- if (all(summary_rows$HTSeq %in% names)) summary_rows$HTSeq
  names %in% c(summary_rows$STAR, paste0("__", summary_rows$HTSeq), old)
}

is_star <- function(cells) length(cells) == 4 && all(summary_rows$STAR %in% cells[[1]])

drop_summaries <- function(counts, path, columns = TRUE) {
  counts <- drop_total(counts, 1)
  summaries <- is_summary(rownames(counts))
  if (any(summaries)) {
    inform("Left out the summary row{?s} {.val {rownames(counts)[summaries]}}.")
    counts <- drop_total(counts[!summaries, , drop = FALSE], 1)
  }
  if (!columns) return(counts)
  counts <- drop_total(counts, 2)
  check_annotations(counts, path)
  counts
}

# Annotations stand at either end. In the midst of a vocabulary, "length" is a word.
check_annotations <- function(counts, path) {
  at <- seq_along(colnames(counts))
  at <- at[at <= 20 | at > ncol(counts) - 20]
  doubtful <- at[heads_annotation(colnames(counts)[at])]
  if (length(doubtful) == 0) return(invisible())
  remedy <- "Say which hold counts with {.code columns =}."
  # Geometric means, which the few most common features do not set.
  size <- expm1(Matrix::colMeans(log1p(abs(counts)), na.rm = TRUE))
  large <- names(which(size[doubtful] > 3 * max(size[-doubtful], 1, na.rm = TRUE)))
  if (length(large) > 0 && length(doubtful) < ncol(counts)) {
    abort_file(path, "has numbers under {.val {large}} that dwarf those of the samples.", remedy)
  }
  warn(
    "columns", "Read {.val {colnames(counts)[doubtful]}} as counts, though such a heading often",
    "stands over something else.", remedy
  )
}

says_total <- function(names) {
  grepl("total|(^|[^a-z]|row|col)(sums?|all)($|[^a-z])", tolower(names))
}

# Less the line that is the sum of the others. Unless its name says so, that must be beyond chance.
drop_total <- function(counts, side) {
  margins <- list(Matrix::rowSums(counts, na.rm = TRUE), Matrix::colSums(counts, na.rm = TRUE))
  sums <- margins[[side]]
  across <- margins[[3 - side]]
  names <- dimnames(counts)[[side]]
  beyond_chance <- sum(sums > 0) > 3 && sum(log1p(abs(across) / 2)) > log(1000)
  half <- abs(2 * sums - sum(sums)) <= 1e-8 * sums
  likely <- which(sums > 0 & (half & beyond_chance | seq_along(sums) %in% which(says_total(names))))
  for (at in utils::tail(likely[order(sums[likely], likely)], 1)) {
    line <- if (side == 1) counts[at, ] else counts[, at]
    if (all(abs(2 * line - across) <= 1e-8 * abs(across), na.rm = TRUE)) {
      inform(
        "Left out the {c('row', 'column')[side]} {describe(names[at] %||% at)}, which is the sum",
        "of the others."
      )
      return(if (side == 1) counts[-at, , drop = FALSE] else counts[, -at, drop = FALSE])
    }
  }
  counts
}
