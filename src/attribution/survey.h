// The sums from which the host draws what the samples share. A bundle is summed in a fixed order,
// so no result depends on the threads.
#pragma once

#include "attribution/caution.h"

namespace bnmf::attribution {

template <class Lanes>
BNMF_INLINE void survey_bundle(const Chains& chains, int chain, int bundle, float* means) {
  using Real = typename Lanes::Real;
  const SurveyLayout at(chains);
  float* sums = chains.survey + line_offset(at.size, line_offset(chains.bundles, chain) + bundle);
  const auto add = [sums](int place, Real value) {
    Lanes::store(sums + place, Lanes::load(sums + place) + value);
  };
  for (int i = Lanes::lane(); i < at.size; i += Lanes::kLanes) Lanes::store(sums + i, 0.0F);

  for (int n = bundle * kBundleSize; n < (bundle + 1) * kBundleSize && n < chains.filled; ++n) {
    const Sample sample(chains, chain, chains.bundled[n]);
    fill_means<Lanes>(sample, means);
    const int last = sample.rank - 1;
    for (int i = Lanes::lane(); i < sample.stride; i += Lanes::kLanes) {
      const Real mean = Lanes::load(means + i);
      const Real weight = quotient(Real(sample.size), mean + sample.size);
      const Real ratio = quotient(Lanes::load(sample.counts + i), mean);
      // The background is no part of what g multiplies.
      const Real all = weight * (mean - kBackground);
      const Real own = weight * Lanes::load(sample.profile(last) + i) *
                       Lanes::load(sample.opportunities + i) * sample.activity[last];
      add(at.observed + i, ratio * all);
      add(at.expected + i, all);
      add(at.last_observed + i, ratio * own);
      add(at.last_expected + i, own);
    }
    Lanes::settle();
    for (int k = 0; k < sample.rank; ++k) {
      const float activity = sample.activity[k];
      if (activity == 0 || !stands_out<Lanes>(sample, k, means, chains.caution)) continue;
      if (Lanes::lane() != 0) continue;
      const float log_activity = logarithm(activity);
      sums[at.present + k] += 1;
      sums[at.logs + k] += log_activity;
      sums[at.squares + k] += log_activity * log_activity;
    }
    for (int trial = 0; trial < kSizes; ++trial) {
      const float size = chains.trial_sizes[chain * kSizes + trial];
      Real loss = 0.0F;
      for (int i = Lanes::lane(); i < sample.stride; i += Lanes::kLanes) {
        const Real count = Lanes::load(sample.counts + i);
        const Real mean = Lanes::load(means + i);
        loss = loss + likelihood_gain<Lanes>(count, mean, count + kBackground - mean, size);
      }
      const float fit = -Lanes::sum(loss);
      Lanes::settle();
      if (Lanes::lane() == 0) sums[at.fits + trial] += fit;
    }
  }
}

}  // namespace bnmf::attribution
