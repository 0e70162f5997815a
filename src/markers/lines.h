// The samples' tokens of each component, theta, and the copy of them on which one feature works.
#pragma once

#include <vector>

#include "base/cpu/line_sums.h"
#include "base/memory.h"
#include "base/range.h"

namespace bnmf {

// Of a cell, so that no weight overflows in single precision.
constexpr double kLeastMean = 1e-17;

// A line for each sample.
struct Theta {
  Theta(int components, int count);

  float* line(int sample) { return &values[line_offset(stride, sample)]; }
  const float* line(int sample) const { return &values[line_offset(stride, sample)]; }

  int rank;
  int stride;
  int samples;
  Aligned<float> values;
};

// The lines of some samples, side by side so that they stay in the cache. The sums are those of
// base/cpu/line_sums.h, over a tile of them.
class Lines {
 public:
  explicit Lines(const Theta& theta);

  // Without `precise`, the sums are in single precision within a tile.
  void gather(const std::vector<int>& samples, bool precise);

  void multiply(Range tile, const double* w, double* out) const;
  void add(Range tile, const double* weight, double* sum) const;
  void scatter(Range tile, const double* weight, const int* to, double* sums) const;
  void add_squares(Range tile, const double* weight, double* square) const;

  // Takes weight[t] (a[t] b[t]' + b[t] a[t]') from a square, for any number of other lines.
  void subtract_products(const double* a, const double* b, int count, const double* weight,
                         double* square) const;

 private:
  template <class Use>
  void with_tile(Range tile, Use use) const;

  const Theta& theta_;
  cpu::LineKernels<float> quick_;
  cpu::LineKernels<double> exact_;
  bool precise_ = false;
  Aligned<float> floats_;
  Aligned<double> doubles_;
};

}  // namespace bnmf
