#include <type_traits>

#include "cuda/batch.cuh"
#include "cuda/cells.cuh"

namespace bnmf::cuda {
namespace {

template <class Sharing, int Group, int Quads, Axis A>
__global__ void __launch_bounds__(kBlock) share(Batch batch) {
  const RunsView view = batch.view(A);
  if (warp_number() >= view.count || batch.schedule().done) return;
  using Walker = Cells<Sharing::kShares, Group, Quads, A>;
  const Run run = view.runs[warp_number()];
  const State state = batch.state();
  Walker walker(state, settings_of(batch.schedule()), run.line);

  // The run goes to shared memory in one go, so that no step waits for main memory. Spare places
  // repeat its last cell with a count of zero.
  constexpr bool kScattered = Sharing::kShares != Shares::kNone && A == Axis::kFeatures;
  __shared__ Cell all_cells[kWarpsPerBlock][kRunLength];
  __shared__ int all_positions[kWarpsPerBlock][kScattered ? kRunLength : 1];
  Cell* cells = all_cells[threadIdx.x / kWarp];
  int* positions = all_positions[threadIdx.x / kWarp];
#pragma unroll
  for (int first = 0; first < kRunLength; first += kWarp) {
    const int at = first + lane_number();
    const int from = run.begin + min(at, run.size - 1);
    const Cell cell = view.cells[from];
    cells[at] = {cell.other, at < run.size ? cell.count : 0};
    if (kScattered) positions[at] = view.position[from];
  }
  __syncwarp();

#pragma unroll 1
  for (int first = 0; first < run.size; first += Walker::kPerWarp) {
    const int at = first + lane_number() / Group;
    walker.take(cells[at], kScattered ? positions[at] : run.begin + min(at, run.size - 1),
                at < run.size);
    Sharing::share(walker);
  }
  const std::size_t index = batch.run_index(warp_number());
  walker.finish(batch.run_margins + line_offset(state.stride, index), batch.run_scores + index);
}

template <class Sharing, Axis A>
void launch_share(const Batch& batch, int runs) {
  with_shape(batch.first.stride, [&](auto group, auto quads) {
    launch(share<Sharing, decltype(group)::value, decltype(quads)::value, A>,
           grid_for(runs, kWarpsPerBlock, batch.members), batch);
  });
}

}  // namespace

void share_runs(Rule rule, Axis axis, const Batch& batch, int runs) {
  with_rule(rule, [&](auto type) {
    using Sharing = typename decltype(type)::Sharing;
    // What the samples' pass has written, the features' pass only adds up.
    using Second = std::conditional_t<Sharing::kShares == Shares::kWritten, AsStored, Sharing>;
    if constexpr (std::is_same_v<Sharing, Multinomial>) {
      if (axis == Axis::kSamples) draw_runs(batch, runs);
    } else if (axis == Axis::kSamples) {
      launch_share<Sharing, Axis::kSamples>(batch, runs);
    } else {
      launch_share<Second, Axis::kFeatures>(batch, runs);
    }
  });
}

}  // namespace bnmf::cuda
