#pragma once

#include <memory>

#include "core/engine.h"
#include "core/watch.h"

namespace bnmf {

// Where a call runs.
struct Placement {
  int gpu = -1;  // negative for the CPU
  int threads = 1;
};

// An engine with at most `members` members. The problem must outlive it.
std::unique_ptr<Engine> make_engine(const Problem& problem, Placement placement, int members,
                                    Watch& watch);

}  // namespace bnmf
