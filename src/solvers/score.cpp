#include "solvers/score.h"

#include <Eigen/Core>
#include <cmath>

#include "core/pool.h"

namespace bnmf {

double sum_log_product(const Counts& counts, const double* w_by_feature, const double* h, int rank,
                       int threads, Watch& watch) {
  const Eigen::Map<const Eigen::MatrixXd> features(w_by_feature, rank, counts.features);
  const Eigen::Map<const Eigen::MatrixXd> samples(h, rank, counts.samples);
  Eigen::VectorXd scores(counts.samples);
  Pool pool(useful_threads(1.0 * counts.non_zeros * rank, threads), watch);
  pool.for_each(counts.samples, [&](std::int64_t j, int /*worker*/) {
    double score = 0;
    for (int at = counts.start[j]; at < counts.start[j + 1]; ++at) {
      if (counts.value[at] == 0) continue;
      score += counts.value[at] * std::log(features.col(counts.feature[at]).dot(samples.col(j)));
    }
    scores[j] = score;
    watch.advance(1);
  });
  return scores.sum();
}

}  // namespace bnmf
