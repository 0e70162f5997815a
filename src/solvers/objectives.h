// The terms of the objectives that depend on the counts and the prior alone.
#pragma once

#include "core/problem.h"
#include "math/rules.h"

namespace bnmf {

// The log probability of the sample totals times their factorials, with the sizes integrated out.
double size_terms(const Problem& problem);

// What to add to the sums of a sweep by `rule` to get its objective.
double objective_offset(const Problem& problem, Rule rule);

}  // namespace bnmf
