#pragma once

#include <vector>

#include "core/counts.h"
#include "core/memory.h"

namespace bnmf::cpu {

// One worker's samples, and its own copy of the features' margins.
//
// A float that sums millions of shares loses the small ones. So the samples are cut into blocks,
// and after each block the lines that have taken a few hundred shares are emptied into doubles.
// The pattern of the matrix fixes which those are, so they are listed once.
class Scatter {
 public:
  Scatter() = default;
  Scatter(const Counts& counts, Range samples, int stride);

  float* data() { return lines_.data(); }

  // Calls sweep(samples) for each block, and leaves the sums of the shares in data().
  template <class Sweep>
  void fill(Sweep sweep) {
    for (const Block& block : blocks_) {
      sweep(block.samples);
      spill(block);
    }
    merge();
  }

 private:
  struct Block {
    Range samples;
    std::vector<int> full;  // indices into `frequent_`
  };

  void spill(const Block& block);
  void merge();

  int stride_ = 0;
  std::vector<Block> blocks_;
  std::vector<int> frequent_;  // the features that ever spill
  Aligned<float> lines_;
  Aligned<double> spilled_;
};

}  // namespace bnmf::cpu
