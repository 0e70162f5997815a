# Programs spell the channels of a mutational spectrum in many ways. Each speller takes names to one
# spelling of its kind of channel, and gives NA for a name that is not of that kind.

# Rewrites each name by the first of the patterns that it fits. In those, `#` is a base and a space
# is any run of marks.
respell <- function(names, patterns) {
  names <- trimws(gsub("[^A-Z0-9]+", " ", toupper(names)))
  spelt <- rep(NA_character_, length(names))
  for (n in seq_along(patterns)) {
    pattern <- paste0("^", gsub("#", "[ACGT]", names(patterns)[n], fixed = TRUE), "$")
    open <- is.na(spelt) & grepl(pattern, names, perl = TRUE)
    spelt[open] <- sub(pattern, patterns[[n]], names[open], perl = TRUE)
  }
  spelt
}

# As A[C>A]G, or T:A[C>A]G on the transcribed strand.
spell_substitution <- function(names) {
  spelt <- spell_unstranded(names)
  names <- sub("^(.*)[^A-Z](U|T)(NT)?RANSCRIBED$", "\\2:\\1", toupper(names))
  tag <- "^([TUBN])[:_ ]"
  stranded <- spell_unstranded(sub(tag, "", names))
  open <- is.na(spelt) & !is.na(stranded) & grepl(tag, names)
  replace(spelt, open, paste0(substr(names, 1, 1), ":", stranded)[open])
}

# `~` is the context on one side.
spell_unstranded <- function(names) {
  patterns <- c(
    "(~) (#) (#) (~)" = "\\1[\\2>\\3]\\4", # A[C>A]G
    "(#) ?(#) (~)\\1(~)" = "\\3[\\1>\\2]\\4", # C>A ACG
    "(~)(#)(~) \\2 ?(#)" = "\\1[\\2>\\4]\\3", # ACG C>A
    "(~)(#)(~) ?(#)" = "\\1[\\2>\\4]\\3", # ACGA
    "(~)(#)(~) \\1(#)\\3" = "\\1[\\2>\\4]\\3", # ACG>AAG, before and after
    "(#)(#) (~) (~)" = "\\3[\\1>\\2]\\4" # CA A.G
  )
  widened <- lapply(c("#", "##", "###"), function(flank) {
    stats::setNames(patterns, gsub("~", flank, names(patterns), fixed = TRUE))
  })
  respell(names, unlist(widened))
}

# As AC>CA.
spell_doublet <- function(names) respell(names, c("(##) ?(##)" = "\\1>\\2"))

# As 1:DEL:C:0, 2:INS:R:3 or 5:DEL:M:5: the length, the kind, and the repeats or the homology.
spell_indel <- function(names) {
  spelt <- respell(names, c(
    "(\\d) (DEL|INS) ([CTRM]) (\\d)" = "\\1:\\2:\\3:\\4",
    "(DEL|INS) ([CTRM])(?:EPEATS|H)? (\\d) (\\d)" = "\\3:\\1:\\2:\\4",
    "(\\d) ?BP DELETION WITH MICROHOMOLOGY (\\d)" = "\\1:DEL:M:\\2",
    "([CT]) (DEL|INS)(?:ETION|ERTION) (\\d)" = "1:\\2:\\1:\\3",
    "(\\d) ?BP (DEL|INS)(?:ETION|ERTION) (\\d)" = "\\1:\\2:R:\\3"
  ))
  # The last two spellings count the deleted unit among the repeats.
  counted <- which(grepl("deletion[^a-z]*$", names, ignore.case = TRUE) & !is.na(spelt))
  substr(spelt[counted], 9, 9) <- as.character(as.integer(substr(spelt[counted], 9, 9)) - 1L)
  spelt
}

# Like match(), under the spelling that pairs the most names one to one.
match_channels <- function(names, table) {
  best <- match(names, table)
  for (spell in list(spell_substitution, spell_doublet, spell_indel)) {
    if (sum(!is.na(best)) == min(length(names), length(table))) break
    # Long lists of genes or words are turned away by their first names.
    if (all(is.na(spell(utils::head(names, 20))))) next
    ours <- spell(names)
    theirs <- spell(table)
    if (anyDuplicated(ours, NA) || anyDuplicated(theirs, NA)) next
    found <- match(ours, theirs, incomparables = NA)
    found[is.na(found)] <- match(names[is.na(found)], table)
    if (sum(!is.na(found)) > sum(!is.na(best))) best <- found
  }
  best
}

# As ACG, from a substitution that has been spelt.
substitution_context <- function(spelt) sub("^(.:)?(.*)\\[(.)>.\\]", "\\2\\3", spelt)

# Stops if `features` would match a `table` but for their strands.
refuse_strands <- function(features, table, arg) {
  spelt <- spell_substitution(features)
  if (anyNA(match(sub("^.:", "", spelt), spell_substitution(table), incomparables = NA))) return()
  pattern <- if (all(grepl("^.:", features))) "^.:" else "^[TUBN][:_ ]|[^A-Z](un)?transcribed$"
  abort(
    "argument", "{.arg {arg}} has strands, as in {describe(features[1])}, and the catalogue has",
    "none. Add them up first:",
    sprintf("{.code rowsum(as.matrix(x), sub('%s', '', rownames(x)))}.", pattern)
  )
}
