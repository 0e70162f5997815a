// Placing new samples among components that are all known.
#pragma once

#include <memory>
#include <vector>

#include "sweep/backend.h"

namespace bnmf {

// A lone member's engine, in which every sample has equal proportions.
std::unique_ptr<Engine> placing_engine(const Problem& problem, Backend& backend);

// A few cheap sweeps of each sample, from equal proportions, before those of a phase.
void place_roughly(Engine& engine, Phase phase);

struct Placed {
  std::vector<float> margins;  // M
  int unconverged = 0;
};

// Fits each sample on its own, until it alone has converged.
Placed place(Engine& engine, Phase phase, bool progress);

}  // namespace bnmf
