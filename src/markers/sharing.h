// Shares each feature's counts among the components, group by group of samples. The samples' tokens
// theta are held, and each group learns its own weights w of the feature, by EM:
//   N[k] = sum over the group's j of y[j] w[k] theta[k, j] / (theta[, j]' w)
//   w[k] = (N[k] + kPrior start[k]) / (exposure[k] + kPrior)
// Sharing once by the fit's w would spread a change in one component over all of them.
#pragma once

#include <vector>

#include "base/watch.h"
#include "data/data.h"

namespace bnmf {

struct SharingProblem {
  Data data;
  std::vector<int> features;  // those to share
  int rank = 0;
  int groups = 0;
  const int* group = nullptr;        // of each sample, from 0
  const double* theta = nullptr;     // rank by samples; no column is zero if its sample has counts
  const double* start = nullptr;     // rank by features, all positive
  const double* exposure = nullptr;  // rank by groups by features: the counts expected at w = 1
};

// Writes N, in the shape of the exposure.
void share_by_group(const SharingProblem& problem, double* shared, int threads, Watch& watch);

}  // namespace bnmf
