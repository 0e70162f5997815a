// What a sweep does to one line before the counts are shared. `Lanes` spreads a line over a CPU
// vector or a GPU warp. The arithmetic is in double, but for posterior means on the CPU.
#pragma once

#include <type_traits>

#include "sweep/schedule.h"
#include "sweep/state.h"

namespace bnmf {

// What a pass over the features or the samples has in common: see sweep/passes.h.
template <Axis A>
struct Over {
  static constexpr bool kAfterTheEnd = false;  // whether it applies to members that are done
  static BNMF_INLINE int lines(const State& state) { return side_of<A>(state).lines; }
};

template <class Lanes, class T>
BNMF_INLINE void add_to(T* to, typename Lanes::Real value) {
  Lanes::store(to, Lanes::load(to) + value);
}

// The sum of term(k) over a line.
template <class Lanes, class Term>
BNMF_INLINE double sum_line(const State& state, Term term) {
  typename Lanes::Real total = 0.0;
  for (int k = Lanes::first(); k < state.stride; k += Lanes::kStep) total = total + term(k);
  return Lanes::sum(total);
}

template <class Lanes, Axis A>
BNMF_INLINE typename Lanes::Real prior_at(const State& state, int line, int k) {
  if constexpr (A == Axis::kFeatures) {
    return typename Lanes::Real(state.alpha[line]);
  } else {
    return Lanes::load(state.beta + k);
  }
}

// W of the known components, up to a factor for each under the negative binomial.
template <class Lanes>
BNMF_INLINE typename Lanes::Real known_weight(const State& state, int feature, int k) {
  using Real = typename Lanes::Real;
  const Real fixed = larger(Lanes::load(state.fixed + line_offset(state.stride, feature) + k),
                            Real(kSmallestWeight));
  return state.clumping.on && !state.clumping.held ? fixed / double{state.clumping.rho[feature]}
                                                   : fixed;
}

// Sets the log of the factor that turns a line's weights into expected counts.
BNMF_INLINE void set_shift(const State& state, const Side& side, int line, double shift) {
  side.shifts[line] = shift;
  if (state.clumping.on || state.batches.count > 0)
    side.scales[line] = static_cast<float>(exponential(shift));
}

// The count that components k onwards are expected to have in a cell, from the weights.
template <class Lanes>
BNMF_INLINE typename Lanes::Real expected_count(const State& state, int i, int j, int k) {
  return Lanes::load(state.features.weights + line_offset(state.stride, i) + k) *
         Lanes::load(state.samples.weights + line_offset(state.stride, j) + k) *
         (exponential(state.features.shifts[i] + state.samples.shifts[j]) *
          factor_of(state, i, batch_of(state, j)));
}

// `learned`, with the weights of the known components in their place.
template <class Lanes, class Weights>
BNMF_INLINE typename Lanes::Real with_known(const State& state, int feature, int k,
                                            typename Lanes::Real learned) {
  using Real = typename Lanes::Real;
  if (k >= state.known) return learned;
  const Real fixed = known_weight<Lanes>(state, feature, k) * Weights::known_tokens(state);
  return choose(Lanes::below(k, state.known), Weights::kLogs ? logarithm(fixed) : fixed, learned);
}

// Divides a line of weights by the largest, `top`, and returns the log of the divisor.
template <class Lanes, bool Logs>
BNMF_INLINE double rescale(const State& state, float* weights, double top) {
  using Real = typename Lanes::Real;
  constexpr double kTiny = 1e-36;  // turns a line of zeros into ones
  const double divisor = Logs ? static_cast<float>(top) : top + kTiny;
  for (int k = Lanes::first(); k < state.stride; k += Lanes::kStep) {
    Real weight = Lanes::load(weights + k);
    if constexpr (Logs) {
      weight = exponential(larger(weight - divisor, Real(-50.0)));
    } else {
      weight = (weight + kTiny) * (1 / divisor);
    }
    weight = larger(weight, Real(kSmallestWeight));
    Lanes::store(weights + k, choose(Lanes::below(k, state.rank), weight, Real(0.0)));
  }
  return Logs ? divisor : logarithm(divisor);
}

// Stores weight(k) as a line's weights, rescales them if the rule does, and returns their shift.
template <class Lanes, class Weights, class Weight>
BNMF_INLINE double fill_weights(const State& state, float* weights, Weight weight) {
  using Real = typename Lanes::Real;
  const Real padding = Weights::kLogs ? -1e30 : 0.0;
  Real top = padding;
  for (int k = Lanes::first(); k < state.stride; k += Lanes::kStep) {
    const Real value = choose(Lanes::below(k, state.rank), weight(k), padding);
    top = larger(top, value);
    Lanes::store(weights + k, value);
  }
  if constexpr (Weights::kLogs || Weights::kScaling == Scaling::kLinear) {
    return rescale<Lanes, Weights::kLogs>(state, weights, Lanes::max(top));
  } else {
    return 0;
  }
}

// Momentum along both the last change in the margin and the last sweep's own step, as in the
// optimised gradient method (Kim and Fessler 2016), and in the log of the weight. It needs no third
// copy of the margins: a bold sweep leaves the mean of the margin that it began from and the one
// that it read, which is the next sweep's `before`. Then, with f = prior + margin,
//
//   f = f(now) (f(now) / f(before))^(2 momentum)
//
// by a rational function that is good to second order, and within a factor of three.
template <class Real>
BNMF_INLINE Real bold_margin(Real now, Real before, Real prior, double momentum) {
  const Real weight = smoothed(prior, now);
  const Real mean = (weight + smoothed(prior, before)) * 0.5;
  const Real step = larger(smaller((now - before) * (2 * momentum), mean), -mean);
  return now + weight * step / (mean - step * 0.5);
}

// Extrapolates a line's margins by the momentum and turns them into weights. Features come first,
// and add their margins to the component totals in `sums`.
template <class Lanes, class Weights, Axis A>
BNMF_INLINE void weigh_margins(const State& state, const Schedule& schedule, int line,
                               double* sums) {
  using Real = typename Lanes::Real;
  const Side& side = side_of<A>(state);
  float* now = margin_line(side, state.stride, schedule.current, line);
  const float* before = margin_line(side, state.stride, 1 - schedule.current, line);
  const double momentum = schedule.momentum;
  // Only these weights have batches, neighbours and bold steps.
  const bool bold = std::is_same_v<Weights, PosteriorMeans> && is_bold(schedule);
  const bool batched = std::is_same_v<Weights, PosteriorMeans> && state.batches.count > 0;
  const double* inverse_norms =
      batched && A == Axis::kSamples
          ? state.batches.inverse_norms + line_offset(state.stride, batch_of(state, line))
          : nullptr;

  const bool leans =
      std::is_same_v<Weights, PosteriorMeans> && A == Axis::kSamples && state.neighbours.on;

  Real mass = 0.0;
  Real borrowed = 0.0;
  float* weights = side.weights + line_offset(state.stride, line);
  double shift = fill_weights<Lanes, Weights>(state, weights, [&](int k) -> Real {
    Real margin = Lanes::load(now + k);
    const Real prior = prior_at<Lanes, A>(state, line, k);
    if (momentum != 0) {
      const Real last = margin;
      const Real earlier = Lanes::load(before + k);
      margin = larger(
          bold ? bold_margin(last, earlier, prior, momentum) : last + (last - earlier) * momentum,
          last * 0.25);
      if (momentum < 0) Lanes::store(now + k, margin);
      // A sample's is still needed for the stopping test: see finish_sample().
      if (bold && A == Axis::kFeatures) Lanes::store(now + k, (last + margin) * 0.5);
    }
    if constexpr (std::is_same_v<Weights, Frequencies>) {
      // Without a prior, a margin regains size only by factors, so it must not sink far.
      margin = larger(margin, Real(kSmallestShare * side.totals[line]));
    }
    Real weight = Weights::line(prior, margin);
    if constexpr (A == Axis::kFeatures) {
      if (batched) {
        weight =
            weight * Lanes::load(state.batches.correction + line_offset(state.stride, line) + k);
        margin = weight - prior;
      }
      Lanes::accumulate(sums + k, margin);
      return with_known<Lanes, Weights>(state, line, k, weight);
    } else {
      mass = mass + margin;
      if (leans) {
        const Real lent = Lanes::load(state.neighbours.lent + line_offset(state.stride, line) + k);
        weight = weight + lent;
        borrowed = borrowed + lent;
      }
      if (Weights::kScaling == Scaling::kApart) return weight;
      if (batched) weight = weight * Lanes::load(inverse_norms + k);
      const Real component = Lanes::load(state.component + k);
      return Weights::kLogs ? weight + component : weight * component;
    }
  });

  double size = 0;
  if constexpr (A == Axis::kSamples) {
    const double n = Lanes::sum(mass);
    shift += Weights::log_size(state, n);
    if (leans) shift -= logarithm(1 + Lanes::sum(borrowed) / (state.prior->beta_sum + n));
    size = Weights::size(state, n);
  }
  if (Lanes::first() == 0) {
    set_shift(state, side, line, shift);
    if (A == Axis::kFeatures && !state.leads) return;
    sums[state.stride + kObjectiveTally] += side.totals[line] * shift - size;
  }
}

// The margin that a sample's weights, which are posterior means, were made from.
template <class Lanes>
BNMF_INLINE typename Lanes::Real weighed_margin(const State& state, int j, int k) {
  using Real = typename Lanes::Real;
  const Real component =
      Lanes::load(state.component_float + line_offset(state.stride, batch_of(state, j)) + k);
  const Real weight = Lanes::load(state.samples.weights + line_offset(state.stride, j) + k);
  return larger(weight / larger(component, Real(1e-37)) - Lanes::load(state.beta + k), Real(0.0));
}

template <class Weights>
BNMF_INLINE void weigh_component(const State& state, int k, double total) {
  double value = k < state.rank ? Weights::component(state.prior->alpha_sum, total) : 0;
  if (k < state.known) {
    const double tokens = Weights::known_tokens(state);
    value = Weights::kLogs ? -logarithm(tokens) : 1 / tokens;
  }
  state.component[k] = value;
  const int batches = state.batches.count;
  for (int b = 0; b == 0 || b < batches; ++b) {
    const std::size_t at = line_offset(state.stride, b) + k;
    const double own = batches > 0 ? value * state.batches.inverse_norms[at] : value;
    state.component_float[at] = static_cast<float>(own);
    state.sample_floor[at] = static_cast<float>(larger(state.beta[k], kSmallestPrior) * own);
  }
}

}  // namespace bnmf
