# Makes data/austen.rda. Run it from the repository root; it needs janeaustenr and tidytext.
books <- janeaustenr::austen_books()

heading <- grepl("^chapter [0-9ivxlc]+\\s*$", books$text, ignore.case = TRUE)
number <- ave(as.integer(heading), books$book, FUN = cumsum)
body <- number > 0 & !heading & !grepl("^volume [ivx]+\\s*$", books$text, ignore.case = TRUE)
chapter <- paste(books$book, number)[body]

text <- tolower(books$text[body])
words <- regmatches(text, gregexpr("[a-z]+('[a-z]+)?", text))
chapter <- factor(rep(chapter, lengths(words)), unique(chapter))
words <- sub("'s$", "", unlist(words))
words <- factor(words, sort(setdiff(words, tidytext::stop_words$word), method = "radix"))

kept <- !is.na(words)
counts <- Matrix::sparseMatrix(
  i = as.integer(words[kept]), j = as.integer(chapter[kept]), x = 1,
  dimnames = list(levels(words), levels(chapter))
)
counts <- counts[Matrix::rowSums(counts > 0) >= 5, ]
stopifnot(ncol(counts) == 269)

austen <- list(counts = counts, label = factor(books$book[heading]))
save(austen, file = "data/austen.rda", compress = "xz")
