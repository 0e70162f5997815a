#include "solvers/placement.h"

#include "cpu/backend.h"
#include "cuda/backend.h"

namespace bnmf {

std::unique_ptr<Engine> make_engine(const Problem& problem, Placement placement, int members,
                                    Watch& watch) {
  return placement.gpu < 0 ? cpu::make_engine(problem, placement.threads, watch)
                           : cuda::make_engine(problem, placement.gpu, members, watch);
}

}  // namespace bnmf
