#include "markers/rows.h"

#include <numeric>

namespace bnmf {
namespace {

template <class Use>
void for_samples(const Counts& counts, Pool& pool, Use use) {
  pool.on_each_thread([&](int thread) {
    const Range samples = balanced_part(counts, thread, pool.size());
    for (int j = samples.begin; j < samples.end; ++j) {
      use(j);
      if (j % 256 == 0) pool.watch().check();
    }
  });
}

}  // namespace

void count_rows(const Counts& counts, const int* row, int* start, Pool& pool) {
  start[0] = 0;
  for_samples(counts, pool, [&](int j) {
    int kept = 0;
    for (int at = counts.start[j]; at < counts.start[j + 1]; ++at)
      kept += row[counts.feature[at]] >= 0;
    start[j + 1] = kept;
  });
  std::partial_sum(start, start + counts.samples + 1, start);
}

void copy_rows(const Counts& counts, const int* row, const int* start, int* feature, double* value,
               Pool& pool) {
  for_samples(counts, pool, [&](int j) {
    // No branch could be predicted, so what is left out is written too, and then overwritten.
    for (int at = counts.start[j], to = start[j], end = start[j + 1]; to < end; ++at) {
      const int place = row[counts.feature[at]];
      feature[to] = place;
      value[to] = counts.value[at];
      to += place >= 0;
    }
  });
}

}  // namespace bnmf
