// The passes of markers/regression.h over a feature's non-zeros, on a GPU. Each thread of the host
// has a stream, so the GPU works on as many features at once. Plain C++:
// markers/cuda/cell_sums_absent.cpp stands in where there is no CUDA.
#pragma once

#include <cstdint>
#include <memory>

#include "base/hardware.h"
#include "markers/by_feature.h"
#include "markers/lines.h"

namespace bnmf::cuda {

// A cell's weight in the squares: none, y / mu^2, or (y / mu - G)^2 - G^2.
enum class Squaring : std::uint8_t { kNone, kInformation, kMeat };

class CellSums {
 public:
  // The work grows with the batches, where that of the CPU does not.
  static constexpr int kMostBatches = 512;

  // Lines of `stride` numbers: the sum of theta y / mu; then `rank` for the weighted sum of
  // theta theta'; then, with several batches, that of mu theta in each.
  struct Found {
    const double* lines;
    int stride;
    int count;
  };

  virtual ~CellSums() = default;

  virtual void send(const Theta& theta) = 0;

  // `precise` is as for Lines.
  virtual void take(int thread, const Observations& seen, bool precise) = 0;

  // The result lasts until the thread's next pass.
  virtual Found add_up(int thread, Squaring squaring, const double* w, const double* factors) = 0;
};

std::unique_ptr<CellSums> make_cell_sums(const Theta& theta, const int* batch, int batches,
                                         Hardware hardware);

}  // namespace bnmf::cuda
