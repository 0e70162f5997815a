// The negative binomial likelihood in single precision. `Lanes` is a vector on the CPU and a warp
// on the GPU: a WorkGroup with log_ratio() and settle().
#pragma once

#include "attribution/chains.h"

namespace bnmf::attribution {

// log((1 + s) / (1 - s)), to 3e-7 of its value for |s| <= 0.21.
template <class Real>
BNMF_INLINE Real twice_atanh(Real s) {
  const Real square = s * s;
  return (((square * (2.0F / 7) + 2.0F / 5) * square + 2.0F / 3) * square + 2.0F) * s;
}

// What the log-likelihood of `count` gains when its mean moves by `step`. It is the difference of
// x log(mu / (mu + r)) - r log(mu + r), whose terms are far too large to subtract in a float. So
// both logarithms are of ratios, and are told how far the ratio is from one.
template <class Lanes, class Real>
BNMF_INLINE Real likelihood_gain(Real count, Real mean, Real step, float size) {
  const Real moved = larger(mean + step, Real(kBackground));
  const Real before = mean + size;
  const Real after = moved + size;
  return count * Lanes::log_ratio(moved * before, mean * after, step * size) -
         Lanes::log_ratio(after, before, step) * size;
}

// One sample of one chain.
struct Sample {
  BNMF_INLINE Sample(const Chains& chains, int chain, int j)
      : stride(chains.feature_stride),
        rank(chains.rank),
        size(chains.size[chain]),
        counts(chains.counts + line_offset(stride, j)),
        opportunities(chains.opportunities + line_offset(chains.opportunity_stride, j)),
        catalogue(chains.catalogue + line_offset(stride, line_offset(rank, chain))),
        activity(chains.activity +
                 line_offset(chains.rank_stride, line_offset(chains.samples, chain) + j)) {}

  BNMF_INLINE const float* profile(int k) const { return catalogue + line_offset(stride, k); }

  int stride;
  int rank;
  float size;
  const float* counts;
  const float* opportunities;
  const float* catalogue;
  float* activity;
};

template <class Lanes>
BNMF_INLINE void fill_means(const Sample& sample, float* means) {
  for (int i = Lanes::lane(); i < sample.stride; i += Lanes::kLanes) {
    Lanes::store(means + i, 0.0F);
  }
  for (int k = 0; k < sample.rank; ++k) {
    const float activity = sample.activity[k];
    if (activity == 0) continue;
    const float* profile = sample.profile(k);
    for (int i = Lanes::lane(); i < sample.stride; i += Lanes::kLanes) {
      Lanes::store(means + i, Lanes::load(profile + i) * activity + Lanes::load(means + i));
    }
  }
  for (int i = Lanes::lane(); i < sample.stride; i += Lanes::kLanes) {
    Lanes::store(means + i,
                 Lanes::load(means + i) * Lanes::load(sample.opportunities + i) + kBackground);
  }
}

}  // namespace bnmf::attribution
