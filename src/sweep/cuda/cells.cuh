// The `Cells` of sweep/sharing/cells.h on the GPU: one non-zero, held by `Group` neighbouring lanes
// with `Quads` float4 each. A warp walks a strip, kWarp / Group non-zeros at a time. `Full` says
// that a line fills the lanes exactly, which spares every load a test. With `ByBatch` the cells of
// a strip differ in their batch.
#pragma once

#include <type_traits>

#include "data/cuda/device_counts.cuh"
#include "sweep/sharing/cells.h"
#include "sweep/state.h"
#include "sweep/weights.h"

namespace bnmf::cuda {

// Hides how a pointer came about. The compiler then keeps it, where it would work it out again at
// every use.
template <class T>
__device__ T* opaque(T* pointer) {
  asm("" : "+l"(pointer));
  return pointer;
}

template <class Sharing, int Group, int Quads, bool Full, Axis A, bool ByBatch>
class Cells {
 public:
  static constexpr Shares S = Sharing::kShares;
  using Real = float;
  static constexpr int kPerWarp = kWarp / Group;
  static constexpr int kEntries = 4 * Quads;

  // What is read from memory for one non-zero.
  struct Fetched {
    float other[kEntries] = {};
    float stored[kEntries] = {};
    float* written = nullptr;
    float feature_floor = 0;
    float count = 0;
    float table_scale = 0;
    int batch = 0;
  };

  __device__ Cells(const State& state, const Settings& settings, int line, bool tallies)
      : settings_(settings),
        components_(state.component_float + position(0)),
        tallied_(tallies ? state.batches.tallied + line_offset(state.batches.count, line)
                         : nullptr),
        shares_(opaque(state.shares + position(0))),
        stride_(Full ? Group * kEntries : state.stride),
        floor_mask_(state.floor_mask),
        floors_(opaque(state.feature_floor)),
        others_(opaque((kByFeature ? state.samples : state.features).weights + position(0))) {
    load(on_line(side_of<A>(state).weights + position(0), line), own_);
    if constexpr (ByBatch) {
#pragma unroll
      for (int e = 0; e < kEntries; ++e) {
        const int k = position(e / 4) + e % 4;
        if (k < stride_)
          sample_floor_[e] = static_cast<float>(larger(state.beta[k], kSmallestPrior));
      }
    } else {
      // The shuffle keeps the choice of batch out of the 64-bit offset. ptxas 13.0 can read such a
      // choice before its zero has been written.
      const int batch = kByFeature || !Sharing::kReadsComponent
                            ? 0
                            : __shfl_sync(kAllLanes, batch_of(state, line), 0);
      load(on_line(components_, batch), component_);
      load(on_line(state.sample_floor + position(0), batch), sample_floor_);
    }
    cell_.feature_floor = __ldg(floors_ + (kByFeature ? line & floor_mask_ : 0));
  }

  // What all cells have in common, for fetch() to complete.
  __device__ Fetched blank() const { return cell_; }

  // `at` is the cell's position in the order by sample. Only a live cell is written.
  __device__ void fetch(Cell cell, int at, bool live, Fetched& to) const {
    if constexpr (S != Shares::kNone) {
      float* line = on_line(shares_, at);
      load<false>(line, to.stored);
      to.written = live ? line : nullptr;
    }
    to.count = cell.count;
    load(on_line(others_, cell.other), to.other);
    if (!kByFeature && floor_mask_ != 0) to.feature_floor = __ldg(floors_ + cell.other);
  }

  __device__ void take(const Fetched& cell) {
    cell_ = cell;
    if constexpr (ByBatch) load(on_line(components_, cell.batch), component_);
  }

  // Adds up the warp's groups, and writes the strip's margin and score.
  __device__ void finish(float* margin, float* score) {
#pragma unroll
    for (int distance = Group; distance < kWarp; distance *= 2) {
#pragma unroll
      for (float& value : margin_) value += __shfl_xor_sync(kAllLanes, value, distance);
      if (!kByFeature) score_ += __shfl_xor_sync(kAllLanes, score_, distance);
    }
    if (lane_number() >= Group) return;
    store(margin_, margin + position(0));
    if (!kByFeature && lane_number() == 0) *score = score_;
  }

  __device__ float count() const { return cell_.count; }
  __device__ void score(float value) { score_ += value; }

  __device__ float table_scale() const { return cell_.table_scale; }
  __device__ void tally(float tables) const {
    if (ByBatch && tallied_ != nullptr && tables > 0 && lane_number() % Group == 0)
      atomicAdd(tallied_ + cell_.batch, static_cast<double>(tables));
  }

  template <class F, class... Numbers>
  static __device__ float each(F f, Numbers... numbers) {
    return f(numbers...);
  }

  __device__ const Settings& settings() const { return settings_; }
  __device__ bool any(float value) const {
    return __any_sync(kAllLanes, value > 0 && cell_.count > 0) != 0;
  }

