// The multinomial draws of a Gibbs sweep: a thread to every four tokens. A draw touches few
// components, so one pass with atomic additions beats two without. They add whole numbers, which is
// exact in any order.
#include "sweep/cuda/members.cuh"
#include "sweep/cuda/segments.cuh"
#include "sweep/draws.h"

namespace bnmf::cuda {
namespace {

inline __device__ __attribute__((noinline)) void draw_large(Stream stream, float count, int rank,
                                                            const float* feature,
                                                            const float* sample,
                                                            double* feature_margin,
                                                            double* sample_margin) {
  share_by_binomials(
      stream, count, rank, [&](int k) { return feature[k] * sample[k]; },
      [&](int k, double tokens) {
        atomicAdd(feature_margin + k, tokens);
        atomicAdd(sample_margin + k, tokens);
      });
}

// The sum of `value` over this lane and those before it.
inline __device__ int sum_through_lane(int value) {
#pragma unroll
  for (int distance = 1; distance < kWarp; distance *= 2) {
    const int before = __shfl_sync(kAllLanes, value, lane_number() - distance);
    if (lane_number() >= distance) value += before;
  }
  return value;
}

// The first lane whose `end` lies beyond `item`, or else the last.
inline __device__ int lane_beyond(int item, int end) {
  int lane = 0;
#pragma unroll
  for (int step = kWarp / 2; step > 0; step /= 2) {
    if (__shfl_sync(kAllLanes, end, lane + step - 1) <= item) lane += step;
  }
  return lane;
}

// The bound on registers makes room for more warps. The other kernels would spill under it.
template <int MostStride, bool Tables>
__global__ void __launch_bounds__(kBlock, Tables || MostStride > 32 ? 2 : 4) draw(Members all) {
  const StripsView view = all.view(Axis::kSamples);
  if (warp_number() >= view.count || all.schedule().done) return;
  const Strip strip = view.strips[warp_number()];
  const State state = all.state();
  const std::uint64_t seed = all.schedule().phase.seed;
  const std::uint64_t stream = subsequence(Purpose::kShareDraw, all.schedule());
  const auto words_of = [&](int at, std::uint64_t first_block) {
    return Stream(seed, stream, state.first_cell + strip.begin + at + (first_block << 40));
  };
  const float* sample = state.samples.weights + line_offset(state.stride, strip.line);
  Segments<MostStride> segments(state.features.weights, sample, state.stride);

  // The sample's single tokens are counted in shared memory first.
  __shared__ int singles[kWarpsPerBlock][MostStride];
  int* counted = singles[threadIdx.x / kWarp];
#pragma unroll 1
  for (int k = lane_number(); k < state.stride; k += kWarp) counted[k] = 0;
  __syncwarp();

  // Large counts wait until the end, when the lanes can draw them side by side and have the
  // registers free.
  struct Waiting {
    int at;
    Cell cell;
  } waiting[kStripLength / kWarp];
  int large = 0;

#pragma unroll 1
  for (int first = 0; first < strip.size; first += kWarp) {
    const int at = first + lane_number();
    Cell cell = at < strip.size ? view.cells[strip.begin + at] : Cell{};
    segments.take(cell.other);
    if (Tables && cell.count > 1) {
      segments.turn_to(lane_number(), cell.other);
      cell.count =
          static_cast<float>(draw_cell_tables(state, all.schedule(), cell.other, strip.line,
                                              strip.begin + at, cell.count, segments.total()));
    }
    const bool waits = cell.count > static_cast<float>(most_single_tokens(state.rank));
    if (waits) waiting[large++] = {at, cell};

    // Counts differ widely, so the cells' blocks of four words are dealt out among the lanes.
    const int tokens = waits ? 0 : static_cast<int>(cell.count);
    const int end = sum_through_lane((tokens + 3) / 4);
    const int begin = end - (tokens + 3) / 4;
    const int blocks = __shfl_sync(kAllLanes, end, kWarp - 1);
    for (int dealt = 0; dealt < blocks; dealt += kWarp) {
      const int owner = lane_beyond(dealt + lane_number(), end);
      const int block = dealt + lane_number() - __shfl_sync(kAllLanes, begin, owner);
      const int left = __shfl_sync(kAllLanes, tokens, owner) - 4 * block;
      const int feature = __shfl_sync(kAllLanes, cell.other, owner);
      segments.turn_to(owner, feature);
      double* margin = all.drawn_line(Axis::kFeatures, feature);
      Stream words = words_of(first + owner, block);
#pragma unroll
      for (int token = 0; token < 4; ++token) {
        if (token >= left) break;
        const float share = (static_cast<float>(words.word()) + 0.5F) * 0x1p-32F;
        const int k = min(segments.component_at(share * segments.total()), state.rank - 1);
        atomicAdd(margin + k, 1.0);
        atomicAdd(counted + k, 1);
      }
    }
  }
  __syncwarp();

  double* own = all.drawn_line(Axis::kSamples, strip.line);
#pragma unroll 1
  for (int k = lane_number(); k < state.rank; k += kWarp) {
    if (counted[k] > 0) atomicAdd(own + k, static_cast<double>(counted[k]));
  }
  while (large > 0) {
    const auto [at, cell] = waiting[--large];
    draw_large(words_of(at, 0), cell.count, state.rank,
               state.features.weights + line_offset(state.stride, cell.other), sample,
               all.drawn_line(Axis::kFeatures, cell.other), own);
  }
}

template <int MostStride>
void launch_draw(const Members& all, int strips) {
  launch(all.first.clumping.on ? draw<MostStride, true> : draw<MostStride, false>,
         grid_for(strips, kWarpsPerBlock, all.members), all);
}

}  // namespace

void draw_strips(const Members& all, int strips) {
  if (all.first.stride <= 16) return launch_draw<16>(all, strips);
  if (all.first.stride <= 32) return launch_draw<32>(all, strips);
  launch_draw<kMaxRank>(all, strips);
}

}  // namespace bnmf::cuda
