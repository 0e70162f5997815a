// The sweep kernels, compiled once for each instruction set.
#pragma once

#include "cpu/cells.h"
#include "cpu/flush_denormals.h"
#include "cpu/kernels.h"
#include "math/lines.h"

#define BNMF_QUOTE(word) #word
#define BNMF_NAME(word) BNMF_QUOTE(word)

namespace bnmf::cpu::BNMF_ISA {
namespace {

// A sample's margin is summed in float over this many non-zeros, and in double beyond.
constexpr int kRun = 256;

// Shares one sample's counts. Writes its new margin to `out`, and returns its score.
template <class Sharing, int Chunks>
__attribute__((flatten, noinline)) double share_sample(const State& state, const Counts& counts,
                                                       int sample, float* scatter, float* out) {
  Cells<Chunks> cells(state, sample, scatter);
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

template <class Sharing>
auto sharing_kernel(int stride) {
  switch (stride / kWidth) {
    case 1:
      return &share_sample<Sharing, 1>;
    case 2:
      return &share_sample<Sharing, 2>;
    case 3:
      return &share_sample<Sharing, 3>;
    case 4:
      return &share_sample<Sharing, 4>;
    default:
      return &share_sample<Sharing, 0>;
  }
}

void weigh_features(Rule rule, const State& state, const Schedule& schedule, Range features,
                    double* sums) {
  [[maybe_unused]] const FlushDenormals flush;
  with_rule(rule, [&](auto type) {
    using Weights = typename decltype(type)::Weights;
    for (int i = features.begin; i < features.end; ++i) {
      weigh_line<Lanes, Weights, Axis::kFeatures>(state, schedule, i, sums);
    }
  });
}

void sweep_samples(Rule rule, const State& state, const Schedule& schedule, const Counts& counts,
                   Range samples, float* scatter, double* sums) {
  [[maybe_unused]] const FlushDenormals flush;
  with_rule(rule, [&](auto type) {
    using R = decltype(type);
    const auto share = sharing_kernel<typename R::Sharing>(state.stride);
    for (int j = samples.begin; j < samples.end; ++j) {
      weigh_line<Lanes, typename R::Weights, Axis::kSamples>(state, schedule, j, sums);
      float* next = margin_line(state.samples, state.stride, 1 - schedule.current, j);
      sums[state.stride + kObjectiveTally] += share(state, counts, j, scatter, next);
      tally_line<Lanes, R::kObjective, Axis::kSamples>(state, schedule, j, sums);
    }
  });
}

void gather_features(Rule rule, const State& state, const Schedule& schedule, Range features,
                     float* const* scatters, int workers, double* sums) {
  [[maybe_unused]] const FlushDenormals flush;
  float* next = margin_line(state.features, state.stride, 1 - schedule.current, 0);
  const std::size_t end = line_offset(state.stride, features.end);
  for (std::size_t at = line_offset(state.stride, features.begin); at < end; at += kWidth) {
    Floats total = 0.0F;
    for (int worker = 0; worker < workers; ++worker) {
      total = total + Floats::load(scatters[worker] + at);
      Floats(0.0F).store(scatters[worker] + at);
    }
    total.store(next + at);
  }
  with_rule(rule, [&](auto type) {
    for (int i = features.begin; i < features.end; ++i) {
      tally_line<Lanes, decltype(type)::kObjective, Axis::kFeatures>(state, schedule, i, sums);
    }
  });
}

}  // namespace

// NOLINTNEXTLINE(misc-definitions-in-headers): one file for each namespace includes this
const Kernels& kernels() {
  static constexpr Kernels kKernels{BNMF_NAME(BNMF_ISA), kWidth, weigh_features, sweep_samples,
                                    gather_features};
  return kKernels;
}

}  // namespace bnmf::cpu::BNMF_ISA
