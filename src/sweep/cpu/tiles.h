// At high ranks the features' lines outgrow the last cache. A thread then goes through its samples
// once for each tile of features, with a copy of their counts in that tile. That saves up to an
// eighth of the time; smaller tiles cost more than they save.
#pragma once

#include <algorithm>

#include "data/counts.h"

namespace bnmf::cpu {

// Each visit to a sample costs as much as a few non-zeros, and short lines are fetched in time.
inline int tile_count(const Counts& counts, int stride) {
  constexpr double kTileBytes = 6e6;
  constexpr double kFewestCells = 48;  // of an average sample in a tile
  constexpr int kShortLine = 64;
  const double tiles = std::min(2.0 * sizeof(float) * stride * counts.features / kTileBytes,
                                counts.non_zeros / kFewestCells / counts.samples);
  return stride > kShortLine && tiles > 1 ? static_cast<int>(tiles) : 1;
}

class TileCopy {
 public:
  // Only these samples of the result may be read, and only until the next call.
  Counts of(const Counts& counts, Range samples, Range features) {
    copy_.start.resize(counts.samples + std::size_t{1});
    copy_.feature.clear();
    copy_.value.clear();
    copy_.start[samples.begin] = 0;
    for (int j = samples.begin; j < samples.end; ++j) {
      const int* last = counts.feature + counts.start[j + 1];
      const int* begin = std::lower_bound(counts.feature + counts.start[j], last, features.begin);
      const int* end = std::lower_bound(begin, last, features.end);
      const double* values = counts.value + (begin - counts.feature);
      copy_.feature.insert(copy_.feature.end(), begin, end);
      copy_.value.insert(copy_.value.end(), values, values + (end - begin));
      copy_.start[j + 1] = static_cast<int>(copy_.feature.size());
    }
    copy_.start.back() = copy_.start[samples.end];
    return copy_.view(counts.features);
  }

 private:
  OwnedCounts copy_;
};

}  // namespace bnmf::cpu
