// How margins become weights. The share of component k in cell (i, j) starts from the product of a
// feature's weight, line(alpha, N), and a sample's weight, line(beta, M) times component(A, T).
#pragma once

#include "math/special.h"

namespace bnmf {

// Single-precision sweeps treat smaller priors as this, which keeps every product a normal number.
constexpr double kSmallestPrior = 1e-9;

// A rescaled line has a largest weight of one, and none below this.
constexpr double kSmallestWeight = 1e-18;

enum class Scaling {
  kNone,
  kLinear,       // each line is rescaled
  kLogarithmic,  // the same, and line() and component() give logarithms
};

// (alpha + N) (beta + M) / (A + T)
struct PosteriorMeans {
  static constexpr Scaling kScaling = Scaling::kNone;
  template <class Real>
  static BNMF_INLINE Real line(Real prior, Real margin) {
    return larger(prior, Real(kSmallestPrior)) + margin;
  }
  static BNMF_INLINE double component(double prior, double total) {
    return 1 / (larger(prior, kSmallestPrior) + total);
  }
};

// exp(digamma(alpha + N) + digamma(beta + M) - digamma(A + T))
struct GeometricMeans {
  static constexpr Scaling kScaling = Scaling::kLogarithmic;
  template <class Real>
  static BNMF_INLINE Real line(Real prior, Real margin) {
    return digamma(larger(prior, Real(kSmallestPrior)) + margin);
  }
  static BNMF_INLINE double component(double prior, double total) { return -line(prior, total); }
};

// N M / T
struct Frequencies {
  static constexpr Scaling kScaling = Scaling::kLinear;
  template <class Real>
  static BNMF_INLINE Real line(Real /*prior*/, Real margin) {
    return margin;
  }
  static BNMF_INLINE double component(double /*prior*/, double total) {
    return total > 0 ? 1 / total : 0;
  }
};

}  // namespace bnmf
