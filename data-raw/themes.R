# Draws docs/themes.png by running the README's own examples.
readme <- readLines("README.md")
first <- match("library(bnmf)", readme)
ends <- first + which(readme[-seq_len(first)] == "```")
second <- first + match("```r", readme[-seq_len(first)]) + 1
picture <- eval(parse(text = readme[c(first:(ends[1] - 1), second:(ends[2] - 1))]))
ggplot2::ggsave("docs/themes.png", picture, width = 7, height = 3.4, dpi = 110, bg = "white")
