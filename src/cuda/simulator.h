#pragma once

#include <memory>

#include "core/pool.h"
#include "core/simulator.h"
#include "math/simulation.h"

namespace bnmf::cuda {

// `simulation` is in host memory. The pool must outlive the result.
std::unique_ptr<Simulator> make_simulator(const Simulation& simulation, int device, Pool& pool);

}  // namespace bnmf::cuda
