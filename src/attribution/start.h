#pragma once

#include "attribution/likelihood.h"
#include "random/samplers.h"

namespace bnmf::attribution {

// Climbs the likelihood from random activities, and then drops the small ones. A step is that of a
// Poisson fit whose cells have the weights 1 / (mu + r).
template <class Lanes>
BNMF_INLINE void start_sample(const Chains& chains, int chain, int j, float* scratch) {
  using Real = typename Lanes::Real;
  constexpr int kSteps = 100;
  constexpr float kLeastShare = 0.01F;
  const float total = chains.totals[j];
  if (total == 0) return;
  const Sample sample(chains, chain, j);
  const auto rank = static_cast<float>(sample.rank);
  const auto set = [&](int k, float value) {
    Lanes::settle();
    if (Lanes::lane() == 0) sample.activity[k] = value;
    Lanes::settle();
  };

  Stream stream(chains.seed, subsequence(Purpose::kSampleStart, chain), j);
  for (int k = 0; k < sample.rank; ++k) {
    set(k, static_cast<float>(open_uniform(stream.word())) * 2 * total / rank);
  }
  float* weights = scratch;
  float* ratios = scratch + sample.stride;
  for (int step = 0; step < kSteps; ++step) {
    fill_means<Lanes>(sample, weights);
    for (int i = Lanes::lane(); i < sample.stride; i += Lanes::kLanes) {
      const Real mean = Lanes::load(weights + i);
      const Real weight =
          quotient(Lanes::load(sample.opportunities + i) * sample.size, mean + sample.size);
      Lanes::store(weights + i, weight);
      Lanes::store(ratios + i, quotient(Lanes::load(sample.counts + i), mean) * weight);
    }
    for (int k = 0; k < sample.rank; ++k) {
      Real observed = 0.0F;
      Real expected = 0.0F;
      for (int i = Lanes::lane(); i < sample.stride; i += Lanes::kLanes) {
        const Real profile = Lanes::load(sample.profile(k) + i);
        observed = profile * Lanes::load(ratios + i) + observed;
        expected = profile * Lanes::load(weights + i) + expected;
      }
      const float factor = (Lanes::sum(observed) + 1e-30F) / (Lanes::sum(expected) + 1e-30F);
      set(k, larger(smaller(sample.activity[k] * factor, kMostActivity), kLeastActivity));
    }
  }

  float sum = 0;
  float largest = 0;
  for (int k = 0; k < sample.rank; ++k) {
    sum += sample.activity[k];
    largest = larger(largest, sample.activity[k]);
  }
  const float least = smaller(kLeastShare * sum, largest);
  for (int k = 0; k < sample.rank; ++k) set(k, sample.activity[k] < least ? 0 : sample.activity[k]);
}

}  // namespace bnmf::attribution
