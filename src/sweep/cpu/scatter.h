#pragma once

#include <vector>

#include "base/memory.h"
#include "data/counts.h"
#include "sweep/cpu/kernels.h"
#include "sweep/cpu/tiles.h"

namespace bnmf::cpu {

// One thread's samples, and the lines of the features into which it adds their shares.
//
// A float that sums millions of shares loses the small ones. So the samples are cut into pieces,
// and after each piece the lines that have taken a few hundred shares are emptied into doubles.
// The pattern of the matrix fixes which those are, so they are listed in the first sweep.
class Scatter {
 public:
  Scatter() = default;
  Scatter(int features, int stride, bool own_lines);

  // Without lines of its own it needs these, all zero, before each sweep.
  void borrow(float* lines) { borrowed_ = lines; }

  float* data() { return lines_.empty() ? borrowed_ : lines_.data(); }

  // Calls sweep(counts, samples, features) for each tile and piece of its part of a block. Blocks
  // must come in order.
  template <class Sweep>
  void fill(std::size_t block, const Counts& counts, Range samples, int tiles, Sweep sweep) {
    if (block == plans_.size()) plan(counts, samples);
    for (int tile = 0; tile < tiles; ++tile) {
      const Range features = even_part(counts.features, tile, tiles);
      for (const Piece& piece : plans_[block]) {
        sweep(tiles > 1 ? tile_.of(counts, piece.samples, features) : counts, piece.samples,
              features);
        spill(piece, features);
      }
    }
  }

  // After the last block, leaves the sums of the shares in data().
  void merge();

  Scattered part(Range features);

 private:
  struct Piece {
    Range samples;
    std::vector<int> full;  // indices into `frequent_`
  };

  void plan(const Counts& counts, Range samples);
  void spill(const Piece& piece, Range features);

  int stride_ = 0;
  std::vector<std::vector<Piece>> plans_;
  std::vector<int> shares_;    // that each line holds at the end of the plans
  std::vector<int> slots_;     // each feature's place in `frequent_`, or -1
  std::vector<int> frequent_;  // the features that ever spill
  std::vector<int> features_;  // all that its samples have, in order
  Aligned<float> lines_;
  float* borrowed_ = nullptr;
  Aligned<double> spilled_;
  TileCopy tile_;
};

}  // namespace bnmf::cpu
