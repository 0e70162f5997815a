// A sample's prior leans towards its neighbours: beta + strength times their mean H of the last
// sweep. That takes two passes, so that no sample reads what another is writing.
#pragma once

#include "sweep/weigh.h"

namespace bnmf {

struct FindShares : Over<Axis::kSamples> {
  template <class Wide>
  static BNMF_INLINE void apply(const State& state, const Schedule& schedule, int j,
                                double* /*sums*/) {
    using Lanes = typename Wide::Narrow;
    using Real = typename Lanes::Real;
    const std::size_t at = line_offset(state.stride, j);
    const float* margin = margin_line(state.samples, state.stride, schedule.current, j);
    const auto weight = [&](int k) {
      const Real prior = Lanes::load(state.beta + k) + Lanes::load(state.neighbours.lent + at + k);
      return choose(Lanes::below(k, state.rank), smoothed(prior, Lanes::load(margin + k)),
                    Real(0.0));
    };
    const double scale = 1 / sum_line<Lanes>(state, weight);
    for (int k = Lanes::first(); k < state.stride; k += Lanes::kStep)
      Lanes::store(state.neighbours.shares + at + k, weight(k) * scale);
  }
};

struct LendShares : Over<Axis::kSamples> {
  template <class Wide>
  static BNMF_INLINE void apply(const State& state, const Schedule& /*schedule*/, int j,
                                double* /*sums*/) {
    using Lanes = typename Wide::Narrow;
    const Neighbours& own = state.neighbours;
    for (int k = Lanes::first(); k < state.stride; k += Lanes::kStep) {
      typename Lanes::Real mean = 0.0;
      for (int at = own.start[j]; at < own.start[j + 1]; ++at) {
        const float* shares = own.shares + line_offset(state.stride, own.other[at]);
        mean = mean + Lanes::load(shares + k) * own.weight[at];
      }
      Lanes::store(own.lent + line_offset(state.stride, j) + k, mean * state.prior->strength);
    }
  }
};

}  // namespace bnmf
