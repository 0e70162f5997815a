// `mult`, `add` and `appr`, which keep a relaxed S in the engine.
#include <algorithm>

#include "allocation/bld.h"
#include "base/pool.h"

namespace bnmf {
namespace {

Settings gradient_settings(const Prior& prior, const BldPlan& plan) {
  const double beta =
      larger(*std::min_element(prior.beta.begin(), prior.beta.end()), kSmallestPrior);
  Settings settings{};
  settings.exact_digamma = plan.exact_digamma;
  settings.rate = plan.rate;
  settings.shift = static_cast<float>(larger(digamma(1.0) - digamma(beta), 0.0) + 0.001);
  return settings;
}

// Multiplies one factor of `appr` by the ratio of its two sums, and makes S again.
double improve_factor(Engine& engine, Axis axis, const Settings& settings) {
  Phase sums{Rule::kGradientSums};
  sums.dry = true;
  sums.settings = settings;
  for (const Action action : {Action::kAddLogs, Action::kSubtractLogs}) {
    sums.settings.denominator = action == Action::kSubtractLogs;
    engine.begin(sums);
    engine.sweep();
    engine.update({action, axis});
  }
  engine.begin({Rule::kFactored});
  engine.sweep();
  return engine.schedules()[0].recent[0].moved;
}

Trace climb_factored(Engine& engine, const BldPlan& plan, const Settings& settings, Watch& watch) {
  update_both(engine, Action::kTakeLogs);
  sweep_phase(engine, {Rule::kFactored}, watch);
  Trace trace;
  for (int step = 0; step < plan.max_sweeps && !trace.converged; ++step) {
    double moved = improve_factor(engine, Axis::kFeatures, settings);
    moved += improve_factor(engine, Axis::kSamples, settings);
    trace.steps.push_back({moved, 0, false});
    trace.converged = moved < plan.tol;
    watch.advance(1);
  }
  return trace;
}

Allocation read_allocation(Engine& engine, const Problem& problem, bool whole, int threads,
                           Watch& watch) {
  const Counts& counts = problem.data.counts;
  const State state = engine.state(0);
  const int block = round_up((1 << 22) / state.stride, state.share_tile);
  Allocation allocation(counts, problem.model.rank, whole);
  Pool pool(useful_threads(1.0 * counts.non_zeros * problem.model.rank, threads), watch);
  std::vector<float> lines;
  for (int first = 0; first < counts.non_zeros;) {
    const int cells = std::min(block, counts.non_zeros - first);
    lines.resize(share_index(state, round_up(cells, state.share_tile), 0));
    engine.copy(lines.data(), state.shares + share_index(state, first, 0),
                lines.size() * sizeof(float));
    pool.on_each_thread([&](int thread) {
      std::vector<double> shares(problem.model.rank);
      const Range part = even_part(cells, thread, pool.size());
      for (int cell = part.begin; cell < part.end; ++cell) {
        for (int k = 0; k < state.rank; ++k) shares[k] = lines[share_index(state, cell, k)];
        allocation.set(first + cell, shares);
      }
    });
    watch.check();
    first += cells;
  }
  return allocation;
}

}  // namespace

BldRun climb_gradient(Engine& engine, const Problem& problem, const BldPlan& plan, int run,
                      int threads, Watch& watch) {
  Phase phase{plan.method == BldMethod::kMult ? Rule::kMultiplicative : Rule::kAdditive,
              plan.max_sweeps, plan.tol};
  phase.settings = gradient_settings(problem.model.prior, plan);
  draw_margins(engine, plan.seed, run);
  Trace trace;
  if (plan.method == BldMethod::kAppr) {
    trace = climb_factored(engine, plan, phase.settings, watch);
  } else {
    engine.update({Action::kDrawShares, Axis::kSamples});
    sweep_phase(engine, {Rule::kStored}, watch);
    trace = sweep_phase(engine, phase, watch)[0];
  }
  return {read_allocation(engine, problem, plan.whole, threads, watch), trace};
}

}  // namespace bnmf
