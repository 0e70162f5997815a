// The counts feature by feature, from a matrix or from shards, which hold them sample by sample.
#pragma once

#include <functional>
#include <vector>

#include "base/pool.h"
#include "data/data.h"

namespace bnmf {

// A feature's non-zeros, or its missing cells, in the order of the samples.
struct Observations {
  int size() const { return static_cast<int>(sample.size()); }

  std::vector<int> sample;
  std::vector<double> count;
};

using UseFeature = std::function<void(int place, const Observations& seen, int thread)>;

// Calls use() on the pool's threads, with each place in `features`. A sample's counts are
// multiplied by its `weight`, and left out if that is zero. Shards are read once for every 1e8
// non-zeros of those features.
void for_each_feature(const Data& data, const std::vector<int>& features, const double* weight,
                      Pool& pool, const UseFeature& use);

}  // namespace bnmf
