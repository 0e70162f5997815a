// Walks one sample's non-zeros in batches, for any rule of math/sharing.h.
#pragma once

#include "cpu/cells.h"
#include "math/schedule.h"

namespace bnmf::cpu::BNMF_ISA {

// A sample's margin is summed in float over this many non-zeros, and in double beyond.
constexpr int kRun = 256;

// Shares one sample's counts. Writes its new margin to `out`, and returns its score.
template <class Sharing, int Chunks>
__attribute__((flatten, noinline)) double share_sample(const State& state, const Schedule& schedule,
                                                       const Counts& counts, int sample,
                                                       float* scatter, float* out) {
  Cells<Sharing, Chunks> cells(state, settings_of(schedule), sample, scatter);
  alignas(Doubles) double margin[Chunks > 0 ? Chunks * kWidth : kMaxRank];
  std::memset(margin, 0, cells.stride() * sizeof(double));
  double score = 0;

  for (int at = counts.start[sample], end = counts.start[sample + 1]; at < end;) {
    for (const int stop = at + (end - at < kRun ? end - at : kRun); at < stop;) {
      const int size = stop - at < kBatch ? stop - at : kBatch;
      const int* features = counts.feature + at;
      const double* values = counts.value + at;
      // Spare lanes read on into the next sample, except at the end of the matrix.
      int last_features[2 * kBatch];
      double last_values[2 * kBatch];
      if (counts.non_zeros - at < 2 * kBatch) {
        for (int t = 0; t < 2 * kBatch; ++t) {
          last_features[t] = features[t < size ? t : 0];
          last_values[t] = values[t < size ? t : 0];
        }
        features = last_features;
        values = last_values;
      }
#pragma GCC unroll 8
      for (int t = 0; t < kBatch; t += 8) __builtin_prefetch(values + 4 * kBatch + t);
#pragma GCC unroll 8
      for (int t = 0; t < kBatch; t += 16) __builtin_prefetch(features + 6 * kBatch + t);
      cells.take(at, features, values, size);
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
