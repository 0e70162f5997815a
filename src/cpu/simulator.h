#pragma once

#include <memory>

#include "core/pool.h"
#include "core/simulator.h"
#include "math/simulation.h"

namespace bnmf::cpu {

// The pool and the arrays of `simulation` must outlive the result.
std::unique_ptr<Simulator> make_simulator(const Simulation& simulation, Pool& pool);

}  // namespace bnmf::cpu
