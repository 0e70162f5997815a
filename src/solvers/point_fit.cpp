#include "solvers/point_fit.h"

#include <algorithm>
#include <utility>

#include "solvers/objectives.h"

namespace bnmf {
namespace {

Phase with_offset(Phase phase, const Problem& problem) {
  phase.offset = objective_offset(problem, phase.rule);
  return phase;
}

void start_runs(Engine& engine, const FitPlan& plan, int first_run, Watch& watch) {
  const bool given = plan.start && first_run == 0;
  if (!given || engine.members() > 1) {
    engine.draw_margins(plan.seed, first_run);
    run_phase(engine, {Rule::kPlain}, watch);
    run_phase(engine, {Rule::kCollapsed, plan.warm_up, plan.phase.tol, plan.phase.momentum}, watch);
  }
  if (given) engine.set_margins(0, *plan.start);
}

}  // namespace

PointFit fit_point(const Problem& problem, const FitPlan& plan, Placement placement, Watch& watch) {
  const std::unique_ptr<Engine> engine = make_engine(problem, placement, plan.restarts, watch);
  const Rule rule = plan.phase.rule;
  const Phase fitting = with_offset(plan.phase, problem);
  Phase scoring = with_offset({rule == Rule::kEm ? Rule::kEm : Rule::kScoreMeans}, problem);
  scoring.dry = true;

  PointFit best;
  for (int first_run = 0; first_run < plan.restarts; first_run += engine->members()) {
    start_runs(*engine, plan, first_run, watch);
    std::vector<Trace> traces = run_phase(*engine, fitting, watch);
    const std::vector<Trace> scored = run_phase(*engine, scoring, watch);

    const int runs = std::min(engine->members(), plan.restarts - first_run);
    for (int member = 0; member < runs; ++member) {
      best.scores.push_back((rule == Rule::kVb ? traces : scored)[member].steps.back().objective);
    }
    const auto top = std::max_element(best.scores.begin(), best.scores.end());
    const int member = static_cast<int>(top - best.scores.begin()) - first_run;
    if (member < 0) continue;
    best.margins = engine->margins(member);
    best.trace = std::move(traces[member]);
    best.log_likelihood = scored[member].steps.back().objective;
  }
  return best;
}

}  // namespace bnmf
