#pragma once

namespace bnmf {

// Only declared, so that a kernel file can include their headers after choosing its target.
enum class Pass;
struct Counts;
struct Range;
struct Schedule;
struct State;

namespace cpu {

// Where one thread adds what it finds for the features.
struct Sink {
  float* scatter = nullptr;   // their shares; null if they are not wanted
  double* tallied = nullptr;  // their tables by batch; likewise
  bool shared = false;        // whether other threads add to `tallied` too
};

// What one thread has added up for some features.
struct Scattered {
  float* lines;      // of all features
  const int* begin;  // those of the range that it has
  const int* end;
};

// One instruction set's build of sweep/cpu/kernels_body.h.
struct Kernels {
  int width;  // floats in a vector; a stride is a multiple of it

  void (*over_lines)(Pass, const State&, const Schedule&, Range, double* sums);

  // Shares the counts of some samples, which are those of a tile of features. The samples are
  // weighed with the first tile, and finished with the last.
  void (*sweep_samples)(const State&, const Schedule&, const Counts&, Range samples, Range tile,
                        Sink, double* sums);

  // Moves the other threads' shares into the features' new margins, and finishes those.
  void (*gather_features)(const State&, const Schedule&, Range, const Scattered*, int others,
                          double* sums);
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

}  // namespace cpu
}  // namespace bnmf
