// What the solvers may call on a GPU. Plain C++: cuda/absent.cpp stands in where there is no CUDA.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/engine.h"
#include "core/watch.h"

namespace bnmf::cuda {

struct DeviceInfo {
  std::string name;
  std::string architecture;
  double memory = 0;
  std::string problem;  // why it cannot be used; empty if it can
};

// Throws a "device" error that says why, if no GPU can even be listed.
std::vector<DeviceInfo> devices();

// Whether this process has already paid for starting CUDA.
bool started();

std::unique_ptr<Backend> make_backend(int device, Watch& watch);

}  // namespace bnmf::cuda
