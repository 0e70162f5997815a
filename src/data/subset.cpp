#include "data/subset.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

#include "base/error.h"
#include "base/memory.h"

namespace bnmf {
namespace {

void make_room(OwnedCounts& to, std::size_t more) {
  const std::size_t size = to.feature.size() + more;
  if (size > std::numeric_limits<int>::max())
    throw Error("memory", "The samples that must be held together have over 2^31 non-zeros.");
  if (size <= to.feature.capacity()) return;
  const std::size_t room = size + to.feature.size() / 2;
  require_host_memory(12.0 * static_cast<double>(room));
  reserve_large(to.feature, room);
  reserve_large(to.value, room);
}

// Appends the samples from `begin` to `end`, of which `from` holds those from `first` on.
void append(OwnedCounts& to, const Counts& from, int first, const int* begin, const int* end,
            const Subset::Omits& omits) {
  make_room(to, std::accumulate(begin, end, std::size_t{0}, [&](std::size_t sum, int j) {
              return sum + from.start[j - first + 1] - from.start[j - first];
            }));
  for (; begin != end; ++begin) {
    const Range cells{from.start[*begin - first], from.start[*begin - first + 1]};
    if (omits) {
      const int place = static_cast<int>(to.start.size()) - 1;
      for (int at = cells.begin; at < cells.end; ++at) {
        if (omits(place, from.feature[at])) continue;
        to.feature.push_back(from.feature[at]);
        to.value.push_back(from.value[at]);
      }
    } else {
      to.feature.insert(to.feature.end(), from.feature + cells.begin, from.feature + cells.end);
      to.value.insert(to.value.end(), from.value + cells.begin, from.value + cells.end);
    }
    to.start.push_back(static_cast<int>(to.feature.size()));
  }
}

OwnedCounts transposed_pattern(const Counts& counts) {
  OwnedCounts result{std::vector<int>(counts.features + std::size_t{1}),
                     std::vector<int>(counts.non_zeros), std::vector<double>(counts.non_zeros, 1)};
  for (int at = 0; at < counts.non_zeros; ++at) ++result.start[counts.feature[at] + 1];
  std::partial_sum(result.start.begin(), result.start.end(), result.start.begin());
  std::vector<int> next = result.start;
  for (int j = 0; j < counts.samples; ++j) {
    for (int at = counts.start[j]; at < counts.start[j + 1]; ++at)
      result.feature[next[counts.feature[at]]++] = j;
  }
  return result;
}

}  // namespace

Subset::Subset(const Data& data, std::vector<int> samples, Watch& watch, const Omits& omits)
    : features_(data.counts.features), samples_(std::move(samples)) {
  const int* begin = samples_.data();
  const int* end = begin + samples_.size();
  data.for_each_block(watch, [&](const Counts& counts, const SampleBlock& block) {
    append(counts_, counts, block.first_sample, std::lower_bound(begin, end, block.first_sample),
           std::lower_bound(begin, end, block.first_sample + block.samples), omits);
  });
  if (samples_.empty()) counts_.start.push_back(0);
  if (data.missing_by_sample.start != nullptr) {
    append(missing_, data.missing_by_sample, 0, begin, end, omits);
    missing_.start.resize(counts_.start.size());
    missing_by_feature_ = transposed_pattern(missing_.view(features_));
  }
  if (data.batch == nullptr) return;
  batch_.resize(counts_.start.size() - 1);
  std::transform(begin, end, batch_.begin(), [&](int j) { return data.batch[j]; });
}

Data Subset::data() const {
  Data data;
  data.counts = counts_.view(features_);
  if (!missing_by_feature_.start.empty()) {
    data.missing_by_sample = missing_.view(features_);
    data.missing_by_feature = missing_by_feature_.view(data.counts.samples);
  }
  if (!batch_.empty()) data.batch = batch_.data();
  return data;
}

}  // namespace bnmf
