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

std::unique_ptr<Backend> make_backend(Placement placement, Watch& watch);

}  // namespace bnmf
