#pragma once

#include "base/watch.h"
#include "sweep/problem.h"

namespace bnmf {

// Merges the cheapest pair of the `wide` components, by adding their margins, until the model's
// rank is left. Those that it sets apart stay as they are, and of the others the heaviest gets the
// largest prior. All workers must call it together.
Margins merge_components(const Margins& margins, int wide, const Model& model,
                         const Partition& partition, int threads, Watch& watch);

}  // namespace bnmf
