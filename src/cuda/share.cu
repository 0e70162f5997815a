#include "cuda/batch.cuh"
#include "cuda/cells.cuh"

namespace bnmf::cuda {
namespace {

template <class Sharing, int Group, int Quads, Axis A>
__global__ void __launch_bounds__(kBlock) share(Batch batch, RunsView view) {
  if (warp_number() >= view.count || batch.schedule().done) return;
  using Walker = Cells<Group, Quads, A>;
  const Run run = view.runs[warp_number()];
  const State state = batch.state();
  const Cell* cells = view.cells + run.begin;
  // Spare groups repeat the last cell with a count of zero.
  const auto fetch = [&](int at) {
    Cell cell = cells[min(at, run.size - 1)];
    if (at >= run.size) cell.count = 0;
    return cell;
  };

  Walker walker(state, run.line);
  const int group = lane_number() / Group;
  Cell next = fetch(group);
  for (int at = 0; at < run.size; at += Walker::kPerWarp) {
    walker.take(next);
    next = fetch(at + Walker::kPerWarp + group);
    Sharing::share(walker);
  }
  const std::size_t index = batch.run_index(warp_number());
  walker.finish(batch.run_margins + line_offset(state.stride, index), batch.run_scores + index);
}

}  // namespace

void share_runs(Rule rule, Axis axis, const Batch& batch, const RunsView& runs) {
  with_rule(rule, [&](auto type) {
    with_shape(batch.first.stride, [&](auto group, auto quads) {
      using Sharing = typename decltype(type)::Sharing;
      constexpr int kGroup = decltype(group)::value;
      constexpr int kQuads = decltype(quads)::value;
      launch(axis == Axis::kFeatures ? share<Sharing, kGroup, kQuads, Axis::kFeatures>
                                     : share<Sharing, kGroup, kQuads, Axis::kSamples>,
             grid_for(runs.count, kWarpsPerBlock, batch.members), batch, runs);
    });
  });
}

}  // namespace bnmf::cuda
