#include "solvers/sweeps.h"

#include <algorithm>

namespace bnmf {

std::vector<Trace> run_phase(Engine& engine, const Phase& phase, Watch& watch) {
  std::vector<Trace> traces(engine.members());
  engine.begin(phase);
  for (int left = phase.max_sweeps; left > 0;) {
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
  return traces;
}

}  // namespace bnmf
