// The spectrum of counts whose rows and columns are scaled so that the noise has the same mean
// variance in each. Scaling keeps the rank, and the noise then follows the Marchenko-Pastur law
// (Landa, Zhang and Kluger 2022, "Biwhitening reveals the rank of a count matrix").
#pragma once

#include <vector>

#include "base/watch.h"
#include "data/counts.h"

namespace bnmf {

struct Whitening {
  Counts counts;           // with no more rows than columns, and none of them empty
  const double* factors;   // what each non-zero is multiplied by, or null
  double quadratic;        // the part of the variance that grows as the square of the mean
  bool features_are_rows;  // or else they are the columns
  const double* noise;     // what each feature is divided by in the end, or null
  double signal;           // values above this many times the median are not noise
};

struct WhitenedSpectrum {
  std::vector<double> values;  // of Y Y' over the number of columns, ascending
  std::vector<double> noise;   // of each feature, once the signal is taken away; if that is above 0
};

WhitenedSpectrum whitened_spectrum(const Whitening& plan, int threads, Watch& watch);

}  // namespace bnmf
