// The counts on the device, by sample and by feature. With both, each margin is a sum along lines,
// which needs no atomic additions and so comes out the same every time.
#pragma once

#include "base/cuda/runtime.cuh"
#include "base/range.h"
#include "data/counts.h"
#include "data/cuda/strips.h"

namespace bnmf::cuda {

struct alignas(8) Cell {
  int other;  // its position along the line
  float count;
};

struct StripsView {
  const Cell* cells;
  const Strip* strips;
  const int* first_strip;  // each line's first slot, and one past the last
  const int* position;     // of each cell in the order by sample; null along the samples
  int count;
  int lines;
};

class DeviceCounts {
 public:
  struct Cuts {
    Strips features;
    Strips samples;
  };

  // What is held beside the order by sample. Only a solver that stores S needs the positions.
  enum class Order { kNone, kByFeature, kWithPositions };

  // Counts that are sent again and again keep their `cuts`, which are made the first time.
  DeviceCounts(const Counts& counts, Order order, int threads, Watch& watch, Cuts* cuts = nullptr);

  // Bounds on the peak memory, and on the strips along one axis.
  static double bytes(const Counts& counts);
  static double most_strips(const Counts& counts);

  StripsView along(Axis axis) const {
    const Lines& lines = axis == Axis::kFeatures ? features_ : samples_;
    return {lines.cells.data(),
            lines.strips.data(),
            lines.first_strip.data(),
            lines.position.data(),
            static_cast<int>(lines.strips.size()),
            static_cast<int>(lines.first_strip.size()) - 1};
  }

 private:
  struct Lines {
    void take(const Strips& host);
    Buffer<Cell> cells;
    Buffer<Strip> strips;
    Buffer<int> first_strip;
    Buffer<int> position;
  };

  void upload(const Counts& counts, int threads, Watch& watch);
  void transpose(const Counts& counts, Strips& strips, Watch& watch);

  Lines features_;
  Lines samples_;
};

}  // namespace bnmf::cuda
