// What a sweep does to one line before and after the counts are shared. `Lanes` spreads a line over
// a CPU vector or a GPU warp; the arithmetic is in double.
#pragma once

#include "math/philox.h"
#include "math/schedule.h"
#include "math/state.h"

namespace bnmf {

// Entries k to k + 3 of a line of the random start: Exp(1) draws.
template <Axis A>
BNMF_INLINE void draw_start(const State& state, std::uint64_t seed, int run, int line, int k) {
  const Purpose purpose = A == Axis::kFeatures ? Purpose::kFeatureStart : Purpose::kSampleStart;
  const PhiloxBlock block = philox(seed, subsequence(purpose, run, k / 4), line);
  float* margin = margin_line(side_of<A>(state), state.stride, 0, line);
  for (int c = 0; c < 4 && k + c < state.rank; ++c) {
    margin[k + c] = static_cast<float>(-logarithm(open_uniform(block.word[c])));
  }
}

template <class Lanes, Axis A>
BNMF_INLINE typename Lanes::Real prior_at(const State& state, int line, int k) {
  if constexpr (A == Axis::kFeatures) {
    return state.alpha[line];
  } else {
    return Lanes::load(state.beta + k);
  }
}

// Divides a line of weights by the largest, `top`, and returns the log of the divisor.
template <class Lanes, Scaling S>
BNMF_INLINE double rescale(const State& state, float* weights, double top) {
  using Real = typename Lanes::Real;
  constexpr bool kLogs = S == Scaling::kLogarithmic;
  constexpr double kTiny = 1e-36;  // turns a line of zeros into ones
  const double divisor = kLogs ? static_cast<float>(top) : top + kTiny;
  for (int k = Lanes::first(); k < state.stride; k += Lanes::kStep) {
    Real weight = Lanes::load(weights + k);
    if constexpr (kLogs) {
      weight = exponential(larger(weight - divisor, Real(-50.0)));
    } else {
      weight = (weight + kTiny) * (1 / divisor);
    }
    weight = larger(weight, Real(kSmallestWeight));
    Lanes::store(weights + k, choose(Lanes::below(k, state.rank), weight, Real(0.0)));
  }
  return kLogs ? divisor : logarithm(divisor);
}

// Extrapolates a line's margins by the momentum and turns them into weights. Features come first,
// and add their margins to the component totals in `sums`.
template <class Lanes, class Weights, Axis A>
BNMF_INLINE void weigh_line(const State& state, const Schedule& schedule, int line, double* sums) {
  using Real = typename Lanes::Real;
  constexpr bool kLogs = Weights::kScaling == Scaling::kLogarithmic;
  const Side& side = side_of<A>(state);
  const float* now = margin_line(side, state.stride, schedule.current, line);
  const float* before = margin_line(side, state.stride, 1 - schedule.current, line);
  float* weights = side.weights + line_offset(state.stride, line);
  const double momentum = schedule.momentum;
  const Real padding = kLogs ? -1e30 : 0.0;

  Real top = padding;
  Real mass = 0.0;
  for (int k = Lanes::first(); k < state.stride; k += Lanes::kStep) {
    Real margin = Lanes::load(now + k);
    if (momentum > 0) {
      margin = larger(margin + (margin - Lanes::load(before + k)) * momentum, margin * 0.25);
    }
    Real weight = Weights::line(prior_at<Lanes, A>(state, line, k), margin);
    if constexpr (A == Axis::kFeatures) {
      Lanes::store(sums + k, Lanes::load(sums + k) + margin);
    } else {
      const Real component = Lanes::load(state.component + k);
      weight = kLogs ? weight + component : weight * component;
      mass = mass + margin;
    }
    weight = choose(Lanes::below(k, state.rank), weight, padding);
    top = larger(top, weight);
    Lanes::store(weights + k, weight);
  }

  if constexpr (Weights::kScaling != Scaling::kNone) {
    double shift = rescale<Lanes, Weights::kScaling>(state, weights, Lanes::max(top));
    const double total = side.totals[line];
    if constexpr (!kLogs && A == Axis::kSamples) {
      // The likelihood takes a sample's size to be its total, which extrapolation does not keep.
      const double extrapolated = Lanes::sum(mass);
      if (total > 0 && extrapolated > 0) shift += logarithm(total / extrapolated);
    }
    if (Lanes::first() == 0) {
      side.shifts[line] = shift;
      sums[state.stride + kObjectiveTally] += total * shift;
    }
  }
}

template <class Weights>
BNMF_INLINE void weigh_component(const State& state, int k, double total) {
  const double value = k < state.rank ? Weights::component(state.alpha_sum, total) : 0;
  state.component[k] = value;
  state.component_float[k] = static_cast<float>(value);
  state.sample_floor[k] = static_cast<float>(larger(state.beta[k], kSmallestPrior) * value);
}

// Adds a line's new margins to the stopping test and, for the bound, lgamma(prior + margin) minus
// margin times log weight. Features and samples take the component's part of that weight with
// opposite signs: the sum is the same, but rounding in a margin then has no first-order effect.
template <class Lanes, Objective O, Axis A>
BNMF_INLINE void tally_line(const State& state, const Schedule& schedule, int line, double* sums) {
  using Real = typename Lanes::Real;
  if constexpr (A == Axis::kFeatures && O != Objective::kBound) return;
  const Side& side = side_of<A>(state);
  const float* now = margin_line(side, state.stride, schedule.current, line);
  const float* next = margin_line(side, state.stride, 1 - schedule.current, line);

  Real moved = 0.0;
  Real bound = 0.0;
  for (int k = Lanes::first(); k < state.stride; k += Lanes::kStep) {
    const Real margin = Lanes::load(next + k);
    if constexpr (A == Axis::kSamples) {
      moved = moved + magnitude(margin - Lanes::load(now + k));
    } else {
      Lanes::store(sums + k, Lanes::load(sums + k) + margin);
    }
    if constexpr (O == Objective::kBound) {
      const Real weight = Lanes::load(side.weights + line_offset(state.stride, line) + k);
      const Real component = Lanes::load(state.component + k) * (A == Axis::kFeatures ? 1.0 : -1.0);
      const Real term = log_gamma(prior_at<Lanes, A>(state, line, k) + margin) -
                        margin * (logarithm(weight) + side.shifts[line] + component);
      bound = bound + choose(Lanes::below(k, state.rank), term, Real(0.0));
    }
  }
  const double line_moved = A == Axis::kSamples ? Lanes::sum(moved) : 0;
  const double line_bound = O == Objective::kBound ? Lanes::sum(bound) : 0;
  if (Lanes::first() == 0) {
    sums[state.stride + kMovedTally] += line_moved;
    sums[state.stride + kObjectiveTally] += line_bound;
  }
}

// Ends a sweep, given the sums of all workers.
template <Objective O>
BNMF_INLINE void conclude(const State& state, const Phase& phase, const double* sums,
                          Schedule& schedule) {
  double objective =
      O == Objective::kNone ? 0 : phase.offset + sums[state.stride + kObjectiveTally];
  if constexpr (O == Objective::kBound) {
    for (int k = 0; k < state.rank; ++k) objective -= log_gamma(state.alpha_sum + sums[k]);
  }
  judge(schedule, phase, objective, sums[state.stride + kMovedTally] / (2 * state.tokens));
}

}  // namespace bnmf
