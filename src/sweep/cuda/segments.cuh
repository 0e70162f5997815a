// The running sums of the weights of a warp's 32 cells. The components are cut into
// segments: a token finds its segment by their sums, and then reads only that one.
#pragma once

#include "base/cuda/runtime.cuh"
#include "base/range.h"

namespace bnmf::cuda {

template <int MostStride>
class Segments {
 public:
  // For the cells of one sample, with these weights.
  __device__ Segments(const float* features, const float* sample, int stride)
      : features_(reinterpret_cast<const float4*>(features)),
        sample_(reinterpret_cast<const float4*>(sample)),
        quads_(stride / 4),
        width_(kNarrow ? 1 : (quads_ + kCount - 1) / kCount) {}

  // Each lane names its cell's feature. Neighbouring lanes read those lines together, a segment
  // each: with a line each, they would all queue for the same banks of the cache.
  __device__ void take(int feature) {
    const int segment = lane_number() % kCount;
    const int first_lane = lane_number() - segment;
    __syncwarp();
    if constexpr (kNarrow) {
      const int quad = min(segment, quads_ - 1);
      const float4 sample = segment < quads_ ? __ldg(sample_ + quad) : float4{};
      float4 lines[kCount];
#pragma unroll
      for (int cell = 0; cell < kCount; ++cell)
        lines[cell] = __ldg(line(__shfl_sync(kAllLanes, feature, first_lane + cell)) + quad);
#pragma unroll
      for (int cell = 0; cell < kCount; ++cell)
        sums_of(first_lane + cell)[segment] = run_on(0, lines[cell], sample).w;
    } else {
#pragma unroll 1
      for (int cell = first_lane; cell < first_lane + kCount; ++cell) {
        float sum = 0;
        over_segment(line(__shfl_sync(kAllLanes, feature, cell)), segment,
                     [&](float4 sums) { sum = sums.w; });
        sums_of(cell)[segment] = sum;
      }
    }
    __syncwarp();
  }

  // Turns to the cell that lane `owner` named.
  __device__ void turn_to(int owner, int feature) {
    const float* sums = sums_of(owner);
    through_[0] = sums[0];
#pragma unroll
    for (int s = 1; s < kCount; ++s) through_[s] = through_[s - 1] + sums[s];
    feature_ = line(feature);
  }

  __device__ float total() const { return through_[kCount - 1]; }

  // The component at which the running sum reaches `point`. The sum is rounded as in take(), so
  // that happens within the segment.
  __device__ int component_at(float point) const {
    int segment = 0;
    float before = 0;
#pragma unroll
    for (int s = 0; s + 1 < kCount; ++s) {
      if (through_[s] < point) {
        segment = s + 1;
        before = through_[s];
      }
    }
    int component = 4 * segment * width_;
    over_segment(feature_, segment, [&](float4 sums) {
      for (const float sum : {sums.x, sums.y, sums.z, sums.w})
        component += before + sum < point ? 1 : 0;
    });
    return component;
  }

 private:
  static constexpr bool kNarrow = MostStride <= 32;  // a segment is one quad
  static constexpr int kCount = kNarrow ? MostStride / 4 : 8;

  static __device__ float* sums_of(int lane) {
    __shared__ float sums[kWarpsPerBlock][kWarp][kCount + 1];
    return sums[threadIdx.x / kWarp][lane];
  }

  // The running sum after each of four more components.
  static __device__ float4 run_on(float sum, float4 feature, float4 sample) {
    const float x = fmaf(feature.x, sample.x, sum);
    const float y = fmaf(feature.y, sample.y, x);
    const float z = fmaf(feature.z, sample.z, y);
    return {x, y, z, fmaf(feature.w, sample.w, z)};
  }

  __device__ const float4* line(unsigned feature) const {
    return features_ + std::size_t{feature} * static_cast<unsigned>(quads_);
  }

  // Calls use() with the running sums of each four components of a segment.
  template <class Use>
  __device__ void over_segment(const float4* feature, int segment, Use use) const {
    const int first = segment * width_;
    const int end = kNarrow ? first + 1 : min(first + width_, quads_);
    float4 sums{};
#pragma unroll 4
    for (int quad = first; quad < end; ++quad)
      use(sums = run_on(sums.w, __ldg(feature + quad), __ldg(sample_ + quad)));
  }

  const float4* features_;
  const float4* sample_;
  int quads_;
  int width_;  // of a segment, in quads
  const float4* feature_ = nullptr;
  float through_[kCount] = {};  // each segment and those before it
};

}  // namespace bnmf::cuda
