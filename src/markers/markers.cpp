#include "markers/markers.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "base/memory.h"
#include "base/pool.h"
#include "markers/regression.h"

namespace bnmf {
namespace {

Design design_of(const MarkerProblem& problem, Watch& watch) {
  const int rank = problem.rank;
  Design design{{problem.theta, rank, problem.counts.features},
                problem.batch,
                Eigen::MatrixXd::Zero(rank, problem.batches),
                std::vector<Eigen::MatrixXd>(problem.batches, Eigen::MatrixXd::Zero(rank, rank))};
  for (int j = 0; j < design.theta.cols(); ++j) {
    const auto theta = design.theta.col(j);
    design.sums.col(problem.batch[j]) += theta;
    design.squares[problem.batch[j]].noalias() += theta * theta.transpose();
    watch.check();
  }
  return design;
}

Observations of_feature(const Counts& cells, std::int64_t i) {
  if (cells.non_zeros == 0) return {0, nullptr, nullptr};
  const int first = cells.start[i];
  return {cells.start[i + 1] - first, cells.feature + first, cells.value + first};
}

double weakest_z(const Eigen::VectorXd& w, const Eigen::MatrixXd& variance, int k) {
  double weakest = std::numeric_limits<double>::infinity();
  for (int l = 0; l < w.size(); ++l) {
    if (l == k) continue;
    const double spread = variance(k, k) + variance(l, l) - 2 * variance(k, l);
    weakest = std::min(weakest, spread > 0 ? (w[k] - w[l]) / std::sqrt(spread) : 0);
  }
  return weakest;
}

double pooled_z(const Eigen::VectorXd& w, const Eigen::MatrixXd& variance, int k,
                const double* tokens) {
  Eigen::VectorXd contrast = Eigen::Map<const Eigen::VectorXd>(tokens, w.size());
  contrast[k] = 0;
  contrast /= -contrast.sum();
  contrast[k] = 1;
  const double spread = contrast.dot(variance * contrast);
  return spread > 0 ? contrast.dot(w) / std::sqrt(spread) : 0;
}

}  // namespace

void test_markers(const MarkerProblem& problem, double* w, double* z, int threads, Watch& watch) {
  const Counts& counts = problem.counts;
  const int rank = problem.rank;
  const int features = counts.samples;
  const double square = 1.0 * rank * rank;
  const double lines = counts.non_zeros + 1.0 * features * (rank + problem.batches);
  Pool pool(useful_threads(lines * square, threads), watch);
  require_host_memory(sizeof(double) * (square * (problem.batches + 5.0 * pool.size()) +
                                        6.0 * rank * problem.batches * pool.size()));

  const Design design = design_of(problem, watch);
  std::vector<Regression> regressions(pool.size(), Regression(design, watch));
  pool.for_each(features, [&](std::int64_t item, int thread) {
    const Observations seen = of_feature(counts, item);
    const Observations missing = of_feature(problem.missing, item);
    Regression& regression = regressions[thread];
    regression.estimate(seen, missing);
    const Eigen::MatrixXd& variance = regression.variance(seen, missing);
    for (int k = 0; k < rank; ++k) {
      w[item * rank + k] = regression.w()[k];
      z[item * rank + k] = problem.pooled != nullptr
                               ? pooled_z(regression.w(), variance, k, problem.pooled)
                               : weakest_z(regression.w(), variance, k);
    }
    watch.advance(1);
  });
}

}  // namespace bnmf
