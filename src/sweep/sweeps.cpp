#include "sweep/sweeps.h"

#include <algorithm>

#include "data/sums.h"
#include "sweep/journal.h"

namespace bnmf {

void append(Trace& trace, const Trace& later) {
  trace.steps.insert(trace.steps.end(), later.steps.begin(), later.steps.end());
  trace.converged = later.converged;
}

void advance(Engine& engine, int sweeps, std::vector<Trace>& traces, Watch& watch,
             Journal* journal) {
  for (int left = sweeps; left > 0;) {
    if (journal != nullptr && journal->due())
      journal->save(take_snapshot(engine, journal->stage, traces[0]));
    const int burst = std::min(engine.burst(), left);
    for (int sweep = 0; sweep < burst; ++sweep) engine.sweep();
    left -= burst;

    bool done = true;
    auto trace = traces.begin();
    for (const Schedule& schedule : engine.schedules()) {
      for (int sweep = static_cast<int>(trace->steps.size()); sweep < schedule.sweeps; ++sweep) {
        trace->steps.push_back(schedule.recent[sweep % kRecentSteps]);
        watch.advance(1);
      }
      (trace++)->converged = schedule.converged;
      done = done && schedule.done;
    }
    watch.check();
    if (done) break;
  }
}

Rule collapsed_rule(const Model& model) { return model.negbin ? Rule::kClumped : Rule::kCollapsed; }

std::vector<Trace> sweep_phase(Engine& engine, const Phase& phase, Watch& watch) {
  Phase ranked = phase;
  ranked.settings.rank = engine.state(0).rank;
  return sweep_stage(engine, ranked, 0, nullptr, watch);
}

void update_both(Engine& engine, Action action) {
  engine.update({action, Axis::kFeatures});
  engine.update({action, Axis::kSamples});
}

void draw_margins(Engine& engine, std::uint64_t seed, int first_run) {
  Phase phase;
  phase.seed = seed;
  phase.run = first_run;
  engine.begin(phase);
  update_both(engine, Action::kDrawMargins);
}

void first_sweeps(Engine& engine, float cap, Watch& watch) {
  Phase phase{Rule::kPlain};
  phase.settings.cap = cap;
  sweep_phase(engine, phase, watch);
  phase.rule = Rule::kCollapsed;
  if (cap > 0) sweep_phase(engine, phase, watch);
}

float first_cap(const Problem& problem, Watch& watch) {
  return problem.model.negbin ? high_count(problem.data, problem.partition, watch) : 0;
}

void start_at_random(Engine& engine, std::uint64_t seed, int first_run, Watch& watch, float cap) {
  draw_margins(engine, seed, first_run);
  first_sweeps(engine, cap, watch);
}

}  // namespace bnmf
