// Where the knots of the negative binomial's trend lie: see FindKnots in sweep/clumping.h.
#pragma once

#include "sweep/problem.h"
#include "sweep/state.h"

namespace bnmf {

// Fills `knot_features` and `place`. The model's outliers have no part in the trend.
void lay_knots(const Problem& problem, const Clumping& clumping);

}  // namespace bnmf
