// Plain C++: absent.cpp stands in where there is no CUDA.
#pragma once

#include <memory>

#include "base/hardware.h"
#include "base/watch.h"
#include "sweep/engine.h"

namespace bnmf::cuda {

std::unique_ptr<Backend> make_backend(Hardware hardware, Watch& watch);

}  // namespace bnmf::cuda
