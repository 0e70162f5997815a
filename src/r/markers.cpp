#include "markers/markers.h"

#include <vector>

#include "markers/rows.h"
#include "markers/sharing.h"
#include "r/bridge.h"

namespace bnmf::r {
namespace {

List markers(const List& arguments, Watch& watch) {
  MarkerProblem problem;
  problem.counts = as_counts(arguments["by_feature"]);
  if (SEXP missing = optional(arguments, "missing"); missing != R_NilValue)
    problem.missing = as_counts(missing);
  const int features = problem.counts.samples;
  const auto batch = field<std::vector<int>>(arguments, "batch");
  problem.rank = field<int>(arguments, "rank");
  problem.theta = doubles(arguments, "theta", 1.0 * problem.rank * problem.counts.features);
  problem.batches = field<int>(arguments, "batches");
  problem.batch = batch.data();
  if (optional(arguments, "pooled") != R_NilValue)
    problem.pooled = doubles(arguments, "pooled", problem.rank);
  Rcpp::NumericMatrix w(problem.rank, features);
  Rcpp::NumericMatrix z(problem.rank, features);
  test_markers(problem, w.begin(), z.begin(), field<int>(arguments, "threads"), watch);
  return List::create(Named("w") = w, Named("z") = z);
}

List share(const List& arguments, Watch& watch) {
  SharingProblem problem;
  problem.counts = as_counts(arguments["by_feature"]);
  const auto group = field<std::vector<int>>(arguments, "group");
  problem.rank = field<int>(arguments, "rank");
  problem.groups = field<int>(arguments, "groups");
  problem.group = group.data();
  const double weights = 1.0 * problem.rank * problem.counts.samples;
  problem.theta = doubles(arguments, "theta", 1.0 * problem.rank * problem.counts.features);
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

const Routines kRoutines{{"markers", markers}, {"share_by_group", share}, {"take_rows", take_rows}};

}  // namespace
}  // namespace bnmf::r
