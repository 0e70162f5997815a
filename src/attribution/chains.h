// The chains of an attribution, as the kernels see them. For catalogue W and sample j:
//   a[k] is zero with probability 1 - pi[k], or else log a[k] ~ Normal(m[k], s[k]^2)
//   X[i] is negative binomial with mean mu = o[i] g[i] (W a)[i] + kBackground and variance
//   mu + mu^2 / r
// The samples share pi, m, s, r and g. Their opportunities o are given.
#pragma once

#include "base/range.h"

namespace bnmf::attribution {

constexpr float kBackground = 1e-3F;

// A positive activity stays within these, so that the product of two is a normal float.
constexpr float kLeastActivity = 1e-15F;
constexpr float kMostActivity = 1e16F;

// Lines are padded with zeros to a multiple of this: the widest vector, and a warp.
constexpr int kPadding = 32;

constexpr int kBundleSize = 32;

// How many values of r a survey scores.
constexpr int kSizes = 5;

// The log density of an activity a > 0, over the probability of zero, is
// offset - log a - curvature (log a - mean)^2.
struct ActivityPrior {
  float offset;
  float mean;
  float curvature;
};

struct Chains {
  int count;
  int features;
  int rank;
  int samples;
  int bundles;  // runs of samples, which are surveyed together
  int filled;   // the samples that have counts
  int feature_stride;
  int rank_stride;
  int opportunity_stride;  // zero if all the samples have the same line
  float caution;           // from 0 to 1: how far stands_out() has raised its bars
  std::uint64_t seed;

  const float* counts;  // a line for each sample
  const float* totals;
  const float* opportunities;
  const int* bundled;  // which samples are filled

  // These hold one chain after another.
  float* catalogue;      // g W, with a line for each component
  ActivityPrior* prior;  // of each component
  float* size;           // r
  float* trial_sizes;    // kSizes each
  float* activity;       // a line for each sample
  float* survey;         // a line for each bundle

  // Room for each task that can run at one time.
  float* scratch;
  int* present;
};

constexpr int kScratchLines = 2;

// Where the sums over a bundle's samples stand in its line of the survey.
struct SurveyLayout {
  BNMF_INLINE explicit SurveyLayout(const Chains& chains)
      : expected(chains.feature_stride),
        last_observed(expected + chains.feature_stride),
        last_expected(last_observed + chains.feature_stride),
        present(last_expected + chains.feature_stride),
        logs(present + chains.rank_stride),
        squares(logs + chains.rank_stride),
        fits(squares + chains.rank_stride),
        size(fits + kPadding) {}

  int observed = 0;   // for each feature, X r / (mu + r)
  int expected;       // and mu r / (mu + r)
  int last_observed;  // the parts of those two that fall to the last component
  int last_expected;
  int present;  // for each component, whether a > 0
  int logs;     // then log a
  int squares;  // and its square
  int fits;     // for each trial size, the log-likelihood less that at mu = X + kBackground
  int size;
};

enum class Task {
  kStart,   // of one sample in one chain
  kSweep,   // the same
  kSurvey,  // of one bundle in one chain
};

BNMF_INLINE int task_count(const Chains& chains, Task task) {
  return chains.count * (task == Task::kSurvey ? chains.bundles : chains.samples);
}

}  // namespace bnmf::attribution
