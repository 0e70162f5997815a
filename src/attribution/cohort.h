// The counts, arranged for the chains.
#pragma once

#include <utility>
#include <vector>

#include "attribution/attribution.h"
#include "attribution/device.h"

namespace bnmf::attribution {

struct Cohort {
  Cohort(const Plan& plan, Device& device, Watch& watch);

  Chains chains{};                                   // its arrays are the device's
  std::vector<std::pair<double, double>> histogram;  // each count, and the cells that hold it
};

}  // namespace bnmf::attribution
