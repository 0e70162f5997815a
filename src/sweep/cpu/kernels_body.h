// The sweep kernels, compiled once for each instruction set.
#pragma once

#include "base/cpu/flush_denormals.h"
#include "sweep/cpu/draw_lines.h"
#include "sweep/cpu/draw_shares.h"
#include "sweep/cpu/kernels.h"
#include "sweep/cpu/share_sample.h"
#include "sweep/cpu/stored_cells.h"
#include "sweep/passes.h"

namespace bnmf::cpu::BNMF_ISA {
namespace {

template <class Sharing, int Chunks>
constexpr auto kernel_of() {
  if constexpr (std::is_same_v<Sharing, Multinomial>) {
    return &draw_sample_shares;
  } else if constexpr (Sharing::kShares != Shares::kNone) {
    return &share_stored<Sharing>;
  } else {
    // A fixed length gains little under a rule that is heavy in arithmetic.
    constexpr bool kFixed = Sharing::kLight || Chunks == 1;
    return &share_sample<Sharing, Chunks* static_cast<int>(kFixed)>;
  }
}

template <class Sharing>
auto sharing_kernel(int stride) {
  switch (stride / kWidth) {
    case 1:
      return kernel_of<Sharing, 1>();
    case 2:
      return kernel_of<Sharing, 2>();
    case 3:
      return kernel_of<Sharing, 3>();
    case 4:
      return kernel_of<Sharing, 4>();
    default:
      return kernel_of<Sharing, 0>();
  }
}

template <class P>
__attribute__((flatten, noinline)) void apply_pass(const State& shared, const Schedule& given,
                                                   Range lines, double* sums) {
  if constexpr (std::is_same_v<P, Weigh<Draws, Axis::kFeatures>>) {
    draw_lines<Axis::kFeatures>(shared, given, lines, sums);
  } else {
    // No store can change copies, so their fields stay in registers.
    const State state = shared;
    const Schedule schedule = given;
    for (int line = lines.begin; line < lines.end; ++line)
      P::template apply<Lanes>(state, schedule, line, sums);
  }
}

inline void over_lines(Pass pass, const State& state, const Schedule& schedule, Range lines,
                       double* sums) {
  [[maybe_unused]] const FlushDenormals flush;
  with_pass(pass, schedule.phase.rule,
            [&](auto type) { apply_pass<decltype(type)>(state, schedule, lines, sums); });
}

// The features' lines drive a sample's own out of the cache between sweeps.
BNMF_INLINE void prefetch_sample(const State& state, int j) {
  const Side& side = state.samples;
  for (int k = 0; k < state.stride; k += 16) {
    __builtin_prefetch(margin_line(side, state.stride, 0, j) + k);
    __builtin_prefetch(margin_line(side, state.stride, 1, j) + k);
    __builtin_prefetch(side.weights + line_offset(state.stride, j) + k);
  }
  __builtin_prefetch(side.totals + j);
  __builtin_prefetch(side.shifts + j);
}

inline void sweep_samples(const State& state, const Schedule& schedule, const Counts& counts,
                          Range samples, Range tile, Sink sink, double* sums) {
  [[maybe_unused]] const FlushDenormals flush;
  float more[kMaxRank];
  with_rule(schedule.phase.rule, [&](auto type) {
    using R = decltype(type);
    const auto share = sharing_kernel<typename R::Sharing>(state.stride);
    constexpr bool kDraws = kDrawn<typename R::Weights>;
    if (kDraws) draw_lines<Axis::kSamples>(state, schedule, samples, sums);
    for (int j = samples.begin; j < samples.end; ++j) {
      if (j + 2 < samples.end) prefetch_sample(state, j + 2);
      float* next = margin_line(state.samples, state.stride, 1 - schedule.current, j);
      double& objective = sums[state.stride + kObjectiveTally];
      if (tile.begin == 0) {
        if constexpr (!kDraws)
          weigh_line<Lanes, typename R::Weights, Axis::kSamples>(state, schedule, j, sums);
        objective += share(state, schedule, counts, j, sink, next);
      } else {
        objective += share(state, schedule, counts, j, sink, more);
        for (int k = 0; k < state.stride; k += kWidth)
          add_to<Lanes::Narrow>(next + k, Floats::load(more + k));
      }
      if (tile.end == counts.features) finish_sample<Lanes, R>(state, schedule, j, sums);
    }
  });
}

// Other cores hold most of these lines, so they are asked for well ahead.
inline void take_lines(Scattered from, int stride, float* to) {
  constexpr std::ptrdiff_t kAhead = 12;
  for (const int* feature = from.begin; feature != from.end; ++feature) {
    const float* later =
        from.lines + line_offset(stride, feature[std::min(kAhead, from.end - feature - 1)]);
    const std::size_t at = line_offset(stride, *feature);
    for (int k = 0; k < stride; k += kWidth) {
      __builtin_prefetch(later + k, 1);
      (Floats::load(to + at + k) + Floats::load(from.lines + at + k)).store(to + at + k);
      Floats(0.0F).store(from.lines + at + k);
    }
  }
}

inline void gather_features(const State& state, const Schedule& schedule, Range features,
                            const Scattered* scatters, int others, double* sums) {
  [[maybe_unused]] const FlushDenormals flush;
  float* next = margin_line(state.features, state.stride, 1 - schedule.current, 0);
  for (int other = 0; other < others; ++other) take_lines(scatters[other], state.stride, next);
  with_rule(schedule.phase.rule, [&](auto type) {
    for (int i = features.begin; i < features.end; ++i)
      finish_feature<Lanes, typename decltype(type)::Weights>(state, schedule, i, sums);
  });
}

}  // namespace

// NOLINTNEXTLINE(misc-definitions-in-headers): one file for each namespace includes this
const Kernels& kernels() {
  static constexpr Kernels kKernels{kWidth, over_lines, sweep_samples, gather_features};
  return kKernels;
}

}  // namespace bnmf::cpu::BNMF_ISA
