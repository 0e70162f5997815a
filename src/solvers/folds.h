#pragma once

#include <cstdint>
#include <vector>

#include "core/counts.h"
#include "core/watch.h"

namespace bnmf {

struct OwnedCounts {
  std::vector<int> start;
  std::vector<int> feature;
  std::vector<double> value;

  Counts view(int features) const {
    return {features,       static_cast<int>(start.size()) - 1,
            start.back(),   start.data(),
            feature.data(), value.data()};
  }
};

struct Fold {
  OwnedCounts train;
  OwnedCounts test;
};

// Deals each token of whole counts to one of the folds, at random.
std::vector<Fold> deal_folds(const Counts& counts, int folds, std::uint64_t seed, int threads,
                             Watch& watch);

}  // namespace bnmf
