// Which components of a catalogue each sample has. attribution/chains.h gives the model.
#pragma once

#include <cstdint>
#include <vector>

#include "base/hardware.h"
#include "base/range.h"
#include "base/watch.h"
#include "data/counts.h"

namespace bnmf::attribution {

// What the samples share.
struct Parameters {
  std::vector<double> prevalence;  // pi
  std::vector<double> mean;        // m
  std::vector<double> spread;      // s
  std::vector<double> adjustment;  // g
  std::vector<double> last;        // the last column of W
  double size = 0;                 // r
};

struct Plan {
  Counts counts;
  const double* catalogue;      // features by components, in column-major order
  const double* rest;           // each component's weight in features that are not modelled
  const double* opportunities;  // features by samples, or null for ones
  int rank;
  Parameters start;  // its `mean` is also the centre of the prior of m
  bool learn;        // or else the parameters stay at their start
  bool adjust;       // or else g does
  bool discover;     // or else the last column of W does
  bool cautious;     // for a catalogue that is a little wrong; see attribution/caution.h
  int chains;
  std::int64_t warmup;
  int draws;
  int thin;
  double draw_bytes;
  std::uint64_t seed;
};

inline const double* profile(const Plan& plan, const Parameters& parameters, int k) {
  return k == plan.rank - 1 ? parameters.last.data()
                            : plan.catalogue + line_offset(plan.counts.features, k);
}

// The positive shares of one draw, and what they are shares of: each sample's expected tokens.
struct Draw {
  std::vector<int> place;  // among components by samples
  std::vector<float> share;
  std::vector<float> size;
};

struct Posterior {
  // Components by samples, over every draw of every chain.
  std::vector<double> probability;
  std::vector<double> share;
  std::vector<double> within;   // the variance of the share within the halves of the chains
  std::vector<double> between;  // and that of their means; both are empty with a single draw

  Parameters average;        // its `spread` includes the doubt about m
  std::vector<Draw> stored;  // one chain after another

  // After each sweep that learns: the mean log-likelihood, but for the factorials of the counts.
  std::vector<double> trace;
};

Posterior attribute(const Plan& plan, Hardware hardware, Watch& watch);

}  // namespace bnmf::attribution
