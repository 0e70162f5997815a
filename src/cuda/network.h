// Plain C++: cuda/network_absent.cpp stands in where there is no CUDA.
#pragma once

#include <memory>

#include "core/network_device.h"
#include "core/watch.h"

namespace bnmf::cuda {

std::unique_ptr<NetworkDevice> make_network_device(int device, Watch& watch);

}  // namespace bnmf::cuda
