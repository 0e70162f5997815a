#include "solvers/placement.h"

#include "cpu/backend.h"
#include "cuda/backend.h"

namespace bnmf {

std::unique_ptr<Backend> make_backend(Placement placement, Watch& watch) {
  return placement.gpu < 0 ? cpu::make_backend(placement.threads, watch)
                           : cuda::make_backend(placement.gpu, watch);
}

}  // namespace bnmf
