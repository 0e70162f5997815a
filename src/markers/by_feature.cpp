#include "markers/by_feature.h"

#include <algorithm>
#include <numeric>

#include "base/memory.h"

namespace bnmf {

ByFeature::ByFeature(const Data& data, const double* weight, Pool& pool, double most_cells)
    : data_(data),
      weight_(weight),
      pool_(pool),
      most_cells_(most_cells),
      slot_(data.counts.features),
      found_(pool.size()),
      seen_(pool.size()) {}

void ByFeature::fill(Slab& slab, const Counts& counts, Range samples, int first_sample,
                     std::vector<int>& found) const {
  const int begin = counts.start[samples.begin];
  const int end = counts.start[samples.end];
  found.resize(std::max<std::size_t>(found.size(), end - begin + std::size_t{1}));
  // No branch could be predicted, so what is left out is written too, and then overwritten.
  int* last = found.data();
  const std::uint8_t* is_chosen = is_chosen_.data();
  for (const int* feature = counts.feature + begin; feature != counts.feature + end; ++feature) {
    *last = static_cast<int>(feature - counts.feature);
    last += is_chosen[*feature];
  }
  const auto size = static_cast<std::size_t>(last - found.data());
  for (std::size_t t = 0; t < size; ++t) ++slab.start[slot_[counts.feature[found[t]]] + 2];
  std::partial_sum(slab.start.begin(), slab.start.end(), slab.start.begin());
  if (slab.cells.size() < size) slab.cells = std::vector<Cell>(size + size / 8);
  int j = samples.begin;
  for (std::size_t t = 0; t < size; ++t) {
    const int at = found[t];
    __builtin_prefetch(counts.value + found[std::min(t + 64, size - 1)]);
    while (at >= counts.start[j + 1]) ++j;
    slab.cells[slab.start[slot_[counts.feature[at]] + 1]++] = {
        first_sample + j, static_cast<float>(counts.value[at] * weight_[first_sample + j])};
  }
}

// They keep their memory for the next features.
void ByFeature::cut_slabs(int chosen) {
  const double cells = std::max(5e5, 16.0 * data_.counts.features);
  std::size_t first = 0;
  data_.for_each_block(pool_.watch(), [&](const Counts& counts, const SampleBlock& block) {
    const int count = static_cast<int>(counts.non_zeros / cells) + 1;
    slabs_.resize(std::max(slabs_.size(), first + count));
    pool_.for_each(count, [&](std::int64_t part, int thread) {
      Slab& slab = slabs_[first + part];
      slab.start.assign(chosen + std::size_t{2}, 0);
      fill(slab, counts, balanced_part(counts, static_cast<int>(part), count), block.first_sample,
           found_[thread]);
    });
    first += count;
  });
}

void ByFeature::collect(int slot, Observations& seen) const {
  std::size_t size = 0;
  for (const Slab& slab : slabs_) size += slab.start[slot + 1] - slab.start[slot];
  seen.sample.resize(size);
  seen.count.resize(size);
  size = 0;
  for (std::size_t s = 0; s < slabs_.size(); ++s) {
    const Slab& later = slabs_[std::min(s + 4, slabs_.size() - 1)];
    for (int at = later.start[slot]; at < later.start[slot + 1]; at += 8)
      __builtin_prefetch(&later.cells[at]);
    const Slab& slab = slabs_[s];
    for (int at = slab.start[slot], end = slab.start[slot + 1]; at < end; ++at) {
      const Cell cell = slab.cells[at];
      seen.sample[size] = cell.sample;
      seen.count[size] = cell.count;
      size += cell.count > 0 ? 1 : 0;
    }
  }
  seen.sample.resize(size);
  seen.count.resize(size);
}

void ByFeature::take(int first) {
  is_chosen_.assign(data_.counts.features, 0);
  double cells = 0;
  taken_ = {first, first};
  for (; taken_.end < static_cast<int>(features_.size()) && cells < most_cells_; ++taken_.end) {
    const int i = features_[taken_.end];
    is_chosen_[i] = 1;
    slot_[i] = taken_.end - first;
    cells += std::min(data_.feature_totals[i], 1.0 * data_.counts.samples);
  }
  if (slabs_.empty()) require_host_memory(10 * std::min(cells, data_.non_zeros()));
  cut_slabs(taken_.end - first);
}

void ByFeature::choose(const std::vector<int>& features) {
  features_ = features;
  take(0);
}

void ByFeature::for_each(const Use& use) {
  for (;; take(taken_.end)) {
    pool_.for_each(taken_.end - taken_.begin, [&](std::int64_t slot, int thread) {
      collect(static_cast<int>(slot), seen_[thread]);
      use(taken_.begin + static_cast<int>(slot), seen_[thread], thread);
    });
    if (taken_.end == static_cast<int>(features_.size())) return;
  }
}

}  // namespace bnmf
