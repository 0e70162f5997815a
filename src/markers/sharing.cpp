#include "markers/sharing.h"

#include <algorithm>

#include "base/eigen.h"
#include "markers/by_feature.h"
#include "markers/lines.h"

namespace bnmf {
namespace {

constexpr int kSteps = 50;
constexpr double kPrior = 40;

using Given = Eigen::Map<const Eigen::VectorXd>;

// N, from a feature's cells in one group.
Eigen::VectorXd share(const Observations& cells, const Given& start, const Given& exposure,
                      Lines& lines, Watch& watch) {
  Eigen::VectorXd w = start;
  Eigen::VectorXd tokens = Eigen::VectorXd::Zero(w.size());
  lines.gather(cells.sample, true);
  for (int step = 0; step < kSteps && cells.size() > 0; ++step) {
    tokens.setZero();
    cpu::for_tiles({0, cells.size()}, [&](Range tile) {
      double ratio[cpu::kTileLines];
      lines.multiply(tile, w.data(), ratio);
      for (int t = 0; t < tile.end - tile.begin; ++t)
        ratio[t] = cells.count[tile.begin + t] / ratio[t];
      lines.add(tile, ratio, tokens.data());
    });
    tokens.array() *= w.array();
    w = (tokens + kPrior * start).array() / (exposure.array() + kPrior);
    if (cells.size() > cpu::kTileLines) watch.check();
  }
  return tokens;
}

}  // namespace

void share_by_group(const SharingProblem& problem, double* shared, int threads, Watch& watch) {
  const int rank = problem.rank;
  require_host_memory((rank + 16.0) * problem.data.counts.samples *
                      (4 + 8.0 * threads / problem.groups));
  Theta theta(rank, problem.data.counts.samples);
  for (int j = 0; j < theta.samples; ++j)
    std::copy_n(problem.theta + line_offset(rank, j), rank, theta.line(j));
  Pool pool(useful_threads(1.0 * kSteps * rank * problem.data.non_zeros(), threads), watch);
  std::vector<Lines> lines(pool.size(), Lines(theta));
  std::vector<std::vector<Observations>> groups(pool.size(),
                                                std::vector<Observations>(problem.groups));
  const std::vector<double> weights(theta.samples, 1);
  const auto share_feature = [&](int place, const Observations& seen, int thread) {
    for (int t = 0; t < seen.size(); ++t) {
      Observations& cells = groups[thread][problem.group[seen.sample[t]]];
      cells.sample.push_back(seen.sample[t]);
      cells.count.push_back(seen.count[t]);
    }
    std::size_t at = line_offset(rank, problem.groups) * place;
    for (Observations& cells : groups[thread]) {
      Eigen::Map<Eigen::VectorXd>(shared + at, rank) =
          share(cells, {problem.start + line_offset(rank, place), rank},
                {problem.exposure + at, rank}, lines[thread], watch);
      cells.sample.clear();
      cells.count.clear();
      at += rank;
    }
    watch.advance(1);
  };
  ByFeature by_feature(problem.data, weights.data(), pool);
  by_feature.choose(problem.features);
  by_feature.for_each(share_feature);
}

}  // namespace bnmf
