#include <string>

#include "cpu/backend.h"
#include "r_bridge.h"
#include "solvers/point_fit.h"

namespace bnmf::r {
namespace {

Phase as_phase(const List& arguments) {
  const auto method = field<std::string>(arguments, "method");
  const List control = arguments["control"];
  Phase phase{Rule::kCollapsed, field<int>(control, "max_sweeps"), field<double>(control, "tol"),
              field<bool>(control, "momentum")};
  if (method == "vb") phase.rule = Rule::kVb;
  if (method == "em") phase.rule = Rule::kEm;
  return phase;
}

List trace_columns(const Trace& trace) {
  std::vector<double> moved;
  std::vector<double> objective;
  std::vector<bool> discarded;
  for (const Step& step : trace.steps) {
    moved.push_back(step.moved);
    objective.push_back(step.objective);
    discarded.push_back(step.discarded);
  }
  return List::create(Named("moved") = moved, Named("objective") = objective,
                      Named("discarded") = discarded);
}

List point_fit(const List& arguments, Watch& watch) {
  const Problem problem = as_problem(arguments);
  FitPlan plan{as_phase(arguments), field<int>(arguments, "warm_up"),
               field<int>(arguments, "restarts"), as_seed(arguments), std::nullopt};
  if (SEXP start = arguments["start"]; start != R_NilValue) plan.start = as_margins(start, problem);

  const PointFit fit = fit_point(problem, plan, as_placement(arguments), watch);
  return List::create(Named("features") = feature_matrix(fit.margins.features, problem.rank),
                      Named("samples") = sample_matrix(fit.margins.samples, problem.rank),
                      Named("trace") = trace_columns(fit.trace),
                      Named("converged") = fit.trace.converged,
                      Named("log_lik") = fit.log_likelihood, Named("scores") = fit.scores);
}

List fold_in(const List& arguments, Watch& watch) {
  const Problem problem = as_problem(arguments);
  const cpu::FoldIn result =
      cpu::fold_in(problem, as_phase(arguments), field<int>(arguments, "threads"), watch);
  return List::create(Named("samples") = sample_matrix(result.margins, problem.rank),
                      Named("unconverged") = result.unconverged);
}

const Routines kRoutines{{"point_fit", point_fit}, {"fold_in", fold_in}};

}  // namespace
}  // namespace bnmf::r
