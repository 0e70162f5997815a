#pragma once

#include <functional>
#include <vector>

#include "data/data.h"

namespace bnmf {

// A copy in memory of some of a worker's samples.
class Subset {
 public:
  // Whether the sample at this place of the subset leaves out the feature.
  using Omits = std::function<bool(int place, int feature)>;

  // The `samples` must not descend. Without any, it holds one empty sample.
  Subset(const Data& data, std::vector<int> samples, Watch& watch, const Omits& omits = nullptr);

  const std::vector<int>& samples() const { return samples_; }

  // It has no sums yet: see data/sums.h.
  Data data() const;

 private:
  int features_;
  std::vector<int> samples_;
  OwnedCounts counts_{{0}, {}, {}};
  OwnedCounts missing_{{0}, {}, {}};
  OwnedCounts missing_by_feature_;
  std::vector<int> batch_;
};

}  // namespace bnmf
