#pragma once

#include <memory>

#include "core/network_device.h"
#include "core/pool.h"

namespace bnmf::cpu {

// The pool must outlive it.
std::unique_ptr<NetworkDevice> make_network_device(Pool& pool);

}  // namespace bnmf::cpu
