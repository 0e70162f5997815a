// The kernels around the sharing: math/lines.h with a warp to each line. Every warp has fixed lines
// and its own sums, which are added in a fixed order.
#pragma once

#include "cuda/batch.cuh"
#include "math/lines.h"

namespace bnmf::cuda {

struct Lanes {
  using Real = double;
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
  static __device__ double sum(double value) {
    for (int d = 1; d < kWarp; d *= 2) value += __shfl_xor_sync(kAllLanes, value, d);
    return value;
  }
  static __device__ double max(double value) {
    for (int d = 1; d < kWarp; d *= 2) value = larger(value, __shfl_xor_sync(kAllLanes, value, d));
    return value;
  }
};

static __global__ void update_lines(Batch batch, Update change) {
  const State state = batch.state();
  const int quads = state.stride / 4;
  const std::size_t line = thread_number() / quads;
  if (line >= static_cast<std::size_t>(lines_of(change, state))) return;
  update_quad(change, state, batch.schedule(), static_cast<int>(line),
              4 * static_cast<int>(thread_number() % quads));
}

template <class Weights, Axis A>
__global__ void weigh_lines(Batch batch) {
  if (batch.schedule().done) return;
  const State state = batch.state();
  for (std::int64_t line = warp_number(); line < side_of<A>(state).lines; line += batch.workers) {
    weigh_line<Lanes, Weights, A>(state, batch.schedule(), static_cast<int>(line),
                                  batch.worker_sums(warp_number()));
  }
}

static __global__ void normalise_features(Batch batch) {
  if (batch.schedule().done) return;
  const State state = batch.state();
  for (std::int64_t line = warp_number(); line < state.features.lines; line += batch.workers) {
    normalise_feature<Lanes>(state, static_cast<int>(line));
  }
}

// Adds up each line's runs into its new margin, and finishes it unless other processes have yet to
// add theirs. The features' sums wait in `drawn` until the last block. The bound on registers
// lets a large GPU hold all the workers at once.
template <class R, Axis A>
__global__ void __launch_bounds__(kBlock, 4)
    gather_lines(Batch batch, bool last_block, bool finish) {
  if (batch.schedule().done) return;
  constexpr bool kFromRuns = !kDrawn<typename R::Weights>;
  const bool carried = !kFromRuns || (A == Axis::kFeatures && batch.drawn != nullptr);
  const State state = batch.state();
  const RunsView view = batch.view(A);
  double* sums = batch.worker_sums(warp_number());
  const float* margins = batch.run_margins + line_offset(state.stride, batch.run_index(0));
  const float* scores = batch.run_scores + batch.run_index(0);
  double score = 0;
  for (std::int64_t at = warp_number(); at < view.lines; at += batch.workers) {
    const int line = static_cast<int>(at);
    const int begin = view.first_run[line];
    const int end = kFromRuns ? view.first_run[line + 1] : begin;
    float* next = margin_line(side_of<A>(state), state.stride, 1 - batch.schedule().current, line);
    for (int k = lane_number(); k < state.stride; k += kWarp) {
      double total = carried ? batch.drawn_line(A, line)[k] : 0;
#pragma unroll 8
      for (int run = begin; run < end; ++run) total += margins[line_offset(state.stride, run) + k];
      if (carried) batch.drawn_line(A, line)[k] = last_block ? 0 : total;
      if (last_block) next[k] = static_cast<float>(total);
    }
    if (A == Axis::kSamples && R::kObjective != Objective::kNone) {
      for (int run = begin + lane_number(); run < end; run += kWarp) score += scores[run];
    }
    if (last_block && finish) finish_line<Lanes, R, A>(state, batch.schedule(), line, sums);
  }
  score = Lanes::sum(score);
  if (lane_number() == 0) sums[state.stride + kObjectiveTally] += score;
}

template <class R>
__global__ void finish_features(Batch batch) {
  const State state = batch.state();
  for (std::int64_t line = warp_number(); line < state.features.lines; line += batch.workers) {
    finish_line<Lanes, R, Axis::kFeatures>(state, batch.schedule(), static_cast<int>(line),
                                           batch.worker_sums(warp_number()));
  }
}

// One block adds up and clears one column of the workers' sums. Thread 0 gets the result.
__device__ inline double collect(const Batch& batch, int column) {
  __shared__ double by_warp[kWarpsPerBlock];
  double total = 0;
  const int first = static_cast<int>(threadIdx.x);
  // Clearing in the same loop would make each read wait for the last.
#pragma unroll 16
  for (int worker = first; worker < batch.workers; worker += kBlock)
    total += batch.worker_sums(worker)[column];
  for (int worker = first; worker < batch.workers; worker += kBlock)
    batch.worker_sums(worker)[column] = 0;
  total = Lanes::sum(total);
  if (lane_number() == 0) by_warp[threadIdx.x / kWarp] = total;
  __syncthreads();
  return Lanes::sum(lane_number() < kWarpsPerBlock ? by_warp[lane_number()] : 0);
}

template <class Weights>
__global__ void weigh_components(Batch batch) {
  if (batch.schedule().done) return;
  const int k = static_cast<int>(blockIdx.x);
  const double total = collect(batch, k);
  if (threadIdx.x == 0) weigh_component<Weights>(batch.state(), k, total);
}

static __global__ void collect_totals(Batch batch) {
  if (batch.schedule().done) return;
  const double total = collect(batch, static_cast<int>(blockIdx.x));
  if (threadIdx.x == 0) batch.member_totals()[blockIdx.x] = total;
}

template <Objective O>
__global__ void conclude_sweep(Batch batch) {
  if (threadIdx.x > 0 || batch.schedule().done) return;
  conclude<O>(batch.state(), batch.member_totals(), batch.schedule());
}

}  // namespace bnmf::cuda
