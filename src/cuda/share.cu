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

  // Each step reads the next step's cell. Spare groups repeat the last with a count of zero.
  Cell cell{};
  int position = 0;
  const auto fetch = [&](int at) {
    position = run.begin + min(at, run.size - 1);
    cell = view.cells[position];
    if (at >= run.size) cell.count = 0;
    if (Sharing::kShares != Shares::kNone && A == Axis::kFeatures)
      position = view.position[position];
  };
  const int group = lane_number() / Group;
  fetch(group);
  for (int at = 0; at < run.size; at += Walker::kPerWarp) {
    walker.take(cell, position, at + group < run.size);
    fetch(at + Walker::kPerWarp + group);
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
