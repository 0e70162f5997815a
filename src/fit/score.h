// Sums over the non-zeros of a matrix X that involve P = W H, in double. Under batches, P has a
// factor for each feature and batch.
#pragma once

#include "base/watch.h"
#include "data/counts.h"

namespace bnmf {

struct Product {
  const double* w_by_feature;  // W transposed
  const double* h;
  int rank;
  int batches = 0;
  const double* factors = nullptr;  // with the batches of a feature side by side
  const int* batch = nullptr;       // of each sample
  bool rough = false;               // whether single precision will do for P
};

// The sum of X log P, where each column of P is scaled to sum to one outside the `missing` cells.
double sum_log_product(const Counts& counts, const Counts& missing, Product product, int threads,
                       Watch& watch);

// The log probability of X without its terms -P - log(X!), where P is the mean of a Poisson; or
// with each feature's c in `clumps`, the mean number of tables of a negative binomial.
double sum_log_mass(const Counts& counts, Product product, const double* clumps, int threads,
                    Watch& watch);

// The sum of X P^power.
double sum_power_product(const Counts& counts, int power, Product product, int threads,
                         Watch& watch);

// Writes X'W.
void project(const Counts& counts, const double* w_by_feature, int rank, double* out, int threads,
             Watch& watch);

}  // namespace bnmf
