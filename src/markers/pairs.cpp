#include "markers/pairs.h"

#include <algorithm>
#include <bitset>
#include <functional>

#include "base/pool.h"

namespace bnmf {

std::vector<double> count_pairs(const Counts& counts, const int* first, const int* second,
                                int pairs, int threads, Watch& watch) {
  constexpr int kSamples = 512;
  // Zero for the features that are in no pair.
  std::vector<int> slot(counts.features);
  int slots = 1;
  for (int pair = 0; pair < pairs; ++pair) {
    for (const int i : {first[pair], second[pair]}) slot[i] = slot[i] > 0 ? slot[i] : slots++;
  }
  Pool pool(useful_threads(0.1 * counts.non_zeros + pairs, threads), watch);
  std::vector<std::vector<double>> sums(pool.size(), std::vector<double>(pairs));
  const int parts = (counts.samples - 1) / kSamples + 1;
  pool.for_each(parts, [&](std::int64_t part, int thread) {
    std::vector<std::bitset<kSamples>> has(slots);
    const Range samples = even_part(counts.samples, static_cast<int>(part), parts);
    for (int j = samples.begin; j < samples.end; ++j) {
      for (int at = counts.start[j]; at < counts.start[j + 1]; ++at) {
        if (const int own = slot[counts.feature[at]]; own > 0) has[own][j - samples.begin] = true;
      }
    }
    for (int pair = 0; pair < pairs; ++pair)
      sums[thread][pair] +=
          static_cast<double>((has[slot[first[pair]]] & has[slot[second[pair]]]).count());
  });
  for (int thread = 1; thread < pool.size(); ++thread)
    std::transform(sums[0].begin(), sums[0].end(), sums[thread].begin(), sums[0].begin(),
                   std::plus());
  return sums[0];
}

}  // namespace bnmf
