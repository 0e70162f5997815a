// Scores components on samples that they were not fitted to. The features are dealt into parts. For
// each part a sample is placed by all the others, and then predicts how the part's tokens fall.
#pragma once

#include <vector>

#include "data/subset.h"
#include "data/sums.h"
#include "sweep/backend.h"

namespace bnmf {

constexpr int kFeatureParts = 5;

class Completion {
 public:
  // Of some `samples`, in ascending order. `parts` has each feature's, and must outlive it.
  Completion(const Data& data, const std::vector<int>& samples, const int* parts, Watch& watch);

  // Each sample's log probability for each of its tokens; not a number if it has none. All the
  // model's components are known, on the scale of tables, and any clumps are held. `factors` has
  // the model's batches side by side for each feature.
  std::vector<double> scores(const Model& model, const double* factors, Backend& backend,
                             Watch& watch) const;

 private:
  const int* parts_;
  Subset whole_;
  Subset reduced_;  // each sample once for each part, without that part
  Sums sums_;
  std::vector<int> groups_;  // of those: the sample's batch and the part, as one number
};

}  // namespace bnmf
