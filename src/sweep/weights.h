// How margins become weights. The share of component k in cell (i, j) starts from the product of a
// feature's weight, line(alpha, N), and a sample's weight, line(beta, M) times component(A, T).
// The expected count is that product times exp(log_size(n)), for a sample whose margin sums to n.
#pragma once

#include "base/special.h"
#include "sweep/state.h"

namespace bnmf {

// Single-precision sweeps treat smaller priors as this, which keeps every product a normal number.
constexpr double kSmallestPrior = 1e-9;

// A rescaled line has a largest weight of one, and none below this.
constexpr double kSmallestWeight = 1e-18;

// Under maximum likelihood, no component has less than this share of a line's tokens.
constexpr double kSmallestShare = 1e-10;

enum class Scaling {
  kNone,
  kLinear,       // each line is rescaled
  kLogarithmic,  // the same, and line() and component() give logarithms
  kApart,        // none, and the component is kept apart from the sample's weight
};

template <Scaling S>
struct WeightTraits {
  static constexpr Scaling kScaling = S;
  static constexpr bool kLogs = S == Scaling::kLogarithmic;
  static BNMF_INLINE double log_size(const State& /*state*/, double /*n*/) { return 0; }
  // The expected total of a sample, which a Poisson likelihood subtracts. Zero for the others.
  static BNMF_INLINE double size(const State& /*state*/, double /*n*/) { return 0; }
  // A known component weighs as if it had this many tokens, and no prior.
  static BNMF_INLINE double known_tokens(const State& state) { return larger(state.tokens, 1.0); }
};

template <class Real>
BNMF_INLINE Real smoothed(Real prior, Real margin) {
  return larger(prior, Real(kSmallestPrior)) + margin;
}

// (alpha + N) (beta + M) / (A + T)
struct PosteriorMeans : WeightTraits<Scaling::kNone> {
  template <class Real>
  static BNMF_INLINE Real line(Real prior, Real margin) {
    return smoothed(prior, margin);
  }
  static BNMF_INLINE double component(double prior, double total) { return 1 / line(prior, total); }
  static BNMF_INLINE double size(const State& state, double n) {
    return (state.prior->shape + n) / (state.prior->rate + 1);
  }
  static BNMF_INLINE double log_size(const State& state, double n) {
    return logarithm(size(state, n) / smoothed(state.prior->beta_sum, n));
  }
  // So many that taking a token's own share out of them changes nothing.
  static BNMF_INLINE double known_tokens(const State& /*state*/) { return 0x1p60; }
};

// digamma(alpha + N), digamma(beta + M) and -digamma(A + T)
template <Scaling S>
struct DigammaWeights : WeightTraits<S> {
  template <class Real>
  static BNMF_INLINE Real line(Real prior, Real margin) {
    return digamma(smoothed(prior, margin));
  }
  static BNMF_INLINE double component(double prior, double total) { return -line(prior, total); }
};

using Digammas = DigammaWeights<Scaling::kApart>;

struct GeometricMeans : DigammaWeights<Scaling::kLogarithmic> {
  static BNMF_INLINE double log_size(const State& state, double n) {
    return line(state.prior->shape, n) - line(state.prior->beta_sum, n) -
           ::log1p(state.prior->rate);
  }
};

// N M / T
struct Frequencies : WeightTraits<Scaling::kLinear> {
  template <class Real>
  static BNMF_INLINE Real line(Real /*prior*/, Real margin) {
    return margin;
  }
  static BNMF_INLINE double component(double /*prior*/, double total) {
    return total > 0 ? 1 / total : 0;
  }
  static BNMF_INLINE double size(const State& /*state*/, double n) { return n; }
};

// Not the margins, but two factors whose logarithms are in Side::extra.
struct StoredFactors : WeightTraits<Scaling::kLogarithmic> {
  static BNMF_INLINE double component(double /*prior*/, double /*total*/) { return 0; }
};

// Draws of W, H and L given the margins: see sweep/draws.h. The total is that of the gamma draws.
struct Draws : WeightTraits<Scaling::kLogarithmic> {
  static BNMF_INLINE double component(double /*prior*/, double total) { return -logarithm(total); }
  static BNMF_INLINE double known_tokens(const State& /*state*/) { return 1; }
};

}  // namespace bnmf