  template <class F, class... Numbers>
  __device__ float sum(F f, Numbers... numbers) {
    return combine([](float a, float b) { return a + b; }, f, numbers...);
  }

  template <class F, class... Numbers>
  __device__ float max(F f, Numbers... numbers) {
    return combine([](float a, float b) { return larger(a, b); }, f, numbers...);
  }

  template <class F, class... Numbers>
  __device__ void emit(F f, Numbers... numbers) {
    float shares[kEntries];
#pragma unroll
    for (int e = 0; e < kEntries; ++e) {
      shares[e] = f(entry(e), numbers...);
      margin_[e] += S == Shares::kNone || cell_.written != nullptr ? shares[e] : 0;
    }
    if (S == Shares::kWritten && !kByFeature && cell_.written != nullptr)
      store(shares, cell_.written);
  }

 private:
  static constexpr bool kByFeature = A == Axis::kFeatures;

  static __device__ int position(int quad) { return 4 * (quad * Group + lane_number() % Group); }

  template <class T>
  __device__ T* on_line(T* first, unsigned line) const {
    using Byte = std::conditional_t<std::is_const_v<T>, const char, char>;
    return reinterpret_cast<T*>(reinterpret_cast<Byte*>(first) +
                                std::size_t{line} * (4U * stride_));
  }

  template <class Combine, class F, class... Numbers>
  __device__ float combine(Combine both, F f, Numbers... numbers) {
    float total = f(entry(0), numbers...);
#pragma unroll
    for (int e = 1; e < kEntries; ++e) total = both(total, f(entry(e), numbers...));
#pragma unroll
    for (int distance = 1; distance < Group; distance *= 2) {
      total = both(total, __shfl_xor_sync(kAllLanes, total, distance));
    }
    return total;
  }

  // Here and in load(), `line` points to the lane's first entry.
  __device__ void store(const float (&from)[kEntries], float* line) const {
#pragma unroll
    for (int q = 0; q < Quads; ++q) {
      if (!Full && position(q) >= stride_) continue;
      reinterpret_cast<float4*>(line)[q * Group] = {from[4 * q], from[4 * q + 1], from[4 * q + 2],
                                                    from[4 * q + 3]};
    }
  }

  // Entries past the stride stay zero.
  template <bool ReadOnly = true>
  __device__ void load(const float* line, float (&to)[kEntries]) const {
#pragma unroll
    for (int q = 0; q < Quads; ++q) {
      if (!Full && position(q) >= stride_) continue;
      const auto* from = reinterpret_cast<const float4*>(line) + q * Group;
      const float4 quad = ReadOnly ? __ldg(from) : S == Shares::kWritten ? *from : __ldcs(from);
      to[4 * q] = quad.x;
      to[4 * q + 1] = quad.y;
      to[4 * q + 2] = quad.z;
      to[4 * q + 3] = quad.w;
    }
  }

  __device__ Entry<float> entry(int e) {
    return {kByFeature ? own_[e] : cell_.other[e],
            kByFeature ? cell_.other[e] : own_[e],
            component_[e],
            cell_.feature_floor,
            ByBatch ? sample_floor_[e] * component_[e] : sample_floor_[e],
            static_cast<float>(position(e / 4) + e % 4),
            cell_.stored[e],
            kept_[e]};
  }

  Settings settings_;
  const float* components_;
  double* tallied_;
  float* shares_;
  int stride_;
  int floor_mask_;
  const float* floors_;
  const float* others_;
  Fetched cell_;
  float score_ = 0;
  float own_[kEntries] = {};
  float component_[kEntries] = {};
  float sample_floor_[kEntries] = {};  // with ByBatch, beta alone
  float kept_[kEntries] = {};
  float margin_[kEntries] = {};
};

// Calls use(group, quads), as integral constants, with the smallest shape that holds `stride`.
template <class Use>
void with_shape(int stride, Use use) {
  using std::integral_constant;
  const integral_constant<int, 2> two;
  const integral_constant<int, kWarp> warp;
#ifndef __clang_analyzer__  // which would go through the same code for each shape
  if (stride <= 8) return use(integral_constant<int, 1>{}, two);
  if (stride <= 16) return use(two, two);
  if (stride <= 32) return use(integral_constant<int, 4>{}, two);
  if (stride <= 64) return use(integral_constant<int, 8>{}, two);
  if (stride <= 128) return use(integral_constant<int, 16>{}, two);
#endif
  if (stride <= 256) return use(warp, two);
  return use(warp, integral_constant<int, 8>{});
}

}  // namespace bnmf::cuda

template <class Sharing, int Group, int Quads, bool Full>
constexpr bool bnmf::kAlongFeature<
    bnmf::cuda::Cells<Sharing, Group, Quads, Full, bnmf::Axis::kFeatures, false>> = true;
