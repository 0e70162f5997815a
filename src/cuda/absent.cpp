#include "core/error.h"
#include "cuda/backend.h"

namespace bnmf::cuda {
namespace {

[[noreturn]] void absent() {
  throw Error("device",
              "This copy of bnmf was built without CUDA. Install it again with nvcc on the path.");
}

}  // namespace

std::vector<DeviceInfo> devices() { absent(); }

bool started() { return false; }

std::unique_ptr<Backend> make_backend(int /*device*/, Watch& /*watch*/) { absent(); }

}  // namespace bnmf::cuda
