// Some features of a matrix. Matrix does this for R at a fifth of the speed.
#pragma once

#include "base/watch.h"
#include "data/counts.h"

namespace bnmf {

// row[i] is the place of feature i in the result, rising with i, or -1 to leave it out.
// First come the result's samples + 1 offsets, and with those its non-zeros.
void count_rows(const Counts& counts, const int* row, int* start, Watch& watch);
void copy_rows(const Counts& counts, const int* row, const int* start, int* feature, double* value,
               Watch& watch);

}  // namespace bnmf
