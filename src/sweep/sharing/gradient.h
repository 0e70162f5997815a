// The sharing rules that keep S and climb the gradient of log p(S), which is rise - fall:
//   rise = digamma(beta + M) - digamma(S + 1)      fall = digamma(A + T) - digamma(alpha + N)
// Settings::shift, added to both, keeps them positive under priors below one. `add` needs only
// their difference.
#pragma once

#include "base/special.h"
#include "sweep/sharing/cells.h"

namespace bnmf {

constexpr float kTinyShare = 1e-30F;

// Rounding must not turn a shifted part negative.
constexpr float kSmallestPart = 1e-6F;

template <class Real>
BNMF_INLINE Real fall(const Entry<Real>& e, const Settings& settings) {
  return larger(Real(settings.shift) - e.component - e.feature, Real(kSmallestPart));
}

// The sum over a cell's tokens of part(entry, digamma(S + 1)), which it leaves in `kept`.
template <class Cells, class Part>
BNMF_INLINE typename Cells::Real sum_over_tokens(Cells& cells, Part part) {
  if (cells.settings().exact_digamma)
    return cells.sum(
        [=](auto e) { return (e.kept = part(e, exact_digamma1p(e.stored))) * e.stored; });
  return cells.sum([=](auto e) { return (e.kept = part(e, fast_digamma1p(e.stored))) * e.stored; });
}

template <class Real>
struct MeanGradient {
  Real rise;
  Real fall;
};

// Each part's mean over a cell's tokens. It leaves each entry's rise in `kept`.
template <class Cells>
BNMF_INLINE MeanGradient<typename Cells::Real> mean_gradient(Cells& cells) {
  using Real = typename Cells::Real;
  const Settings s = cells.settings();
  const Real count = larger(cells.count(), Real(kTinyShare));
  const Real rises = sum_over_tokens(cells, [=](auto e, auto own) {
    return larger(e.sample + s.shift - own, decltype(own)(kSmallestPart));
  });
  const Real falls = cells.sum([=](auto e) { return fall(e, s) * e.stored; });
  return {quotient(rises, count), quotient(falls, count)};
}

// Emits `kept`, which sums to `total`, scaled to sum to X.
template <class Cells>
BNMF_INLINE void emit_kept(Cells& cells, const typename Cells::Real& total) {
  using Real = typename Cells::Real;
  cells.emit([](auto e, auto scale) { return e.kept * scale; },
             quotient(cells.count(), larger(total, cells.count() * 1e-37F + Real(1e-37F))));
}

// S as it is, scaled to sum to X.
struct AsStored : SharingTraits<Shares::kWritten> {
  template <class Cells>
  static BNMF_INLINE void share(Cells& cells) {
    emit_kept(cells, cells.sum([](auto e) { return e.kept = e.stored; }));
  }
};

// `mult`: S (rise + mean fall) / (fall + mean rise)
struct Multiplicative : SharingTraits<Shares::kWritten> {
  template <class Cells>
  static BNMF_INLINE void share(Cells& cells) {
    const Settings s = cells.settings();
    const auto mean = mean_gradient(cells);
    const auto step = [=](auto e, auto rises, auto falls) {
      return e.kept = e.stored * quotient(e.kept + falls, fall(e, s) + rises);
    };
    emit_kept(cells, cells.sum(step, mean.rise, mean.fall));
  }
};

// `add`: a gradient step on the logits of S / X, which multiplies S by exp(rate S (d - mean d)).
struct Additive : SharingTraits<Shares::kWritten> {
  template <class Cells>
  static BNMF_INLINE void share(Cells& cells) {
    using Real = typename Cells::Real;
    const Settings s = cells.settings();
    const Real inverse = quotient(Real(1.0F), larger(cells.count(), Real(kTinyShare)));
    const Real slopes = sum_over_tokens(
        cells, [](auto e, auto own) { return e.sample + e.component + e.feature - own; });
    const Real top = cells.max(
        [](auto e, auto mean, auto rate) { return e.kept = rate * e.stored * (e.kept - mean); },
        slopes * inverse, s.rate > 0 ? Real(s.rate) : inverse);
    const auto step = [](auto e, auto t) {
      return e.kept = e.stored * exponential(larger(e.kept - t, decltype(t)(-80.0F)));
    };
    emit_kept(cells, cells.sum(step, top));
  }
};

// `appr`, first: S in proportion to the product of its two factors.
struct Factored : SharingTraits<Shares::kWritten> {
  template <class Cells>
  static BNMF_INLINE void share(Cells& cells) {
    emit_kept(cells, cells.sum([](auto e) { return e.kept = e.feature * e.sample; }));
  }
};

// `appr`, second: S times the numerator of `mult`, or its denominator.
struct GradientSums : SharingTraits<Shares::kRead> {
  template <class Cells>
  static BNMF_INLINE void share(Cells& cells) {
    const Settings s = cells.settings();
    const auto mean = mean_gradient(cells);
    cells.emit(
        [=](auto e, auto other) {
          return e.stored * ((s.denominator ? fall(e, s) : e.kept) + other);
        },
        s.denominator ? mean.rise : mean.fall);
  }
};

}  // namespace bnmf
