// Walks one sample's non-zeros in bundles, for any rule of sweep/sharing/cells.h without S.
#pragma once

#include "sweep/cpu/cells.h"
#include "sweep/schedule.h"

namespace bnmf::cpu::BNMF_ISA {

// A sample's margin is summed in float over this many non-zeros, and in double beyond.
constexpr int kSummedInFloat = 256;

// Shares one sample's counts. Writes its new margin to `out`, and returns its score.
template <class Sharing, int Chunks>
__attribute__((flatten, noinline)) double share_sample(const State& state, const Schedule& schedule,
                                                       const Counts& counts, int sample, Sink sink,
                                                       float* out) {
  Cells<Sharing, Chunks> cells(state, settings_of(schedule), sample, sink);
  alignas(Doubles) double margin[Chunks > 0 ? Chunks * kWidth : kMaxRank];
  std::memset(margin, 0, cells.stride() * sizeof(double));
  double score = 0;

  for (int at = counts.start[sample], end = counts.start[sample + 1]; at < end;) {
    for (const int stop = at + (end - at < kSummedInFloat ? end - at : kSummedInFloat);
         at < stop;) {
      const int size = stop - at < kBundle ? stop - at : kBundle;
      const int* features = counts.feature + at;
      const double* values = counts.value + at;
      // Spare lanes read on into the next sample, except at the end of the matrix.
      int last_features[2 * kBundle];
      double last_values[2 * kBundle];
      if (counts.non_zeros - at < 2 * kBundle) {
        for (int t = 0; t < 2 * kBundle; ++t) {
          last_features[t] = features[t < size ? t : 0];
          last_values[t] = values[t < size ? t : 0];
        }
        features = last_features;
        values = last_values;
      }
#pragma GCC unroll 8
      for (int t = 0; t < kBundle; t += 8) __builtin_prefetch(values + 4 * kBundle + t);
#pragma GCC unroll 8
      for (int t = 0; t < kBundle; t += 16) __builtin_prefetch(features + 6 * kBundle + t);
      cells.take(features, values, size);
      Sharing::share(cells);
      at += size;
    }
    cells.flush(margin, score);
  }
  for (int k = 0; k < cells.stride(); k += Doubles::kWidth)
    Doubles::load(margin + k).store(out + k);
  return score;
}

}  // namespace bnmf::cpu::BNMF_ISA
