// Digamma and log-gamma for 1e-300 <= x <= 1e30, without branches, to about 1e-14. Both step up
// to z = x + 8, where the asymptotic series is accurate. With y = x (x + 7), the eight factors
// x, ..., x + 7 pair up as y, y + 6, y + 10 and y + 12.
#pragma once

#include "base/portable.h"

namespace bnmf {

template <class Real>
BNMF_INLINE Real digamma(Real x) {
  const Real y = x * (x + 7.0);
  const Real low = y * (y + 6.0);
  const Real high = (y + 10.0) * (y + 12.0);
  const Real steps = ((y + 3.0) * high + (y + 11.0) * low) / (low * high) * (x * 4.0 + 14.0);
  const Real z = x + 8.0;
  const Real r = 1.0 / z;
  const Real s = r * r;
  const Real tail = 1.0 / 240 - s * (1.0 / 132 - s * (691.0 / 32760));
  const Real series = s * (1.0 / 12 - s * (1.0 / 120 - s * (1.0 / 252 - s * tail)));
  return logarithm(z) - r * 0.5 - series - steps;
}

template <class Real>
BNMF_INLINE Real log_gamma(Real x) {
  constexpr double kHalfLogTwoPi = 0.91893853320467274178;
  const Real y = x * (x + 7.0);
  const Real steps = y * (y + 6.0) * ((y + 10.0) * (y + 12.0));
  const Real z = x + 8.0;
  const Real r = 1.0 / z;
  const Real s = r * r;
  const Real tail = 1.0 / 1680 - s * (1.0 / 1188 - s * (691.0 / 360360));
  const Real series = r * (1.0 / 12 - s * (1.0 / 360 - s * (1.0 / 1260 - s * tail)));
  return (z - 0.5) * logarithm(z) - z + kHalfLogTwoPi + series - logarithm(steps);
}

// digamma(1 + s) for s >= 0 in single precision, to 3e-6. The polynomial in 1 / (1 + s) is the
// minimax fit to its difference from log(1 + s).
template <class Real>
BNMF_INLINE Real fast_digamma1p(Real s) {
  const Real z = s + 1.0F;
  const Real r = quotient(Real(1.0F), z);
  const Real tail = (r * -0.00238706661F + 0.00792577088F) * r + 0.000793728761F;
  return ((tail * r - 0.0835677163F) * r - 0.499980852F) * r + logarithm(z);
}

// The same through the double-precision function. A GPU calls it, to spare its registers.
#ifdef __CUDA_ARCH__
inline __device__ __noinline__ float exact_digamma1p(float s) {
#else
BNMF_INLINE float exact_digamma1p(float s) {
#endif
  return static_cast<float>(digamma(1.0 + s));
}

}  // namespace bnmf
