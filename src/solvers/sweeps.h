#pragma once

#include <vector>

#include "core/engine.h"
#include "core/watch.h"

namespace bnmf {

struct Trace {
  std::vector<Step> steps;
  bool converged = false;
};

// The sweep loop of every point fit, on every device. Gives a trace for each member.
std::vector<Trace> run_phase(Engine& engine, const Phase& phase, Watch& watch);

}  // namespace bnmf
