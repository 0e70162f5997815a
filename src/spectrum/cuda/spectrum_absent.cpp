#include "base/cuda/devices.h"
#include "spectrum/cuda/spectrum.h"

namespace bnmf::cuda {

std::vector<double> bisect(const std::vector<SturmRow>& /*rows*/,
                           const std::vector<Target>& /*targets*/, int /*device*/,
                           Watch& /*watch*/) {
  devices();  // throws the reason
  return {};
}

std::unique_ptr<Krylov> make_krylov(const ScaledCounts& /*matrix*/, Hardware /*hardware*/,
                                    Watch& /*watch*/) {
  devices();
  return nullptr;
}

}  // namespace bnmf::cuda
