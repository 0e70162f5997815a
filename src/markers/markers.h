// Each feature as a regression of its counts y on the samples' tokens of each component, theta:
// the mean of y[j] is G[batch of j] theta[, j]' w. A sandwich variance then tests the elements of w
// against each other without a model of the noise, and from the non-zeros alone. G is estimated
// afresh: the fit's own G offsets the fit's w wherever a component goes with a batch, and to hold
// it fixed would hand that w back as a finding.
#pragma once

#include "base/watch.h"
#include "data/counts.h"

namespace bnmf {

// The two sparse matrices are transposed: each of their columns is a feature.
struct MarkerProblem {
  Counts counts;
  Counts missing;  // empty if every cell was observed
  int rank = 0;
  const double* theta = nullptr;  // rank by samples
  int batches = 1;
  const int* batch = nullptr;      // of each sample, from 0
  const double* pooled = nullptr;  // each component's tokens, to compare one with the rest pooled
};

// Writes two matrices of rank by features: w, and the weakest z of w[k] > w[l] over every other l,
// or else the z of w[k] > the others' pooled w.
void test_markers(const MarkerProblem& problem, double* w, double* z, int threads, Watch& watch);

}  // namespace bnmf
