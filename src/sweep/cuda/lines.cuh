// The kernels around the sharing: sweep/lines.h with a warp to each line. Every warp has fixed
// lines and its own sums, which are added in a fixed order.
#pragma once

#include "sweep/cuda/members.cuh"
#include "sweep/passes.h"

namespace bnmf::cuda {

struct Lanes {
  using Real = double;
  using Narrow = Lanes;
  using Word = std::uint32_t;
  static constexpr int kStep = kWarp;

  static __device__ int first() { return lane_number(); }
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
    for (int d = 1; d < kWarp; d *= 2) value += __shfl_xor_sync(kAllLanes, value, d);
    return value;
  }
  static __device__ double max(double value) {
    for (int d = 1; d < kWarp; d *= 2) value = larger(value, __shfl_xor_sync(kAllLanes, value, d));
    return value;
  }
};

static __global__ void update_lines(Members all, Update change) {
  const State state = all.state();
  const int quads = state.stride / 4;
  const std::size_t line = thread_number() / quads;
  if (line >= static_cast<std::size_t>(lines_of(change, state))) return;
  update_quad(change, state, all.schedule(), static_cast<int>(line),
              4 * static_cast<int>(thread_number() % quads));
}

template <class P>
__global__ void apply_pass(Members all) {
  if (!P::kAfterTheEnd && all.schedule().done) return;
  const State state = all.state();
  for (std::int64_t line = warp_number(); line < P::lines(state); line += all.warps) {
    P::template apply<Lanes>(state, all.schedule(), static_cast<int>(line),
                             all.warp_sums(warp_number()));
  }
}

// `total` plus entry k of some strips' margins.
__device__ inline double add_strips(const Members& all, Range strips, int k, double total) {
  const int stride = all.first.stride;
  const float* margins = all.strip_margins + line_offset(stride, all.strip_index(0));
#pragma unroll 8
  for (int strip = strips.begin; strip < strips.end; ++strip)
    total += margins[line_offset(stride, strip) + k];
  return total;
}

// Adds up each line's strips into its new margin, and finishes it. The features' sums wait in
// `drawn` until the last block. The bound on registers lets a large GPU hold all the warps at once.
template <class R, Axis A>
__global__ void __launch_bounds__(kBlock, 4) gather_lines(Members all, bool last_block) {
  if (all.schedule().done) return;
  constexpr bool kFromStrips = !kDrawn<typename R::Weights>;
  const bool carried = !kFromStrips || (A == Axis::kFeatures && all.drawn != nullptr);
  const State state = all.state();
  const StripsView view = all.view(A);
  double* sums = all.warp_sums(warp_number());
  const float* scores = all.strip_scores + all.strip_index(0);
  double score = 0;
  for (std::int64_t at = warp_number(); at < view.lines; at += all.warps) {
    const int line = static_cast<int>(at);
    const int begin = view.first_strip[line];
    const int end = kFromStrips ? view.first_strip[line + 1] : begin;
    float* next = margin_line(side_of<A>(state), state.stride, 1 - all.schedule().current, line);
    for (int k = lane_number(); k < state.stride; k += kWarp) {
      const double total =
          add_strips(all, {begin, end}, k, carried ? all.drawn_line(A, line)[k] : 0);
      if (carried) all.drawn_line(A, line)[k] = last_block ? 0 : total;
      if (last_block) next[k] = static_cast<float>(total);
    }
    if (A == Axis::kSamples && R::kObjective != Objective::kNone) {
      for (int strip = begin + lane_number(); strip < end; strip += kWarp) score += scores[strip];
    }
    if constexpr (A == Axis::kSamples) {
      finish_sample<Lanes, R>(state, all.schedule(), line, sums);
    } else if (last_block) {
      finish_feature<Lanes, typename R::Weights>(state, all.schedule(), line, sums);
    }
  }
  score = Lanes::sum(score);
  if (lane_number() == 0) sums[state.stride + kObjectiveTally] += score;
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
