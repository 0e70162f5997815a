#include <string>

#include "cpu/backend.h"
#include "r_bridge.h"
#include "solvers/cross_validation.h"
#include "solvers/matching.h"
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

List point_fit(const List& arguments, Watch& watch) {
  const Problem problem = as_problem(arguments);
  FitPlan plan{as_phase(arguments), field<int>(arguments, "warm_up"),
               field<int>(arguments, "restarts"), as_seed(arguments), std::nullopt};
  if (SEXP start = arguments["start"]; start != R_NilValue) plan.start = as_margins(start, problem);

  plan.rough_start = optional(arguments, "rough_start") != R_NilValue;
  if (optional(arguments, "kept_runs") != R_NilValue)
    plan.kept_runs = field<int>(arguments, "kept_runs");

  const PointFit fit = fit_point(problem, plan, as_placement(arguments), watch);
  List runs(static_cast<int>(fit.runs.size()));
  for (int run = 0; run < runs.size(); ++run)
    runs[run] = feature_matrix(fit.runs[run], problem.rank);
  return List::create(
      Named("features") = feature_matrix(fit.margins.features, problem.rank),
      Named("samples") = sample_matrix(fit.margins.samples, problem.rank),
      Named("trace") = trace_columns(fit.trace), Named("converged") = fit.trace.converged,
      Named("log_lik") = fit.log_likelihood, Named("scores") = fit.scores, Named("runs") = runs);
}

List fold_in(const List& arguments, Watch& watch) {
  const Problem problem = as_problem(arguments);
  const cpu::FoldIn result =
      cpu::fold_in(problem, as_phase(arguments), field<int>(arguments, "threads"), watch);
  return List::create(Named("samples") = sample_matrix(result.margins, problem.rank),
                      Named("unconverged") = result.unconverged);
}

List cross_validate(const List& arguments, Watch& watch) {
  const auto ranks = field<std::vector<int>>(arguments, "ranks");
  const double* betas = doubles(arguments, "betas", static_cast<double>(ranks.size()));
  std::vector<Candidate> candidates;
  candidates.reserve(ranks.size());
  for (const int rank : ranks) candidates.push_back({rank, *betas++});
  Phase phase = as_phase(arguments);
  phase.seed = as_seed(arguments);
  const FoldScores scores =
      bnmf::cross_validate(as_problem(arguments), candidates, field<int>(arguments, "folds"), phase,
                           as_placement(arguments), watch);
  return List::create(Named("tokens") = scores.tokens, Named("sums") = scores.sums);
}

List match(const List& arguments, Watch& /*watch*/) {
  const int size = field<int>(arguments, "size");
  return List::create(Named("columns") =
                          best_matching(doubles(arguments, "similarity", 1.0 * size * size), size));
}

const Routines kRoutines{{"point_fit", point_fit},
                         {"fold_in", fold_in},
                         {"cross_validate", cross_validate},
                         {"match", match}};

}  // namespace
}  // namespace bnmf::r
