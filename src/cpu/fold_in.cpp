#include <atomic>
#include <utility>

#include "core/pool.h"
#include "cpu/backend.h"
#include "cpu/host_state.h"
#include "cpu/kernels.h"
#include "math/lines.h"

namespace bnmf::cpu {
namespace {

// A fixed component is one that holds so many tokens that no sample can move it: taking a token's
// own share out of it changes nothing. So the ordinary rules serve.
constexpr double kFixedTokens = 0x1p60;

void fix_components(const State& state, const double* w, Rule rule) {
  for (int k = 0; k < state.rank; ++k) {
    const double* column = w + line_offset(state.features.lines, k);
    for (int i = 0; i < state.features.lines; ++i) {
      state.features.weights[line_offset(state.stride, i) + k] =
          static_cast<float>(std::max(column[i], kSmallestWeight) * kFixedTokens);
    }
  }
  with_rule(rule, [&](auto type) {
    for (int k = 0; k < state.stride; ++k) {
      weigh_component<typename decltype(type)::Weights>(state, k, kFixedTokens);
    }
  });
}

}  // namespace

FoldIn fold_in(const Problem& problem, const double* w, const Phase& phase, int threads,
               Watch& watch) {
  const Counts& counts = problem.counts;
  const Kernels& kernels = kernels_for(problem.rank);
  const int stride = round_up(problem.rank, kernels.width);
  require_host_memory(HostState::bytes(counts, stride) + result_bytes(problem));
  const HostState state(problem, stride);
  fix_components(*state, w, phase.rule);

  std::vector<float> margins(line_offset(problem.rank, counts.samples));
  std::atomic<int> unconverged{0};
  Pool pool(useful_threads(50.0 * counts.non_zeros * stride, threads), watch);
  pool.for_each(counts.samples, [&](std::int64_t item, int /*worker*/) {
    const int j = static_cast<int>(item);
    const double total = problem.sample_totals[j];
    watch.advance(1);
    if (total == 0) return;
    std::fill_n(margin_line(state->samples, stride, 0, j), problem.rank,
                static_cast<float>(total / problem.rank));
    Aligned<double> sums(stride + kTallies);
    Schedule schedule;
    while (!schedule.done) {
      kernels.sweep_samples(phase.rule, *state, schedule, counts, {j, j + 1}, nullptr, sums.data());
      // The objective in float is too coarse to judge momentum by at this tolerance.
      judge(schedule, phase, 0, std::exchange(sums[stride + kMovedTally], 0.0) / (2 * total));
      watch.check();
    }
    if (!schedule.converged) ++unconverged;
    std::copy_n(margin_line(state->samples, stride, schedule.current, j), problem.rank,
                &margins[line_offset(problem.rank, j)]);
  });
  return {std::move(margins), unconverged};
}

}  // namespace bnmf::cpu
