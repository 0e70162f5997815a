// The weights of a Gibbs sweep: W ~ Dirichlet(alpha + N), H ~ Dirichlet(beta + M) and
// L ~ Gamma(a + n, b + 1), from gamma draws that are kept in logs.
#pragma once

#include "random/samplers.h"
#include "sweep/weigh.h"

namespace bnmf {

// sin(x) for |x| <= pi / 2, to 1e-13.
template <class Real>
BNMF_INLINE Real sine(Real x) {
  Real series = 1.0;
  BNMF_UNROLL
  for (int n = 16; n > 0; n -= 2) series = 1.0 - series * (x * x * (1.0 / (n * (n + 1))));
  return series * x;
}

constexpr double kRejected = 1e300;

// Marsaglia and Tsang (2000), in logs. Unlike log_gamma_draw(), an attempt takes exactly one Philox
// block and no branch, so it fills vectors.
template <class Real>
class GammaLanes {
 public:
  BNMF_INLINE explicit GammaLanes(Real shape)
      : shape_(shape),
        d_(choose(shape < 1.0, shape + 1.0, shape) - 1.0 / 3),
        c_(1.0 / root(d_ * 9.0)) {}

  template <class Word>
  static BNMF_INLINE Real normal(const BlockOf<Word>& block) {
    constexpr double kPi = 3.14159265358979323846;
    return root(logarithm(open_uniform(block.word[0])) * -2.0) *
           sine((open_uniform(block.word[1]) - 0.5) * kPi);
  }

  // For x = normal(block). Lanes that are rejected give kRejected.
  template <class Word>
  BNMF_INLINE Real attempt(Real x, const BlockOf<Word>& block) const {
    const auto log_uniform = [&](int word) { return logarithm(open_uniform(block.word[word])); };
    const Real t = larger(c_ * x + 1.0, Real(1e-100));  // which is rejected
    const Real log_v = logarithm(t) * 3.0;
    const auto accepted = log_uniform(2) < x * x * 0.5 + d_ * (1.0 - t * t * t + log_v);
    const Real boost = choose(shape_ < 1.0, log_uniform(3) / shape_, Real(0.0));
    return choose(accepted, log_v + boost, Real(kRejected));
  }

  BNMF_INLINE Real scaled(Real accepted) const { return accepted + logarithm(d_); }

