// The `Cells` of math/sharing.h on the GPU: one non-zero, held by `Group` neighbouring lanes with
// `Quads` float4 each. A warp walks a run, kWarp / Group non-zeros at a time.
#pragma once

#include "cuda/device_counts.cuh"
#include "math/sharing.h"

namespace bnmf::cuda {

template <int Group, int Quads, Axis A>
class Cells {
 public:
  using Real = float;
  static constexpr int kPerWarp = kWarp / Group;

  __device__ Cells(const State& state, int line)
      : stride_(state.stride),
        floor_mask_(state.floor_mask),
        floors_(state.feature_floor),
        others_(kByFeature ? state.samples.weights : state.features.weights) {
    load(side_of<A>(state).weights + line_offset(stride_, line), own_);
    load(state.component_float, component_);
    load(state.sample_floor, sample_floor_);
    feature_floor_ = floors_[kByFeature ? line & floor_mask_ : 0];
  }

  __device__ void take(Cell cell) {
    count_ = cell.count;
    load(others_ + line_offset(stride_, static_cast<unsigned>(cell.other)), other_);
    if (!kByFeature && floor_mask_ != 0) feature_floor_ = __ldg(floors_ + cell.other);
  }

  // Adds up the warp's groups, and writes the run's margin and score.
  __device__ void finish(float* margin, float* score) {
#pragma unroll
    for (int distance = Group; distance < kWarp; distance *= 2) {
#pragma unroll
      for (float& value : margin_) value += __shfl_xor_sync(kAllLanes, value, distance);
      if (!kByFeature) score_ += __shfl_xor_sync(kAllLanes, score_, distance);
    }
    if (lane_number() >= Group) return;
#pragma unroll
    for (int q = 0; q < Quads; ++q) {
      const float* from = margin_ + 4 * q;
      if (position(q) < stride_) {
        *reinterpret_cast<float4*>(margin + position(q)) = {from[0], from[1], from[2], from[3]};
      }
    }
    if (!kByFeature && lane_number() == 0) *score = score_;
  }

  __device__ float count() const { return count_; }
  __device__ void score(float value) { score_ += value; }

  template <class F, class... Numbers>
  __device__ float sum(F f, Numbers... numbers) {
    float total = f(entry(0), numbers...);
#pragma unroll
    for (int e = 1; e < kEntries; ++e) total += f(entry(e), numbers...);
#pragma unroll
    for (int distance = 1; distance < Group; distance *= 2) {
      total += __shfl_xor_sync(kAllLanes, total, distance);
    }
    return total;
  }

  template <class F, class... Numbers>
  __device__ void emit(F f, Numbers... numbers) {
#pragma unroll
    for (int e = 0; e < kEntries; ++e) margin_[e] += f(entry(e), numbers...);
  }

 private:
  static constexpr bool kByFeature = A == Axis::kFeatures;
  static constexpr int kEntries = 4 * Quads;

  static __device__ int position(int quad) { return 4 * (quad * Group + lane_number() % Group); }

  // Entries past the stride stay zero.
  __device__ void load(const float* line, float (&to)[kEntries]) const {
#pragma unroll
    for (int q = 0; q < Quads; ++q) {
      if (position(q) >= stride_) continue;
      const float4 quad = __ldg(reinterpret_cast<const float4*>(line + position(q)));
      to[4 * q] = quad.x;
      to[4 * q + 1] = quad.y;
      to[4 * q + 2] = quad.z;
      to[4 * q + 3] = quad.w;
    }
  }

  __device__ Entry<float> entry(int e) {
    return {kByFeature ? own_[e] : other_[e],
            kByFeature ? other_[e] : own_[e],
            component_[e],
            feature_floor_,
            sample_floor_[e],
            kept_[e]};
  }

  int stride_;
  int floor_mask_;
  const float* floors_;
  const float* others_;
  float feature_floor_ = 0;
  float count_ = 0;
  float score_ = 0;
  float own_[kEntries] = {};
  float other_[kEntries] = {};
  float component_[kEntries] = {};
  float sample_floor_[kEntries] = {};
  float kept_[kEntries] = {};
  float margin_[kEntries] = {};
};

// Calls use(group, quads), as integral constants, with the smallest shape that holds `stride`.
template <class Use>
void with_shape(int stride, Use use) {
  using std::integral_constant;
  const integral_constant<int, 2> two;
  const integral_constant<int, kWarp> warp;
  if (stride <= 8) return use(integral_constant<int, 1>{}, two);
  if (stride <= 16) return use(two, two);
  if (stride <= 32) return use(integral_constant<int, 4>{}, two);
  if (stride <= 64) return use(integral_constant<int, 8>{}, two);
  if (stride <= 128) return use(integral_constant<int, 16>{}, two);
  if (stride <= 256) return use(warp, two);
  return use(warp, integral_constant<int, 8>{});
}

}  // namespace bnmf::cuda
