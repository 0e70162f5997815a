#include "markers/markers.h"

#include <algorithm>
#include <cmath>
#include <future>
#include <limits>
#include <vector>

#include "base/cpu/flush_denormals.h"
#include "base/memory.h"
#include "base/pool.h"
#include "markers/others.h"
#include "markers/regression.h"

namespace bnmf {
namespace {

void take_missing(const Counts& by_feature, int i, Observations& missing) {
  if (by_feature.non_zeros == 0) return;
  missing.sample.assign(by_feature.feature + by_feature.start[i],
                        by_feature.feature + by_feature.start[i + 1]);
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

void test_markers(const MarkerProblem& problem, double* w, double* z, Hardware hardware,
                  Watch& watch) {
  const Data& data = problem.fit.data;
  const Model& model = problem.fit.model;
  const int rank = model.rank;
  const int features = data.counts.features;
  const double square = 1.0 * rank * rank;
  const double lines = data.non_zeros() + 1.0 * features * (rank + model.batches);
  Pool pool(useful_threads(lines * square, hardware.threads), watch);
  const double longest =
      std::min(*std::max_element(data.feature_totals, data.feature_totals + features),
               1.0 * data.counts.samples);
  require_host_memory(
      8 * (square * (2.0 * model.batches + 64) + (rank + 16.0) * data.counts.samples) +
      8 * (5 * square + (rank + 16.0) * (6 * model.batches + longest)) * pool.size());

  Others others(problem, hardware, watch);
  Theta theta(rank, data.counts.samples);
  Design design(theta, data.batch, model.batches);
  if (hardware.gpu >= 0 && model.batches <= cuda::CellSums::kMostBatches)
    design.gpu = cuda::make_cell_sums(theta, data.batch, model.batches, hardware);
  std::vector<Regression> regressions;
  regressions.reserve(pool.size());
  for (int thread = 0; thread < pool.size(); ++thread)
    regressions.emplace_back(design, thread, watch);
  std::vector<Observations> missing(pool.size());
  ByFeature by_feature(data, problem.weights, pool, problem.most_cells);
  for (int part = 0; part < problem.parts; ++part) {
    std::vector<int> tested;
    for (int i = 0; i < features; ++i) {
      if (problem.part[i] == part) tested.push_back(i);
    }
    // The longest first, so that the threads end together.
    std::stable_sort(tested.begin(), tested.end(),
                     [&](int a, int b) { return data.feature_totals[a] > data.feature_totals[b]; });
    // The threads need not wait for a GPU, unless both read shards.
    const bool meanwhile = hardware.gpu >= 0 && data.source == nullptr;
    std::future<void> choosing = std::async(meanwhile ? std::launch::async : std::launch::deferred,
                                            [&] { by_feature.choose(tested); });
    others.place(part);
    choosing.get();
    others.read(part, pool, theta);
    design.add_up(pool);
    const auto test = [&](int place, const Observations& seen, int thread) {
      [[maybe_unused]] const cpu::FlushDenormals flush;
      const int i = tested[place];
      take_missing(data.missing_by_feature, i, missing[thread]);
      Regression& regression = regressions[thread];
      const Eigen::Map<const Eigen::MatrixXd> fitted(model.known_w, features, rank);
      regression.run(fitted.row(i).transpose(), seen, missing[thread]);
      for (int k = 0; k < rank; ++k) {
        const std::size_t at = line_offset(features, k) + i;
        w[at] = regression.w()[k];
        z[at] = problem.pooled != nullptr
                    ? pooled_z(regression.w(), regression.variance(), k, problem.pooled)
                    : weakest_z(regression.w(), regression.variance(), k);
      }
      watch.advance(1);
    };
    by_feature.for_each(test);
  }
}

}  // namespace bnmf
