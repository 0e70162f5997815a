// What the solvers may call on the CPU.
#pragma once

#include <memory>
#include <vector>

#include "core/engine.h"
#include "core/watch.h"

namespace bnmf::cpu {

std::unique_ptr<Backend> make_backend(int threads, Watch& watch);

struct FoldIn {
  std::vector<float> margins;  // M
  int unconverged = 0;
};

// Fits each sample on its own, until it alone has converged. Every component must be known.
FoldIn fold_in(const Problem& problem, const Phase& phase, int threads, Watch& watch);

}  // namespace bnmf::cpu
