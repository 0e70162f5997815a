#pragma once

#include "core/counts.h"
#include "core/watch.h"

namespace bnmf {

// The sum of X log(W H) over the non-zeros, in double. `w_by_feature` is W transposed.
double sum_log_product(const Counts& counts, const double* w_by_feature, const double* h, int rank,
                       int threads, Watch& watch);

}  // namespace bnmf
