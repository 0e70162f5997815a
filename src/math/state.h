// The arrays that a sweep works on, in host or device memory. A line is the `stride` numbers of one
// feature or sample: `rank` values, then zeros.
#pragma once

#include "math/portable.h"

namespace bnmf {

enum class Axis { kFeatures, kSamples };

struct Side {
  int lines;
  float* margins;        // two copies: see Schedule::current
  float* weights;        // what the next sweep reads
  double* shifts;        // the log of the factor by which each line of weights was divided
  const double* totals;  // each line's tokens
};

struct State {
  int rank;
  int stride;
  Side features;
  Side samples;
  const double* alpha;
  const double* beta;  // a line
  double alpha_sum;
  double tokens;
  double* component;           // a line: Weights::component()
  float* component_float;      // the same
  float* sample_floor;         // a line: beta times `component`
  const float* feature_floor;  // alpha, at index `feature & floor_mask`
  int floor_mask;              // zero if all are equal, which saves a scattered read
};

// Each worker adds into `stride` component totals, followed by these.
enum Tally { kObjectiveTally, kMovedTally, kTallies = 8 };

template <Axis A>
BNMF_INLINE const Side& side_of(const State& state) {
  return A == Axis::kFeatures ? state.features : state.samples;
}

BNMF_INLINE std::size_t line_offset(int stride, std::size_t line) { return line * stride; }

BNMF_INLINE float* margin_line(const Side& side, int stride, int copy, int line) {
  return side.margins + line_offset(stride, static_cast<std::size_t>(copy) * side.lines + line);
}

}  // namespace bnmf
