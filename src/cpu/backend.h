// What the solvers may call on the CPU.
#pragma once

#include <memory>
#include <vector>

#include "core/engine.h"
#include "core/watch.h"

namespace bnmf::cpu {

// An engine with one member, on up to `threads` threads. The problem must outlive it.
std::unique_ptr<Engine> make_engine(const Problem& problem, int threads, Watch& watch);

struct FoldIn {
  std::vector<float> margins;  // M
  int unconverged = 0;
};

// Fits each sample on its own to fixed components `w`, features by rank in column-major order.
FoldIn fold_in(const Problem& problem, const double* w, const Phase& phase, int threads,
               Watch& watch);

}  // namespace bnmf::cpu
