// A stream of Philox words, and exact samplers on top of any such stream.
#pragma once

#include "math/philox.h"
#include "math/special.h"

namespace bnmf {

// The draws for one item, such as a cell. Item n starts at block n and takes every 2^40th after it,
// so it never meets another item's words, however many it needs.
class Stream {
 public:
  BNMF_INLINE Stream(std::uint64_t seed, std::uint64_t subsequence, std::uint64_t item)
      : seed_(seed), subsequence_(subsequence), block_(item) {}

  BNMF_INLINE std::uint32_t word() {
    if (left_ == 0) {
      words_ = philox(seed_, subsequence_, block_);
      block_ += std::uint64_t{1} << 40;
      left_ = 4;
    }
    // Shifting keeps the words in a GPU's registers, where indexing would not.
    const std::uint32_t next = words_.word[0];
    words_ = {{words_.word[1], words_.word[2], words_.word[3], 0}};
    --left_;
    return next;
  }

  // Strictly between 0 and 1, with 52 random bits.
  BNMF_INLINE double uniform() {
    const std::uint64_t high = word();
    return (static_cast<double>(static_cast<std::int64_t>(high << 20 | word() >> 12)) + 0.5) *
           0x1p-52;
  }

 private:
  std::uint64_t seed_;
  std::uint64_t subsequence_;
  std::uint64_t block_;
  PhiloxBlock words_{};
  int left_ = 0;
};

// log(k!) minus (k + 1/2) log(k + 1) - (k + 1) + log(2 pi) / 2
BNMF_INLINE double stirling_error(double k) {
  const double z = k + 1;
  if (z < 16) return log_gamma(z) - (z - 0.5) * logarithm(z) + z - 0.91893853320467274178;
  const double s = 1 / (z * z);
  return (1.0 / 12 - s * (1.0 / 360 - s * (1.0 / 1260 - s * (1.0 / 1680)))) / z;
}

// log((k + step)! / k!) - step log(scale). Its error grows with `step`, but not with k.
BNMF_INLINE double log_factorial_ratio(double k, double step, double scale) {
  return (k + step + 0.5) * ::log1p(step / (k + 1)) + step * (logarithm((k + 1) / scale) - 1) +
         stirling_error(k + step) - stirling_error(k);
}

// Inversion, for a mean below about ten.
template <class Source>
BNMF_INLINE double small_binomial(Source& source, double n, double p) {
  const double odds = p / (1 - p);
  const double none = exponential(n * ::log1p(-p));
  for (;;) {
    double u = source.uniform();
    double mass = none;
    for (int k = 0; k <= n && k < 200; ++k) {
      if (u <= mass) return k;
      u -= mass;
      mass *= odds * (n - k) / (k + 1);
    }
  }
}

// Transformed rejection with a squeeze (Hormann 1993), for p <= 1/2 and a mean of ten or more.
template <class Source>
BNMF_INLINE double large_binomial(Source& source, double n, double p) {
  const double deviation = ::sqrt(n * p * (1 - p));
  const double b = 1.15 + 2.53 * deviation;
  const double a = -0.0873 + 0.0248 * b + 0.01 * p;
  const double mode = ::floor((n + 1) * p);
  for (;;) {
    const double u = source.uniform() - 0.5;
    const double v = source.uniform();
    const double edge = 0.5 - magnitude(u);
    const double k = ::floor((2 * a / edge + b) * u + n * p + 0.5);
    if (k < 0 || k > n) continue;
    if (edge >= 0.07 && v <= 0.92 - 4.2 / b) return k;
    const double hat = (2.83 + 5.1 / b) * deviation / (a / (edge * edge) + b);
    if (logarithm(v * hat) <= -log_factorial_ratio(mode, k - mode, n * p) -
                                  log_factorial_ratio(n - mode, mode - k, n * (1 - p))) {
      return k;
    }
  }
}

template <class Source>
BNMF_INLINE double binomial(Source& source, double n, double p) {
  const double rarer = smaller(p, 1 - p);
  double k = 0;
  if (rarer > 0 && n > 0) {
    k = n * rarer < 10 ? small_binomial(source, n, rarer) : large_binomial(source, n, rarer);
  }
  return p > 0.5 ? n - k : k;
}

}  // namespace bnmf
