#include "r_bridge.h"
#include "solvers/gibbs.h"
#include "solvers/quantiles.h"

namespace bnmf::r {
namespace {

Rcpp::NumericVector draws_array(int rows, int columns, std::size_t draws) {
  Rcpp::NumericVector values = Rcpp::no_init(static_cast<R_xlen_t>(draws * rows * columns));
  values.attr("dim") = std::vector<int>{rows, columns, static_cast<int>(draws)};
  return values;
}

List gibbs(const List& arguments, Watch& watch) {
  const Problem problem = as_problem(arguments);
  const Counts& counts = problem.counts;
  const List control = arguments["control"];
  GibbsPlan plan;
  plan.start = as_margins(arguments["start"], problem);
  plan.chains = field<int>(control, "chains");
  plan.warm_up = field<int>(control, "warmup");
  plan.draws = field<int>(control, "draws");
  plan.thin = field<int>(control, "thin");
  plan.seed = as_seed(arguments);
  plan.w.draws = field<std::vector<int>>(arguments, "stored_w");
  plan.h.draws = field<std::vector<int>>(arguments, "stored_h");
  if (SEXP others = optional(arguments, "known_draws"); others != R_NilValue) {
    const double size = 1.0 * counts.features * problem.known;
    plan.known_draw_count = static_cast<int>(static_cast<double>(Rf_xlength(others)) / size);
    plan.known_draws = doubles(arguments, "known_draws", size * plan.known_draw_count);
  }

  const std::size_t stored = plan.h.draws.size() * plan.chains;
  Rcpp::NumericVector w =
      draws_array(counts.features, problem.rank - problem.known, plan.w.draws.size() * plan.chains);
  Rcpp::NumericVector h = draws_array(problem.rank, counts.samples, stored);
  Rcpp::NumericMatrix sizes(counts.samples, static_cast<int>(stored));
  plan.w.values = w.begin();
  plan.h.values = h.begin();
  plan.sizes = sizes.begin();

  const Chains chains = run_gibbs(problem, plan, as_placement(arguments), watch);
  List means(plan.chains);
  for (int chain = 0; chain < plan.chains; ++chain) {
    means[chain] =
        List::create(Named("features") = feature_matrix(chains.means[chain].features, problem.rank),
                     Named("samples") = sample_matrix(chains.means[chain].samples, problem.rank));
  }
  return List::create(Named("means") = means, Named("trace") = trace_columns(chains.trace),
                      Named("w") = w, Named("h") = h, Named("size") = sizes);
}

List intervals(const List& arguments, Watch& watch) {
  const auto rows = field<double>(arguments, "rows");
  const int draws = field<int>(arguments, "count");
  Rcpp::NumericVector lower(static_cast<R_xlen_t>(rows));
  Rcpp::NumericVector upper(static_cast<R_xlen_t>(rows));
  row_intervals(doubles(arguments, "draws", rows * draws), static_cast<std::size_t>(rows), draws,
                field<double>(arguments, "tail"), lower.begin(), upper.begin(),
                field<int>(arguments, "threads"), watch);
  return List::create(Named("lower") = lower, Named("upper") = upper);
}

const Routines kRoutines{{"gibbs", gibbs}, {"intervals", intervals}};

}  // namespace
}  // namespace bnmf::r
