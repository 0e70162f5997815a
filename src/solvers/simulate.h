#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "core/problem.h"
#include "math/simulation.h"
#include "solvers/placement.h"

namespace bnmf {

struct Factors {
  int samples;
  double* w;
  double* h;
  double* size;
};

// Draws the factors from the prior, whose lengths give the features and the rank.
void draw_factors(const Prior& prior, std::uint64_t seed, Factors out, int threads, Watch& watch);

// Gives arrays of this many features and values.
using AllocateCells = std::function<std::pair<int*, double*>(int non_zeros)>;

// Draws compressed columns. `alias` and `ends` need not be set, and `start` has samples + 1 places.
void draw_counts(Simulation simulation, int* start, const AllocateCells& allocate,
                 Placement placement, Watch& watch);

}  // namespace bnmf
