#pragma once

#include <vector>

#include "base/watch.h"
#include "data/counts.h"
#include "data/source.h"

namespace bnmf {

// Checked counts with their sums. The sums over samples cover the samples of all workers.
struct Data {
  Counts counts;
  const double* feature_totals = nullptr;
  const double* sample_totals = nullptr;
  double tokens = 0;
  double log_factorials = 0;
  Counts missing_by_sample;   // patterns only; empty if every cell was observed
  Counts missing_by_feature;  // the transpose

  const int* batch = nullptr;  // of each sample, from zero
  Counts neighbours;           // of each sample, with weights that sum to one; or empty

  // Only Sums::describe() gives these.
  const double* batch_totals = nullptr;  // with the batches of a feature side by side
  double all_non_zeros = 0;

  // If set, the counts come from here. `counts` then has no arrays, and the non-zeros of the
  // largest block.
  Source* source = nullptr;

  void take_from(Source& blocks_source) {
    source = &blocks_source;
    counts = {counts.features};
    for (const SampleBlock& block : source->blocks()) {
      counts.samples += block.samples;
      if (block.non_zeros > counts.non_zeros) counts.non_zeros = block.non_zeros;
    }
  }

  // A matrix in memory is one block.
  std::vector<SampleBlock> blocks() const {
    if (source != nullptr) return source->blocks();
    return {{0, counts.samples, 0, counts.non_zeros}};
  }

  double non_zeros() const {
    const SampleBlock last = blocks().back();
    return static_cast<double>(last.first_cell + last.non_zeros);
  }

  // Calls use(counts, block) for each block in turn.
  template <class Use>
  void for_each_block(Watch& watch, Use use) const {
    const std::vector<SampleBlock> all = blocks();
    for (std::size_t b = 0; b < all.size(); ++b) {
      use(source != nullptr ? source->read(b, b + 1, false) : counts, all[b]);
      watch.check();
    }
  }
};

}  // namespace bnmf
