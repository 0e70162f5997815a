#include "markers/markers.h"

#include <vector>

#include "markers/pairs.h"
#include "markers/rows.h"
#include "markers/sharing.h"
#include "r/tasks.h"

namespace bnmf::r {
namespace {

List markers(const List& arguments, Watch& watch) {
  MarkerProblem problem;
  problem.fit = as_problem(arguments);
  const Counts& counts = problem.fit.data.counts;
  const Model& model = problem.fit.model;
  const double norms = 1.0 * model.rank * model.batches;
  problem.factors = optional_doubles(arguments, "factors", 1.0 * model.batches * counts.features);
  problem.placing = as_phase(arguments, model);
  problem.placing.learns = false;
  problem.parts = field<int>(arguments, "parts");
  problem.part = indices(arguments, "part", counts.features, problem.parts);
  problem.fitted = indices(arguments, "fitted", counts.features, 2);
  problem.norms = doubles(arguments, "norms", norms);
  problem.whole_norms = doubles(arguments, "whole_norms", norms);
  problem.others_norms = doubles(arguments, "others_norms", norms * problem.parts);
  problem.sizes = doubles(arguments, "sizes", counts.samples);
  problem.weights = doubles(arguments, "weights", counts.samples);
  problem.pooled = optional_doubles(arguments, "pooled", model.rank);
  problem.most_cells = field_or(arguments, "most_cells", problem.most_cells);
  Rcpp::NumericMatrix w(counts.features, model.rank);
  Rcpp::NumericMatrix z(counts.features, model.rank);
  test_markers(problem, w.begin(), z.begin(), as_hardware(arguments), watch);
  return List::create(Named("w") = w, Named("z") = z);
}

List share(const List& arguments, Watch& watch) {
  SharingProblem problem;
  problem.data = as_data(arguments["data"]);
  const int samples = problem.data.counts.samples;
  problem.features = field<std::vector<int>>(arguments, "features");
  problem.rank = field<int>(arguments, "rank");
  problem.groups = field<int>(arguments, "groups");
  problem.group = indices(arguments, "group", samples, problem.groups);
  const double weights = static_cast<double>(problem.features.size()) * problem.rank;
  problem.theta = doubles(arguments, "theta", 1.0 * problem.rank * samples);
  problem.start = doubles(arguments, "start", weights);
  problem.exposure = doubles(arguments, "exposure", weights * problem.groups);
  Rcpp::NumericVector shared = Rcpp::no_init(static_cast<R_xlen_t>(weights * problem.groups));
  share_by_group(problem, shared.begin(), field<int>(arguments, "threads"), watch);
  return List::create(Named("shared") = shared);
}

List take_rows(const List& arguments, Watch& watch) {
  const Counts counts = as_counts(arguments["x"]);
  const auto row = field<std::vector<int>>(arguments, "row");
  Rcpp::IntegerVector start = Rcpp::no_init(counts.samples + 1);
  count_rows(counts, row.data(), start.begin(), watch);
  Rcpp::IntegerVector feature = Rcpp::no_init(start[counts.samples]);
  Rcpp::NumericVector value = Rcpp::no_init(start[counts.samples]);
  copy_rows(counts, row.data(), start.begin(), feature.begin(), value.begin(), watch);
  return List::create(Named("p") = start, Named("i") = feature, Named("x") = value);
}

List pairs(const List& arguments, Watch& watch) {
  const Counts counts = as_counts(arguments["x"]);
  const int size = Rf_length(arguments["first"]);
  return List::create(Named("both") =
                          count_pairs(counts, indices(arguments, "first", size, counts.features),
                                      indices(arguments, "second", size, counts.features), size,
                                      field<int>(arguments, "threads"), watch));
}

const Routines kRoutines{
    {"markers", markers}, {"share_by_group", share}, {"take_rows", take_rows}, {"pairs", pairs}};

}  // namespace
}  // namespace bnmf::r
