// The kernels around the sharing: sweep/lines.h with a warp, or a part of one, to each line. Every
// warp has fixed lines and its own sums, which are added in a fixed order.
#pragma once

#include "sweep/cuda/members.cuh"
#include "sweep/passes.h"

namespace bnmf::cuda {

template <int Step>
struct LanesOf {
  using Real = double;
  using Narrow = LanesOf;
  using Word = std::uint32_t;
  static constexpr int kStep = Step;

  static __device__ int first() { return lane_number() % Step; }
  static __device__ unsigned mask() {
    return kAllLanes >> (kWarp - Step) << (lane_number() - first());
  }
  static __device__ bool below(int k, int rank) { return k < rank; }
  static __device__ Word numbers(int k) { return k; }
  static __device__ bool any(bool condition) { return condition; }
  template <class F>
  static __device__ double each(double value, F f) {
    return f(value, 0);
  }
  template <class T>
  static __device__ double load(const T* from) {
    return *from;
  }
  template <class T>
  static __device__ void store(T* to, double value) {
    *to = static_cast<T>(value);
  }
  static __device__ void accumulate(double* to, double value) { *to += value; }
  static __device__ double sum(double value) {
    for (int d = 1; d < Step; d *= 2) value += __shfl_xor_sync(mask(), value, d);
    return value;
  }
  static __device__ double max(double value) {
    for (int d = 1; d < Step; d *= 2) value = larger(value, __shfl_xor_sync(mask(), value, d));
    return value;
  }
};

using Lanes = LanesOf<kWarp>;

// Much of a sample's work is done by one lane, or waits for memory. So where there are samples
// enough, a warp takes four at a time.
using QuarterLanes = LanesOf<kWarp / 4>;

inline bool has_many_samples(const Members& all) { return all.first.samples.lines > 2 * all.warps; }

// Calls use(line, sums) for each of the warp's lines. With less than a warp to a line, it may add
// only to the tallies among those sums.
template <class L, class Use>
__device__ void for_lines(const Members& all, int lines, Use use) {
  constexpr int kParts = kWarp / L::kStep;
  const auto visit = [&](double* sums) {
    for (auto line = static_cast<std::int64_t>(thread_number() / L::kStep); line < lines;
         line += kParts * all.warps) {
      use(static_cast<int>(line), sums);
    }
  };
  double* sums = all.warp_sums(warp_number());
  if constexpr (kParts == 1) {
    visit(sums);
  } else {
    static_assert(L::kStep == kTallies);
    __shared__ double room[kMaxRank + kBlock];
    double* tally = room + kMaxRank + threadIdx.x;  // each lane clears and collects one
    *tally = 0;
    __syncwarp();
    visit(tally - L::first() - all.first.stride);
    __syncwarp();
    if (lane_number() >= kTallies) return;
    for (int part = 0; part < kParts; ++part)
      sums[all.first.stride + lane_number()] += tally[part * kTallies];
  }
}

static __global__ void update_lines(Members all, Update change) {
  const State state = all.state();
  const int quads = state.stride / 4;
  const std::size_t line = thread_number() / quads;
  if (line >= static_cast<std::size_t>(lines_of(change, state))) return;
  update_quad(change, state, all.schedule(), static_cast<int>(line),
              4 * static_cast<int>(thread_number() % quads));
}

template <class P, class L = Lanes>
__global__ void apply_pass(Members all) {
  if (!P::kAfterTheEnd && all.schedule().done) return;
  const State state = all.state();
  for_lines<L>(all, P::lines(state), [&](int line, double* sums) {
    P::template apply<L>(state, all.schedule(), line, sums);
  });
}

// `total` plus entry k of some strips' margins. The reads of a batch overlap.
__device__ inline double add_strips(const Members& all, Range strips, int k, double total) {
  const int stride = all.first.stride;
  const float* margin = all.strip_margins + line_offset(stride, all.strip_index(strips.begin)) + k;
  int left = strips.end - strips.begin;
  const auto add_batch = [&](auto size) {
    float values[size];
#pragma unroll
    for (int at = 0; at < size; ++at) values[at] = at < left ? __ldg(margin + at * stride) : 0;
#pragma unroll
    for (const float value : values) total += value;
    margin += size * stride;
    left -= size;
  };
#pragma unroll 1
  while (left > 8) add_batch(std::integral_constant<int, 32>{});
#pragma unroll 1
  while (left > 0) add_batch(std::integral_constant<int, 4>{});
  return total;
}

// Adds up each line's strips into its new margin, and finishes it. The features' sums wait in
// `drawn` until the last block. The bound on registers lets a large GPU hold all the warps at once.
template <class R, Axis A, class L = Lanes>
__global__ void __launch_bounds__(kBlock, 4) gather_lines(Members all, bool last_block) {
  if (all.schedule().done) return;
  constexpr bool kFromStrips = !kDrawn<typename R::Weights>;
  const bool carried = !kFromStrips || (A == Axis::kFeatures && all.drawn != nullptr);
  const State state = all.state();
  const StripsView view = all.view(A);
  const float* scores = all.strip_scores + all.strip_index(0);
  const int next_copy = 1 - all.schedule().current;
  double score = 0;
  for_lines<L>(all, view.lines, [&](int line, double* sums) {
    const int begin = view.first_strip[line];
    const int end = kFromStrips ? view.first_strip[line + 1] : begin;
    float* next = margin_line(side_of<A>(state), state.stride, next_copy, line);
    for (int k = L::first(); k < state.stride; k += L::kStep) {
      const double total =
          add_strips(all, {begin, end}, k, carried ? all.drawn_line(A, line)[k] : 0);
      if (last_block) next[k] = static_cast<float>(total);
      if (carried && !last_block) all.drawn_line(A, line)[k] = total;
    }
    // Clearing a number while it is still being read is several times slower.
    for (int k = L::first(); carried && last_block && k < state.stride; k += L::kStep)
      all.drawn_line(A, line)[k] = 0;
    if (A == Axis::kSamples && R::kObjective != Objective::kNone) {
      for (int strip = begin + L::first(); strip < end; strip += L::kStep) score += scores[strip];
    }
    if constexpr (A == Axis::kSamples) {
      finish_sample<L, R>(state, all.schedule(), line, sums);
    } else if (last_block) {
      finish_feature<L, typename R::Weights>(state, all.schedule(), line, sums);
    }
  });
  score = Lanes::sum(score);
  if (lane_number() == 0) all.warp_sums(warp_number())[state.stride + kObjectiveTally] += score;
}

// One block adds up and clears one column of the warps' sums. Thread 0 gets the result.
__device__ inline double take_sum(const Members& all, int column) {
  __shared__ double by_warp[kWarpsPerBlock];
  double total = 0;
  const int first = static_cast<int>(threadIdx.x);
  // Clearing in the same loop would make each read wait for the last.
#pragma unroll 16
  for (int warp = first; warp < all.warps; warp += kBlock) total += all.warp_sums(warp)[column];
  for (int warp = first; warp < all.warps; warp += kBlock) all.warp_sums(warp)[column] = 0;
  total = Lanes::sum(total);
  if (lane_number() == 0) by_warp[threadIdx.x / kWarp] = total;
  __syncthreads();
  return Lanes::sum(lane_number() < kWarpsPerBlock ? by_warp[lane_number()] : 0);
}

template <class Weights>
__global__ void weigh_totals(Members all) {
  if (all.schedule().done) return;
  const int k = static_cast<int>(blockIdx.x);
  const double total = take_sum(all, k);
  if (threadIdx.x == 0) weigh_component<Weights>(all.state(), k, total);
}

static __global__ void collect_totals(Members all) {
  if (all.schedule().done) return;
  const double total = take_sum(all, static_cast<int>(blockIdx.x));
  if (threadIdx.x == 0) collected(all.state(), static_cast<int>(blockIdx.x)) = total;
}

static __global__ void conclude_sweep(Members all, Objective kind) {
  if (threadIdx.x > 0 || all.schedule().done) return;
  conclude(all.state(), kind, all.schedule());
}

}  // namespace bnmf::cuda
