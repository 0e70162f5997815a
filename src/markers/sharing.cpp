#include "markers/sharing.h"

#include "base/eigen.h"
#include "base/pool.h"

namespace bnmf {
namespace {

constexpr int kSteps = 50;
constexpr double kPrior = 40;

}  // namespace

void share_by_group(const SharingProblem& problem, double* shared, int threads, Watch& watch) {
  using Given = Eigen::Map<const Eigen::MatrixXd>;
  const Counts& counts = problem.counts;
  const int rank = problem.rank;
  const std::int64_t size = std::int64_t{rank} * problem.groups;
  const Given theta(problem.theta, rank, counts.features);
  Pool pool(useful_threads(1.0 * kSteps * rank * counts.non_zeros, threads), watch);
  pool.for_each(counts.samples, [&](std::int64_t feature, int /*thread*/) {
    const Given start(problem.start + feature * rank, rank, 1);
    const Given exposure(problem.exposure + feature * size, rank, problem.groups);
    Eigen::Map<Eigen::MatrixXd> tokens(shared + feature * size, rank, problem.groups);
    Eigen::MatrixXd w = start.replicate(1, problem.groups);
    for (int step = 0; step < kSteps; ++step) {
      tokens.setZero();
      for (int at = counts.start[feature]; at < counts.start[feature + 1]; ++at) {
        const int group = problem.group[counts.feature[at]];
        const auto own = theta.col(counts.feature[at]);
        tokens.col(group) += counts.value[at] / own.dot(w.col(group)) * own;
      }
      tokens.array() *= w.array();
      w = (tokens.colwise() + kPrior * start.col(0)).array() / (exposure.array() + kPrior);
      watch.check();
    }
    watch.advance(1);
  });
}

}  // namespace bnmf
