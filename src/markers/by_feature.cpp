#include "markers/by_feature.h"

#include <algorithm>
#include <numeric>

#include "base/memory.h"

namespace bnmf {
namespace {

constexpr double kMostHeldCells = 1e8;

// The chosen features' cells in some consecutive samples, which are few enough to be sorted in the
// cache.
class Slab {
 public:
  // slot[i] is the place of feature i among the `chosen`, or -1.
  void take(const Counts& counts, Range samples, int first_sample, const int* slot, int chosen,
            const double* weight, std::vector<int>& found) {
    const int begin = counts.start[samples.begin];
    const int end = counts.start[samples.end];
    found.resize(std::max<std::size_t>(found.size(), end - begin + std::size_t{1}));
    // No branch could be predicted, so what is left out is written too, and then overwritten.
    int size = 0;
    for (int at = begin; at < end; ++at) {
      found[size] = at;
      size += slot[counts.feature[at]] >= 0;
    }
    start_.assign(chosen + std::size_t{2}, 0);
    for (int t = 0; t < size; ++t) ++start_[slot[counts.feature[found[t]]] + 2];
    std::partial_sum(start_.begin(), start_.end(), start_.begin());
    cells_.resize(size);
    for (int t = 0, j = samples.begin; t < size; ++t) {
      const int at = found[t];
      while (at >= counts.start[j + 1]) ++j;
      cells_[start_[slot[counts.feature[at]] + 1]++] = {
          first_sample + j, static_cast<float>(counts.value[at] * weight[first_sample + j])};
    }
  }

  void prefetch(int slot) const { __builtin_prefetch(cells_.data() + start_[slot]); }

  void append(int slot, Observations& to) const {
    for (int at = start_[slot]; at < start_[slot + 1]; ++at) {
      if (cells_[at].count == 0) continue;
      to.sample.push_back(cells_[at].sample);
      to.count.push_back(cells_[at].count);
    }
  }

 private:
  struct Cell {
    int sample;
    float count;
  };

  std::vector<int> start_;
  std::vector<Cell> cells_;
};

std::vector<Slab> cut_slabs(const Data& data, const std::vector<int>& slot, int chosen,
                            const double* weight, Pool& pool) {
  const double cells = std::max(5e5, 64.0 * chosen);
  std::vector<Slab> slabs;
  std::vector<std::vector<int>> room(pool.size());
  data.for_each_block(pool.watch(), [&](const Counts& counts, const SampleBlock& block) {
    const std::size_t first = slabs.size();
    const int count = static_cast<int>(counts.non_zeros / cells) + 1;
    slabs.resize(first + count);
    pool.for_each(count, [&](std::int64_t part, int thread) {
      slabs[first + part].take(counts, balanced_part(counts, static_cast<int>(part), count),
                               block.first_sample, slot.data(), chosen, weight, room[thread]);
    });
  });
  return slabs;
}

}  // namespace

void for_each_feature(const Data& data, const std::vector<int>& features, const double* weight,
                      Pool& pool, const UseFeature& use) {
  std::vector<Observations> room(pool.size());
  for (int first = 0, count = static_cast<int>(features.size()); first < count;) {
    std::vector<int> slot(data.counts.features, -1);
    int chosen = 0;
    double cells = 0;
    for (; first + chosen < count && cells < kMostHeldCells; ++chosen) {
      const int i = features[first + chosen];
      slot[i] = chosen;
      cells += std::min(data.feature_totals[i], 1.0 * data.counts.samples);
    }
    require_host_memory(9 * std::min(cells, data.non_zeros()));
    const std::vector<Slab> slabs = cut_slabs(data, slot, chosen, weight, pool);
    pool.for_each(chosen, [&](std::int64_t item, int thread) {
      const int own = static_cast<int>(item);
      Observations& seen = room[thread];
      seen.sample.clear();
      seen.count.clear();
      for (std::size_t s = 0; s < slabs.size(); ++s) {
        slabs[std::min(s + 4, slabs.size() - 1)].prefetch(own);
        slabs[s].append(own, seen);
      }
      use(first + own, seen, thread);
    });
    first += chosen;
  }
}

}  // namespace bnmf
