#pragma once

#include <string>

namespace bnmf {

// Only declared, so that a kernel file can include their headers after choosing its target.
struct Counts;
struct Range;
struct Schedule;
struct State;

namespace cpu {

// One instruction set's build of cpu/kernels_body.h.
struct Kernels {
  const char* name;
  int width;  // floats in a vector; a stride is a multiple of it

  void (*weigh_features)(const State&, const Schedule&, Range, double* sums);
  void (*normalise_features)(const State&, Range);

  // Weighs, shares and tallies some samples. The features' shares are added to `scatter`, if given.
  void (*sweep_samples)(const State&, const Schedule&, const Counts&, Range, float* scatter,
                        double* sums);

  // Moves the sum of all workers' shares into the features' new margins.
  void (*gather_features)(const State&, const Schedule&, Range, float* const* scatters,
                          int workers);
  void (*finish_features)(const State&, const Schedule&, Range, double* sums);
};

namespace baseline {
const Kernels& kernels();
}
namespace avx2 {
const Kernels& kernels();
}
namespace avx512 {
const Kernels& kernels();
}

// The widest set that this CPU runs, or the one that the variable BNMF_ISA names.
const Kernels& widest_kernels();

// The same, except that narrower vectors are chosen where they hold this rank with less padding.
const Kernels& kernels_for(int rank);

// The sets that this CPU runs, widest first, separated by spaces.
std::string instruction_sets();

}  // namespace cpu
}  // namespace bnmf
