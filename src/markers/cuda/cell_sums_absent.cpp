#include "base/cuda/devices.h"
#include "markers/cuda/cell_sums.h"

namespace bnmf::cuda {

std::unique_ptr<CellSums> make_cell_sums(const Theta& /*theta*/, const int* /*batch*/,
                                         int /*batches*/, Hardware /*hardware*/) {
  devices();  // throws, and says why
  return nullptr;
}

}  // namespace bnmf::cuda
