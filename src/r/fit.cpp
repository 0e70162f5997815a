#include <string>

#include "fit/matching.h"
#include "fit/place.h"
#include "fit/point_fit.h"
#include "r/tasks.h"

namespace bnmf::r {

Phase as_phase(const List& plan, const Model& model) {
  const auto method = field<std::string>(plan, "method");
  const List control = plan["control"];
  Phase phase{collapsed_rule(model), field<int>(control, "max_sweeps"),
              field<double>(control, "tol"), field<bool>(control, "momentum")};
  if (method == "vb") phase.rule = Rule::kVb;
  if (method == "em") phase.rule = Rule::kEm;
  phase.learns = !model.is_plain();
  constexpr double kTinyPrior = 0.05;
  phase.calms = objective_of(phase.rule) == Objective::kNone && phase.tol > 0 &&
                model.known < model.rank &&
                std::min(model.prior.alpha[0], model.prior.beta.back()) < kTinyPrior;
  return phase;
}

namespace {

class PointTask final : public Task {
 public:
  explicit PointTask(const List& arguments) : Task(arguments) {
    const List plan = arguments["plan"];
    plan_.phase = as_phase(plan, problem.model);
    plan_.warm_up = field_or(plan, "warm_up", 0);
    plan_.first_run = first_run_;
    plan_.restarts = runs_;
    plan_.seed = as_seed(plan);
    if (SEXP start = optional(plan, "start"); start != R_NilValue)
      plan_.start = as_solution(start, problem);
    plan_.staged = field_or(plan, "staged", false);
    plan_.rough_start = field_or(plan, "rough_start", false);
    plan_.paced = field_or(plan, "paced", false);
    plan_.scored = field_or(plan, "scored", true);
    plan_.kept_runs = field_or(plan, "kept_runs", 0);
  }

  void solve(Journal* journal, Watch& watch) override {
    fit_ = fit_point(problem, plan_, hardware_, journal, watch);
  }

  List result() const override {
    List runs;
    for (const std::vector<float>& lines : fit_.runs)
      runs.push_back(feature_matrix(lines, problem.model.rank));
    List result = solution_list(fit_.solution, problem, hardware_.threads);
    result["trace"] = trace_columns(fit_.trace);
    result["converged"] = fit_.trace.converged;
    result["log_lik"] = fit_.log_likelihood;
    result["scores"] = fit_.scores;
    result["runs"] = runs;
    return result;
  }

 private:
  FitPlan plan_;
  PointFit fit_;
};

List place_samples(const List& arguments, Watch& watch) {
  Problem problem = as_problem(arguments);
  problem.data.tokens = 1;  // The samples' total would change the rounding of the weights.
  const int threads = field<int>(arguments, "threads");
  const std::unique_ptr<Backend> backend =
      make_backend({field_or(arguments, "gpu", -1), threads}, watch);
  const Placed result =
      place(*placing_engine(problem, *backend), as_phase(arguments, problem.model), true);
  return List::create(Named("samples") = sample_matrix(result.margins, problem.model.rank, threads),
                      Named("unconverged") = result.unconverged);
}

List match(const List& arguments, Watch& /*watch*/) {
  const int size = field<int>(arguments, "size");
  return List::create(Named("columns") =
                          best_matching(doubles(arguments, "similarity", 1.0 * size * size), size));
}

const Tasks kTasks{{"point_fit", make_task<PointTask>}};
const Routines kRoutines{{"place", place_samples}, {"match", match}};

}  // namespace
}  // namespace bnmf::r
