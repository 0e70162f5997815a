#include "fit/point_fit.h"

#include <algorithm>
#include <utility>

#include "fit/start.h"
#include "sweep/journal.h"
#include "sweep/objectives.h"
#include "sweep/transfer.h"

namespace bnmf {
namespace {

Phase with_offset(Phase phase, const Problem& problem) {
  phase.offset = objective_offset(problem, phase.rule);
  return phase;
}

// Gives each round of runs an engine, in which they have started.
class Starter {
 public:
  Starter(const Problem& problem, const FitPlan& plan, int threads, Journal* journal, Watch& watch)
      : problem_(problem),
        plan_(plan),
        journal_(journal),
        watch_(watch),
        resumes_(journal != nullptr && journal->resume) {
    if (resumes_) return;
    if (!is_staged()) {
      cap_ = first_cap(problem, watch);
      return;
    }
    Phase phase = plan.phase;
    phase.rule = collapsed_rule(problem.model);
    phase.seed = plan.seed;
    staged_.emplace(problem, phase, threads, watch);
  }

  // The plan's phase, which takes up the momentum of a start by the same rule.
  Phase fitting() const {
    Phase phase = with_offset(plan_.phase, problem_);
    phase.lends = problem_.model.leans();
    if (phase.lends) phase.most_momentum = 0.8;
    return objective_of(phase.rule) == Objective::kNone ? paced(phase) : phase;
  }

  std::unique_ptr<Engine> started(Backend& backend, int members, int first_run) const {
    std::unique_ptr<Engine> engine = staged_ ? staged_->started(backend, members, first_run)
                                             : backend.engine_of(problem_, members);
    const bool given = plan_.start && first_run == 0;
    if (!staged_ && !resumes_ && (!given || members > 1))
      start_at_random(*engine, plan_.seed, first_run, watch_, cap_);
    const auto give = [&] { write_solution(*engine, 0, engine->schedules()[0], *plan_.start); };
    if (given && plan_.rough_start) give();
    if (!given || plan_.rough_start || members > 1) {
      const Phase warming{Rule::kCollapsed, plan_.warm_up, plan_.phase.tol, plan_.phase.momentum};
      sweep_stage(*engine, paced(warming), 0, journal_, watch_);
    }
    // Neighbours would smooth away the small differences that part random components.
    if (problem_.model.leans() && !staged_ && !resumes_ && (!given || members > 1)) {
      constexpr int kSweepsAlone = 15;
      Phase alone = plan_.phase;
      alone.max_sweeps = kSweepsAlone;
      sweep_phase(*engine, alone, watch_);
    }
    if (given && !plan_.rough_start) give();
    return engine;
  }

 private:
  bool is_staged() const { return plan_.staged && has_stages(problem_.model); }

  Phase paced(const Phase& phase) const {
    return is_staged() || plan_.paced ? after_start(phase, problem_.model) : phase;
  }

  const Problem& problem_;
  const FitPlan& plan_;
  Journal* journal_;
  Watch& watch_;
  bool resumes_;  // from a snapshot, which has all that a start would give
  float cap_ = 0;
  std::optional<StagedStart> staged_;
};

// A plain model's comes from one more sweep, on the engine's own device.
std::vector<double> log_likelihoods(Engine& engine, const Problem& problem, Rule rule, int runs,
                                    int threads, Watch& watch) {
  std::vector<double> values;
  if (problem.model.is_plain()) {
    Phase scoring = with_offset({rule == Rule::kEm ? Rule::kEm : Rule::kScoreMeans}, problem);
    scoring.dry = true;
    for (const Trace& trace : sweep_phase(engine, scoring, watch))
      values.push_back(trace.steps.back().objective);
    return values;
  }
  const std::vector<Schedule> schedules = engine.schedules();
  values.reserve(runs);
  for (int member = 0; member < runs; ++member) {
    values.push_back(
        log_likelihood(problem, read_solution(engine, member, schedules[member]), threads, watch));
  }
  return values;
}

PointFit fit_summed(const Problem& problem, const FitPlan& plan, Hardware hardware,
                    Journal* journal, Watch& watch) {
  const Starter starter(problem, plan, hardware.threads, journal, watch);
  const std::unique_ptr<Backend> backend = make_backend(hardware, watch);
  const int members =
      backend->members_for(problem, {}, problem.needs_own_engine() ? 1 : plan.restarts);
  const Rule rule = plan.phase.rule;
  const Phase fitting = starter.fitting();

  PointFit best;
  for (int first_run = 0; first_run < plan.restarts; first_run += members) {
    const std::unique_ptr<Engine> engine =
        starter.started(*backend, members, plan.first_run + first_run);
    std::vector<Trace> traces = sweep_stage(*engine, fitting, 1, journal, watch);
    const int runs = std::min(members, plan.restarts - first_run);
    const std::vector<double> likelihoods =
        plan.scored ? log_likelihoods(*engine, problem, rule, runs, hardware.threads, watch)
                    : std::vector<double>(runs);

    const std::vector<Schedule> schedules = engine->schedules();
    for (int member = 0; member < runs; ++member) {
      best.scores.push_back(rule == Rule::kVb ? traces[member].steps.back().objective
                                              : likelihoods[member]);
      if (plan.first_run + first_run + member < plan.kept_runs) {
        best.runs.push_back(read_margins(*engine, member, schedules[member]).features);
      }
    }
    const auto top = std::max_element(best.scores.begin(), best.scores.end());
    const int member = static_cast<int>(top - best.scores.begin()) - first_run;
    if (member < 0) continue;
    best.solution = read_solution(*engine, member, schedules[member]);
    best.trace = std::move(traces[member]);
    best.log_likelihood = likelihoods[member];
  }
  return best;
}

}  // namespace

PointFit fit_point(const Problem& problem, const FitPlan& plan, Hardware hardware, Journal* journal,
                   Watch& watch) {
  if (problem.model.norms() == 0) return fit_summed(problem, plan, hardware, journal, watch);
  const SummedProblem summed(problem, watch, hardware.threads);
  return fit_summed(*summed, plan, hardware, journal, watch);
}

Solution fit_once(const Problem& problem, const FitPlan& plan, Hardware hardware, Watch& watch) {
  const Starter starter(problem, plan, hardware.threads, nullptr, watch);
  const std::unique_ptr<Backend> backend = make_backend(hardware, watch);
  const std::unique_ptr<Engine> engine =
      starter.started(*backend, backend->members_for(problem, {}, 1), 0);
  sweep_phase(*engine, starter.fitting(), watch);
  return read_solutions(*engine)[0];
}

}  // namespace bnmf
