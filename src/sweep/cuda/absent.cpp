#include "base/cuda/devices.h"
#include "sweep/cuda/backend.h"

namespace bnmf::cuda {

std::unique_ptr<Backend> make_backend(Hardware /*hardware*/, Watch& /*watch*/) {
  devices();  // throws the reason
  return nullptr;
}

}  // namespace bnmf::cuda
