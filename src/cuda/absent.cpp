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

std::unique_ptr<Engine> make_engine(const Problem& /*problem*/, int /*device*/, int /*members*/,
                                    Watch& /*watch*/) {
  absent();
}

}  // namespace bnmf::cuda