 private:
  Real shape_;
  Real d_;
  Real c_;
};

// An attempt's Philox block is numbered by its line and this.
BNMF_INLINE int attempt_number(int k, int attempt) { return k + (attempt << 16); }

// The logs of Gamma(shape) draws for entries k onwards of a line.
template <class Lanes, class Real>
BNMF_INLINE Real log_gamma_lanes(Real shape, std::uint64_t seed, std::uint64_t stream, int line,
                                 int k) {
  const GammaLanes<Real> gamma(shape);
  Real result = kRejected;
  for (int attempt = 0; Lanes::any(result > kRejected / 2); ++attempt) {
    const auto block = philox(seed, stream, typename Lanes::Word(line),
                              Lanes::numbers(attempt_number(k, attempt)));
    const Real drawn = gamma.attempt(GammaLanes<Real>::normal(block), block);
    result = choose(result > kRejected / 2, drawn, result);
  }
  return gamma.scaled(result);
}

template <class Lanes, Axis A>
BNMF_INLINE typename Lanes::Real draw_entries(const State& state, const Schedule& schedule,
                                              int line, int k) {
  if (k >= state.rank) return 0.0;
  const Purpose purpose = A == Axis::kFeatures ? Purpose::kFeatureDraw : Purpose::kSampleDraw;
  const float* margin = margin_line(side_of<A>(state), state.stride, schedule.current, line);
  return log_gamma_lanes<Lanes>(
      smoothed(prior_at<Lanes, A>(state, line, k), Lanes::load(margin + k)), schedule.phase.seed,
      subsequence(purpose, schedule), A == Axis::kFeatures ? line : state.first_sample + line, k);
}

// Leaves a feature's log draws, draws(k), in its weights, and adds the draws to the component
// totals.
template <class Lanes, class LogDraws>
BNMF_INLINE void keep_feature_draws(const State& state, int i, double* sums, LogDraws draws) {
  using Real = typename Lanes::Real;
  float* weights = state.features.weights + line_offset(state.stride, i);
  for (int k = Lanes::first(); k < state.stride; k += Lanes::kStep) {
    Real draw = state.known == state.rank ? Real(0.0) : draws(k);
    if (state.batches.count > 0) {
      const Real correction =
          Lanes::load(state.batches.correction + line_offset(state.stride, i) + k);
      draw = draw + logarithm(larger(correction, Real(1e-30)));
    }
    Lanes::store(weights + k, draw);
    add_to<Lanes>(sums + k, exponential(larger(draw, Real(-700.0))));
  }
}

template <class Lanes>
BNMF_INLINE void draw_feature(const State& state, const Schedule& schedule, int i, double* sums) {
  keep_feature_draws<Lanes>(state, i, sums, [&](int k) {
    return draw_entries<Lanes, Axis::kFeatures>(state, schedule, i, k);
  });
}

// Divides those draws by the totals. An empty component's total can be too small for float, so it
// cannot wait for the samples' weights as under the other rules.
struct NormaliseFeatures : Over<Axis::kFeatures> {
  template <class Lanes>
  static BNMF_INLINE void apply(const State& state, const Schedule& /*schedule*/, int i,
                                double* /*sums*/) {
    float* weights = state.features.weights + line_offset(state.stride, i);
    const double shift = fill_weights<Lanes, Draws>(state, weights, [&](int k) {
      return with_known<Lanes, Draws>(state, i, k,
                                      Lanes::load(weights + k) + Lanes::load(state.component + k));
    });
    if (Lanes::first() == 0) set_shift(state, state.features, i, shift);
  }
};

// H is the line's weights over their sum, and L is that sum times exp(shift). Under batches the
// weights are then divided by V.
template <class Lanes, class LogDraws>
BNMF_INLINE void keep_sample_draws(const State& state, const Schedule& schedule, int j,
                                   LogDraws draws) {
  using Real = typename Lanes::Real;
  float* weights = state.samples.weights + line_offset(state.stride, j);
  fill_weights<Lanes, Draws>(state, weights, draws);
  const float* margin = margin_line(state.samples, state.stride, schedule.current, j);
  Real total = 0.0;
  Real mass = 0.0;
  for (int k = Lanes::first(); k < state.stride; k += Lanes::kStep) {
    total = total + Lanes::load(weights + k);
    mass = mass + Lanes::load(margin + k);
    if (state.batches.count == 0) continue;
    const double* inverse_norms =
        state.batches.inverse_norms + line_offset(state.stride, batch_of(state, j));
    Lanes::store(weights + k, Lanes::load(weights + k) * Lanes::load(inverse_norms + k));
  }
  const double divisor = Lanes::sum(total) * (state.prior->rate + 1);
  const double shape = state.prior->shape + Lanes::sum(mass);
  if (Lanes::first() != 0) return;
  Stream stream(schedule.phase.seed, subsequence(Purpose::kSizeDraw, schedule),
                state.first_sample + j);
  set_shift(state, state.samples, j, log_gamma_draw(stream, shape) - logarithm(divisor));
}

template <class Lanes>
BNMF_INLINE void draw_sample(const State& state, const Schedule& schedule, int j) {
  keep_sample_draws<Lanes>(state, schedule, j, [&](int k) {
    return draw_entries<Lanes, Axis::kSamples>(state, schedule, j, k);
  });
}

// The tables of a cell, which is non-zero `at` of its block. `total` sums the products of its
// weights.
BNMF_INLINE double draw_cell_tables(const State& state, const Schedule& schedule, int i, int j,
                                    int at, double count, double total) {
  const double s = total * state.features.scales[i] * state.samples.scales[j] *
                   factor_of(state, i, batch_of(state, j)) * state.clumping.inverse[i];
  return draw_tables(Stream(schedule.phase.seed, subsequence(Purpose::kTableDraw, schedule),
                            state.first_cell + at),
                     count, s);
}

}  // namespace bnmf
