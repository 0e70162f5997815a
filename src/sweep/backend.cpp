#include "sweep/backend.h"

#include "sweep/cpu/backend.h"
#include "sweep/cuda/backend.h"

namespace bnmf {

std::unique_ptr<Backend> make_backend(Hardware hardware, Watch& watch) {
  return hardware.gpu < 0 ? cpu::make_backend(hardware.threads, watch)
                          : cuda::make_backend(hardware, watch);
}

}  // namespace bnmf
