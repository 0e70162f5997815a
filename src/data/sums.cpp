#include "data/sums.h"

#include <algorithm>
#include <cstring>
#include <functional>
#include <numeric>
#include <utility>

#include "base/memory.h"
#include "base/pool.h"

namespace bnmf {

Sums::Sums(const Data& data, const Partition& partition, int batches, double batch_cap,
           Watch& watch, int threads)
    : sample_totals_(data.counts.samples) {
  const std::size_t features = data.counts.features;
  const std::size_t size = features * (batches + 1) + 1;
  // Each part has its own sums, which must be few beside its counts.
  const int parts = useful_threads(
      data.counts.non_zeros * std::min(1e4 / static_cast<double>(size), 1.0), threads);
  require_host_memory(8.0 * static_cast<double>(size) * (parts + 1));
  std::vector<std::vector<double>> sums(parts, std::vector<double>(size));
  data.for_each_block(watch, [&](const Counts& counts, const SampleBlock& block) {
    const auto add = [&](Range samples, double* to) {
      // One batch's sums stay in the cache.
      std::vector<int> order(samples.end - samples.begin);
      std::iota(order.begin(), order.end(), samples.begin);
      const int* batch = batches > 0 ? data.batch + block.first_sample : nullptr;
      if (batches > 1)
        std::stable_sort(order.begin(), order.end(),
                         [=](int a, int b) { return batch[a] < batch[b]; });
      for (const int j : order) {
        double total = 0;
        for (int at = counts.start[j]; at < counts.start[j + 1]; ++at) {
          total += counts.value[at];
          to[counts.feature[at]] += counts.value[at];
        }
        sample_totals_[block.first_sample + j] = total;
        if (batch == nullptr) continue;
        double* own = &to[features + batch[j]];
        for (int at = counts.start[j]; at < counts.start[j + 1]; ++at)
          own[line_offset(batches, counts.feature[at])] += std::min(counts.value[at], batch_cap);
      }
    };
    sums[0].back() += counts.non_zeros;
    in_parallel(parts, counts.non_zeros, threads, [&](Range some) {
      for (int part = some.begin; part < some.end; ++part)
        add(balanced_part(counts, part, parts), sums[part].data());
    });
  });
  shared_ = std::move(sums[0]);
  for (int part = 1; part < parts; ++part)
    std::transform(shared_.begin(), shared_.end(), sums[part].begin(), shared_.begin(),
                   std::plus());
  partition.add_up(shared_);
}

Data Sums::describe(Data data) const {
  data.sample_totals = sample_totals_.data();
  data.feature_totals = shared_.data();
  data.batch_totals = shared_.data() + data.counts.features;
  data.tokens = std::accumulate(data.feature_totals, data.batch_totals, 0.0);
  data.all_non_zeros = shared_.back();
  return data;
}

float high_count(const Data& data, const Partition& partition, Watch& watch) {
  // A bin holds the floats that share their exponent and four more bits.
  constexpr int kDropped = 19;
  constexpr int kSamples = 2000;
  std::vector<double> bins(1 << (31 - kDropped));
  const int step = (data.counts.samples + partition.other_samples) / kSamples + 1;
  data.for_each_block(watch, [&](const Counts& counts, const SampleBlock& block) {
    for (int j = 0; j < counts.samples; ++j) {
      if ((partition.first_sample + block.first_sample + j) % step != 0) continue;
      for (int at = counts.start[j]; at < counts.start[j + 1]; ++at) {
        const auto value = static_cast<float>(counts.value[at]);
        std::uint32_t bits = 0;
        std::memcpy(&bits, &value, sizeof(bits));
        bins[bits >> kDropped] += 1;
      }
    }
  });
  partition.add_up(bins);
  std::partial_sum(bins.begin(), bins.end(), bins.begin());
  const auto bits =
      static_cast<std::uint32_t>(std::lower_bound(bins.begin(), bins.end(), 0.99 * bins.back()) -
                                 bins.begin())
      << kDropped;
  float value = 0;
  std::memcpy(&value, &bits, sizeof(value));
  return std::max(value, 1.0F);
}

}  // namespace bnmf
