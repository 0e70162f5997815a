# The package is installed into build/library, and leaves the user's own R library alone.
LIBRARY := $(CURDIR)/build/library
RSCRIPT := R_LIBS="$(LIBRARY):$$R_LIBS" Rscript
JOBS := $(shell getconf _NPROCESSORS_ONLN)

# CUDA takes minutes to compile. It is built for the GPUs that are present, and without any only if
# BNMF_CUDA, BNMF_CUDA_ARCHS or BNMF_TEST_CUDA asks for it.
GPUS := $(shell nvidia-smi -L 2>/dev/null | grep -c '^GPU')
ifneq ($(GPUS),0)
demo build: export BNMF_CUDA_ARCHS ?= native
else ifeq ($(BNMF_CUDA_ARCHS)$(BNMF_TEST_CUDA),)
demo build: export BNMF_CUDA ?= no
endif

.PHONY: demo test build lint lint-r lint-cpp format docs bench check portability arm64 clang nvcc12 asan fuzz tsan cuda-sanitize clean

demo:
	@tools/demo-install "$(LIBRARY)"
	@$(RSCRIPT) -e 'library(bnmf); summary(bnmf(austen$$counts, seed = 1))'

# FILTER='twins|rank' runs the matching files only, and JOBS=1 one file at a time.
FILES := $(if $(FILTER),'$(FILTER)')
test: build
	tools/setup test
	TESTTHAT_CPUS=$(JOBS) $(RSCRIPT) tools/test.R $(FILES)

build:
	tools/setup run
	mkdir -p "$(LIBRARY)"
	MAKEFLAGS=-j$(JOBS) R CMD INSTALL --library="$(LIBRARY)" .

lint: lint-r lint-cpp

lint-r: build
	tools/setup lint
	MC_CORES=$(JOBS) $(RSCRIPT) tools/lint.R

lint-cpp:
	tools/setup lint
	tools/lint-includes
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

# The manual needs LaTeX, so CHECK_FLAGS= adds it. R would copy all of build/ before it ignores it,
# and fail on the links there, so it is given the sources alone.
CHECK_FLAGS := --no-manual
check:
	tools/setup vignettes
	rm -rf build/check
	tools/copy-sources build/check
	cd build/check && export MAKEFLAGS=-j$(JOBS) && R CMD build bnmf && \
	  _R_CHECK_FORCE_SUGGESTS_=false R CMD check --as-cran $(CHECK_FLAGS) bnmf_*.tar.gz

portability:
	tools/setup portability
	tools/portability

arm64:
	tools/setup arm64
	JOBS=$(JOBS) tools/arm64 $(FILES)

# These two need micromamba.
clang:
	JOBS=$(JOBS) tools/clang $(FILES)

nvcc12:
	tools/setup run
	JOBS=$(JOBS) tools/nvcc12

asan:
	tools/setup test
	tools/sanitize address $(FILES)

# Damaged tables, shards and checkpoints, under AddressSanitizer. SEED=2 gives other ones.
TRIALS := 2000
SEED := 1
fuzz:
	tools/setup test
	BNMF_FUZZ_TRIALS=$(TRIALS) BNMF_FUZZ_SEED=$(SEED) tools/sanitize address fuzz

tsan:
	tools/setup test
	tools/sanitize thread $(FILES)

cuda-sanitize:
	tools/setup test
	tools/sanitize cuda $(FILES)

clean:
	./cleanup
	rm -rf build
