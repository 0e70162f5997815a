// What changes when the catalogue is a little wrong. It is then wrong in the same way in every
// sample, so a cohort would learn the fault as small components that all its samples have, and its
// prior would force those on each of them.
#pragma once

#include "attribution/likelihood.h"

namespace bnmf::attribution {

// The bound on r. Its estimate, in the hundreds, would take the fault for evidence.
constexpr double kCautiousSize = 12;

// g is drawn as if this share of the counts had fitted exactly. Otherwise it can take the place of
// a real component that all the samples have in like shares.
constexpr double kCautiousHold = 0.1;

// The sweeps over which the bars of stands_out() rise. Raised at once, they would drop a real
// component along with those among which its tokens are still split.
constexpr double kCautiousRise = 100;

// A smaller share of a sample is reported as none.
constexpr double kCautiousFloor = 0.01;

// Whether a component changes its sample by more than the fault might; pi, m and s are drawn as if
// any other were absent. Its effect is the root of its share of the sample times its share of the
// features that it falls in: its share if it is like the rest, and more if it has its own peaks.
template <class Lanes>
BNMF_INLINE bool stands_out(const Sample& sample, int k, const float* means, float caution) {
  using Real = typename Lanes::Real;
  if (caution == 0) return true;
  const float least_effect = 0.15F * caution;
  const float least_share = 0.035F * caution;
  Real all = 0.0F;
  Real own = 0.0F;
  Real squares = 0.0F;
  for (int i = Lanes::lane(); i < sample.stride; i += Lanes::kLanes) {
    const Real mean = Lanes::load(means + i);
    const Real part = Lanes::load(sample.profile(k) + i) * Lanes::load(sample.opportunities + i) *
                      sample.activity[k];
    all = all + mean;
    own = own + part;
    squares = squares + part * quotient(part, mean);
  }
  const float total = Lanes::sum(all);
  const float share = quotient(Lanes::sum(own), total);
  const float squared_effect = quotient(Lanes::sum(squares), total);
  return share > least_share && squared_effect > least_effect * least_effect;
}

}  // namespace bnmf::attribution
