// The counts feature by feature, from a matrix or from shards, which hold them sample by sample.
#pragma once

#include <cstdint>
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

class ByFeature {
 public:
  using Use = std::function<void(int place, const Observations& seen, int thread)>;

  static constexpr double kMostCells = 1e8;

  // A sample's counts are multiplied by its `weight`, and left out if that is zero.
  ByFeature(const Data& data, const double* weight, Pool& pool, double most_cells = kMostCells);

  // Takes features with about `most_cells` non-zeros at most, in one reading of the counts.
  void choose(const std::vector<int>& features);

  // Calls use() on the pool's threads, with each place among the chosen features. It reads the
  // counts again for those that choose() had to leave.
  void for_each(const Use& use);

 private:
  struct Cell {
    int sample;
    float count;
  };

  // The chosen features' cells in some consecutive samples, which are few enough to be sorted in
  // the cache.
  struct Slab {
    std::vector<int> start;
    std::vector<Cell> cells;
  };

  void take(int first);
  void cut_slabs(int chosen);
  void fill(Slab& slab, const Counts& counts, Range samples, int first_sample,
            std::vector<int>& found) const;
  void collect(int slot, Observations& seen) const;

  const Data& data_;
  const double* weight_;
  Pool& pool_;
  double most_cells_;
  std::vector<int> features_;
  Range taken_{};  // of those
  std::vector<std::uint8_t> is_chosen_;
  std::vector<int> slot_;  // of each chosen feature
  std::vector<Slab> slabs_;
  std::vector<std::vector<int>> found_;
  std::vector<Observations> seen_;
};

}  // namespace bnmf
