# The package is installed into build/library, and leaves the user's own R library alone.
LIBRARY := $(CURDIR)/build/library
RSCRIPT := R_LIBS="$(LIBRARY):$$R_LIBS" Rscript
JOBS := $(shell getconf _NPROCESSORS_ONLN)

.PHONY: demo test build lint format docs bench clean

demo: build
	$(RSCRIPT) -e 'library(bnmf); summary(bnmf(austen$$counts, rank = 6, restarts = 3, seed = 1))'

# FILTER=twins runs the matching files only.
test: build
	tools/setup test
	$(RSCRIPT) tools/test.R $(FILTER)

build:
	tools/setup run
	mkdir -p "$(LIBRARY)"
	MAKEFLAGS=-j$(JOBS) R CMD INSTALL --library="$(LIBRARY)" .

lint: build
	tools/setup lint
	$(RSCRIPT) tools/lint.R
	tools/lint-cpp

format:
	clang-format -i $$(git ls-files -co --exclude-standard '*.h' '*.cpp' '*.cu' '*.cuh')

# Needs roxygen2.
docs: build
	Rscript -e 'roxygen2::roxygenise(load_code = \(p) pkgload::load_all(p, compile = FALSE, helpers = FALSE)$$env)'

# BENCH=peers runs bench/peers.R.
BENCH := quality
bench: build
	$(RSCRIPT) bench/$(BENCH).R

clean:
	./cleanup
	rm -rf build
