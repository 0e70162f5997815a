// Where the knots of the negative binomial's trend lie: see FindKnots in sweep/clumping.h.
#pragma once

#include "sweep/problem.h"
#include "sweep/state.h"

namespace bnmf {

// Fills `knot_features` and `place`.
void lay_knots(const Problem& problem, const Clumping& clumping);

}  // namespace bnmf
