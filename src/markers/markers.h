// Each feature as a regression of its counts y on the samples' tokens of each component, theta:
// the mean of y[j] is G[batch of j] theta[, j]' w. A sandwich variance then tests the elements of w
// against each other without a model of the noise, and from the non-zeros alone. G is estimated
// afresh: the fit's own G offsets the fit's w wherever a component goes with a batch, and to hold
// it fixed would hand that w back as a finding.
#pragma once

#include "base/hardware.h"
#include "base/watch.h"
#include "markers/by_feature.h"
#include "sweep/problem.h"
#include "sweep/schedule.h"

namespace bnmf {

// The features are dealt into parts, and each part is tested on the theta that the others give.
struct MarkerProblem {
  // Every component is known, on the scale of tables. There is a batch or more, whose factors are
  // held.
  Problem fit;
  const double* factors = nullptr;  // batches by features; null if all are one
  Phase placing;

  int parts = 0;
  const int* part = nullptr;    // of each feature, from 0
  const int* fitted = nullptr;  // 0 for a feature that the fit lacks, which places no sample

  // Rank by batches: what a theta of one expects.
  const double* norms = nullptr;         // tokens
  const double* whole_norms = nullptr;   // tables
  const double* others_norms = nullptr;  // for each part, the tables outside it

  const double* sizes = nullptr;    // each sample's tokens
  const double* weights = nullptr;  // and what they weigh

  const double* pooled = nullptr;  // each component's tokens, to compare one with the rest pooled

  double most_cells = ByFeature::kMostCells;  // that are held by feature at one time
};

// Writes two matrices of features by rank: w, and the weakest z of w[k] > w[l] over every other l,
// or else the z of w[k] > the others' pooled w.
void test_markers(const MarkerProblem& problem, double* w, double* z, Hardware hardware,
                  Watch& watch);

}  // namespace bnmf
