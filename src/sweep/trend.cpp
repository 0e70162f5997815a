#include "sweep/trend.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace bnmf {

// From the commonest feature down, the knots take ever more features, since the top of the trend
// has most of the tokens. Their windows overlap by half. Even the first is wide: a common feature
// can have a component to itself, and then seems to have no noise.
void lay_knots(const Problem& problem, const Clumping& clumping) {
  constexpr double kFewestTokens = 5;
  constexpr int kNarrowest = 9;
  const Data& data = problem.data;
  const double* totals = data.feature_totals;
  std::vector<int> order;
  for (int i = 0; i < data.counts.features; ++i) {
    if (totals[i] >= kFewestTokens) order.push_back(i);
  }
  if (order.empty()) {
    std::fill_n(clumping.place, data.counts.features, kOutlier);
    return;
  }
  std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return totals[a] > totals[b]; });

  const int count = static_cast<int>(order.size());
  const int first = std::max(std::min(std::max(4 * problem.model.rank, 60), count / 2), kNarrowest);
  const double growth = std::max(1.6, std::pow(1.0 * count / first, 1.0 / (kKnots - 4)));
  std::vector<double> levels;  // the log of each knot's median total
  const auto add_knot = [&](int begin, int end) {
    int* list = clumping.knot_features + levels.size() * (kKnotFeatures + 1);
    const int taken = list[0] = std::min(end - begin, kKnotFeatures);
    for (int at = 0; at < taken; ++at)
      list[at + 1] = order[begin + static_cast<int>((at + 0.5) * (end - begin) / taken)];
    levels.push_back(std::log(totals[list[1 + taken / 2]]));
  };
  for (int end = first; end < count; end = static_cast<int>(std::ceil(end * growth)))
    add_knot(levels.empty() ? 0 : static_cast<int>(end / (growth * growth)), end);
  const int last_quarter = std::max(count - std::max(count / 4, kNarrowest), 0);
  add_knot(std::min(static_cast<int>(count / (growth * growth)), last_quarter), count);
  do add_knot(last_quarter, count);
  while (levels.size() <= kSlopeKnot);

  for (int i = 0; i < data.counts.features; ++i) {
    const double level = std::log(std::max(totals[i], 1.0));
    const auto below =
        std::find_if(levels.begin(), levels.end(), [&](double at) { return at < level; });
    if (below == levels.begin()) {
      const double run = std::max(levels[0] - levels[kSlopeKnot], 0.5);
      clumping.place[i] = std::max((levels[0] - level) / run, -3.0);
      continue;
    }
    clumping.place[i] = static_cast<double>(below - levels.begin() - 1);
    if (below != levels.end()) clumping.place[i] += (below[-1] - level) / (below[-1] - *below);
  }
  for (const int i : problem.model.outliers) clumping.place[i] += kOutlier;
}

}  // namespace bnmf
