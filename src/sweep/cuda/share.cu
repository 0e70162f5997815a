#include <type_traits>

#include "sweep/cuda/cells.cuh"
#include "sweep/cuda/members.cuh"

namespace bnmf::cuda {
namespace {

// Adds up S as the samples' pass has left it, which needs neither counts nor weights.
struct AsWritten : SharingTraits<Shares::kRead, true> {
  template <class Cells>
  static __device__ void share(Cells& cells) {
    cells.emit([](auto e) { return e.stored; });
  }
};

// The rule of the features' pass, which neither scores nor writes.
template <class Sharing>
using Second = std::conditional_t<
    Sharing::kShares == Shares::kWritten, AsWritten,
    std::conditional_t<std::is_same_v<Sharing, Proportional<true>>, Proportional<false>, Sharing>>;

// Two steps at once overlap their reads. Light rules have the registers for that, and those that
// write S wait for main memory.
template <class Sharing, int Quads>
constexpr bool kTwoSteps = (Quads <= 2) &&
                           (Sharing::kLight || Sharing::kShares == Shares::kWritten);

// Leaving one out is bound by arithmetic, and small blocks fit more warps. The other rules are
// bound by their reads, and the warps of a large block share more of those.
template <class Sharing>
constexpr int kWarps = Sharing::kReadsComponent ? 4 : kWarpsPerBlock;

// The blocks that a multiprocessor is to have registers for; zero leaves it to the compiler.
template <class Sharing, int Quads, bool Full, bool ByBatch>
constexpr int least_blocks() {
  if (std::is_same_v<Sharing, LeaveOneOut<false>> && Full && !ByBatch) return 7;
  if (Sharing::kLight || Sharing::kShares == Shares::kNone || Quads > 2) return 0;
  return Sharing::kShares == Shares::kWritten ? 2 : 3;
}

template <class Sharing, int Group, int Quads, bool Full, Axis A, bool ByBatch>
__global__ void __launch_bounds__((kWarp * kWarps<Sharing>),
                                  (least_blocks<Sharing, Quads, Full, ByBatch>()))
    share(Members all) {
  // The shuffle tells the compiler that the lanes of a warp stay together.
  const int warp = __shfl_sync(kAllLanes, static_cast<int>(threadIdx.x) / kWarp, 0);
  const int number = static_cast<int>(blockIdx.x) * kWarps<Sharing> + warp;
  const StripsView view = all.view(A);
  const bool done = all.schedule().done;
  if (number >= view.count || done) return;
  using Walker = Cells<Sharing, Group, Quads, Full, A, ByBatch>;
  const Strip strip = view.strips[number];
  if (A == Axis::kSamples && all.settled != nullptr && all.is_settled(strip.line) != 0) return;
  const State state = all.state();
  const Settings settings = settings_of(all.schedule());
  Walker walker(state, settings, strip.line, ByBatch && tallies_batches(state, all.schedule()));

  // The strip goes to shared memory in one go, so that no step waits for main memory. Spare places
  // repeat its first cell with a count of zero. Cells are read once, so they are the first to leave
  // the caches.
  constexpr bool kCounted = !std::is_same_v<Sharing, AsWritten>;
  constexpr bool kScattered = Sharing::kShares != Shares::kNone && A == Axis::kFeatures;
  __shared__ Cell all_cells[kWarps<Sharing>][kCounted ? kStripLength : 1];
  __shared__ int all_positions[kWarps<Sharing>][kScattered ? kStripLength : 1];
  __shared__ float all_scales[kWarps<Sharing>][Sharing::kTables ? kStripLength : 1];
  __shared__ std::uint16_t all_batches[kWarps<Sharing>][ByBatch ? kStripLength : 1];
  float* scales = all_scales[warp];
  std::uint16_t* batches = all_batches[warp];
  Cell* cells = all_cells[warp];
  int* positions = all_positions[warp];
  const auto* from =
      opaque(reinterpret_cast<const int2*>(view.cells + strip.begin + lane_number()));
  int spare = 0;
#pragma unroll
  for (int first = 0; first < kStripLength; first += kWarp) {
    const int at = first + lane_number();
    int2 cell = kCounted && at < strip.size ? __ldcs(from + first) : int2{};
    if (kCounted && first == 0) spare = __shfl_sync(kAllLanes, cell.x, 0);
    if (at >= strip.size) cell.x = spare;
    const float count = smaller(__int_as_float(cell.y), settings.cap);
    if (kCounted) cells[at] = {cell.x, count};
    const int i = A == Axis::kFeatures ? strip.line : cell.x;
    const int j = A == Axis::kFeatures ? cell.x : strip.line;
    const int batch = ByBatch                                   ? __ldg(state.batches.of_sample + j)
                      : A == Axis::kSamples && Sharing::kTables ? batch_of(state, j)
                                                                : 0;
    if (ByBatch) batches[at] = batch;
    if (Sharing::kTables) {
      scales[at] = count > 1 ? __ldg(state.clumping.inverse + i) * factor_of(state, i, batch) *
                                   __ldg(state.samples.scales + j)
                             : 0;
    }
    if (kScattered) positions[at] = __ldcs(view.position + strip.begin + min(at, strip.size - 1));
  }
  __syncwarp();

  constexpr int kSteps = kTwoSteps<Sharing, Quads> ? 2 : 1;
  typename Walker::Fetched fetched[kSteps];
#pragma unroll
  for (auto& cell : fetched) cell = walker.blank();
  __builtin_assume(strip.size > 0);
#pragma unroll 1
  for (int first = 0; first < strip.size; first += kSteps * Walker::kPerWarp) {
#pragma unroll
    for (int step = 0; step < kSteps; ++step) {
      const int at = first + step * Walker::kPerWarp + lane_number() / Group;
      walker.fetch(kCounted ? cells[at] : Cell{},
                   kScattered ? positions[at] : strip.begin + min(at, strip.size - 1),
                   at < strip.size, fetched[step]);
      if (Sharing::kTables) fetched[step].table_scale = scales[at];
      if (ByBatch) fetched[step].batch = batches[at];
    }
#pragma unroll
    for (const auto& cell : fetched) {
      walker.take(cell);
      Sharing::share(walker);
    }
  }
  const std::size_t index = all.strip_index(strip.slot);
  walker.finish(all.strip_margins + line_offset(state.stride, index), all.strip_scores + index);
}

template <class Sharing, Axis A, bool ByBatch = false>
void launch_share(const Members& all, int strips) {
  with_shape(all.first.stride, [&](auto group, auto quads) {
    constexpr int kGroup = decltype(group)::value;
    constexpr int kQuads = decltype(quads)::value;
    // A stride is a multiple of 8, so it always fills one lane or two.
    constexpr bool kFull = kTwoSteps<Sharing, kQuads> && Sharing::kShares == Shares::kNone;
    constexpr bool kAlwaysFull = kFull && (kGroup <= 2);
    launch<kWarps<Sharing> * kWarp>(all.first.stride == 4 * kGroup * kQuads
                                        ? share<Sharing, kGroup, kQuads, kFull, A, ByBatch>
                                        : share<Sharing, kGroup, kQuads, kAlwaysFull, A, ByBatch>,
                                    grid_for(strips, kWarps<Sharing>, all.members), all);
  });
}

}  // namespace

void share_strips(Rule rule, Axis axis, const Members& all, int strips) {
  with_rule(rule, [&](auto type) {
    using Sharing = typename decltype(type)::Sharing;
    if constexpr (std::is_same_v<Sharing, Multinomial>) {
      if (axis == Axis::kSamples) draw_strips(all, strips);
    } else if (axis == Axis::kSamples) {
      launch_share<Sharing, Axis::kSamples>(all, strips);
    } else if (all.first.batches.count > 0) {
      launch_share<Second<Sharing>, Axis::kFeatures, Sharing::kReadsComponent>(all, strips);
    } else {
      launch_share<Second<Sharing>, Axis::kFeatures>(all, strips);
    }
  });
}

}  // namespace bnmf::cuda
