#include "cuda/backend.h"
#include "cuda/simulator.h"

namespace bnmf::cuda {

std::unique_ptr<Simulator> make_simulator(const Simulation& /*simulation*/, int /*device*/,
                                          Pool& /*pool*/) {
  devices();  // throws the reason
  return nullptr;
}

}  // namespace bnmf::cuda
