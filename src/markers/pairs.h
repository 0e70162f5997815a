// How many samples have both of two features.
#pragma once

#include <vector>

#include "base/watch.h"
#include "data/counts.h"

namespace bnmf {

// For each pair of `first` and `second`, which may repeat their features.
std::vector<double> count_pairs(const Counts& counts, const int* first, const int* second,
                                int pairs, int threads, Watch& watch);

}  // namespace bnmf
