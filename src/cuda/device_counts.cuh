// The counts on the device, by sample and by feature. With both, each margin is a sum along lines,
// which needs no atomic additions and so comes out the same every time.
#pragma once

#include "core/counts.h"
#include "cuda/runs.h"
#include "cuda/runtime.cuh"
#include "math/state.h"

namespace bnmf::cuda {

struct alignas(8) Cell {
  int other;  // its position along the line
  float count;
};

struct RunsView {
  const Cell* cells;
  const Run* runs;
  const int* first_run;  // each line's first slot, and one past the last
  const int* position;   // of each cell in the order by sample; null along the samples
  int count;
  int lines;
};

class DeviceCounts {
 public:
  // Only a solver that stores S needs the positions.
  DeviceCounts(const Counts& counts, bool positions, Watch& watch);

  // Bounds on the peak memory, and on the runs along one axis.
  static double bytes(const Counts& counts);
  static double most_runs(const Counts& counts);

  RunsView along(Axis axis) const {
    const Lines& lines = axis == Axis::kFeatures ? features_ : samples_;
    return {lines.cells.data(),
            lines.runs.data(),
            lines.first_run.data(),
            lines.position.data(),
            static_cast<int>(lines.runs.size()),
            static_cast<int>(lines.first_run.size()) - 1};
  }

 private:
  struct Lines {
    void cut(const int* start, int lines);
    Buffer<Cell> cells;
    Buffer<Run> runs;
    Buffer<int> first_run;
    Buffer<int> position;
  };

  void upload(const Counts& counts, Watch& watch);
  void transpose(const Counts& counts, Watch& watch);

  Lines features_;
  Lines samples_;
};

}  // namespace bnmf::cuda
