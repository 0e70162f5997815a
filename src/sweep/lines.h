// The steps of a sweep that work on one line, for any rule: weigh_line() before the counts are
// shared, finish_sample() and finish_feature() after, and conclude() once at the end.
#pragma once

#include <type_traits>

#include "sweep/batches.h"
#include "sweep/clumping.h"
#include "sweep/draws.h"
#include "sweep/missing.h"
#include "sweep/weigh.h"

namespace bnmf {

// Whether NormaliseFeatures must follow weigh_component().
template <class Weights>
constexpr bool kDrawn = std::is_same_v<Weights, Draws>;

// Posterior means are only sums and products of the margins, which are floats.
template <class Lanes, class Weights>
using LanesFor =
    std::conditional_t<std::is_same_v<Weights, PosteriorMeans>, typename Lanes::Narrow, Lanes>;

template <class Lanes, class Weights, Axis A>
BNMF_INLINE void weigh_line(const State& state, const Schedule& schedule, int line, double* sums) {
  if constexpr (kDrawn<Weights> && A == Axis::kFeatures) {
    draw_feature<Lanes>(state, schedule, line, sums);
  } else if constexpr (kDrawn<Weights>) {
    draw_sample<Lanes>(state, schedule, line);
  } else if constexpr (std::is_same_v<Weights, StoredFactors>) {
    const Side& side = side_of<A>(state);
    const std::size_t at = line_offset(state.stride, line);
    fill_weights<Lanes, Weights>(state, side.weights + at,
                                 [&](int k) { return Lanes::load(side.extra + at + k); });
  } else {
    weigh_margins<LanesFor<Lanes, Weights>, Weights, A>(state, schedule, line, sums);
  }
}

template <class Weights, Axis A>
struct Weigh : Over<A> {
  template <class Lanes>
  static BNMF_INLINE void apply(const State& state, const Schedule& schedule, int line,
                                double* sums) {
    weigh_line<Lanes, Weights, A>(state, schedule, line, sums);
  }
};

// A line's part of the bound: lgamma(prior + margin) minus margin times log weight. Features and
// samples take the component's part of that weight with opposite signs, so that each term is
// stationary and rounding in a margin has no first-order effect.
template <class Lanes, Axis A>
BNMF_INLINE typename Lanes::Real bound_terms(const State& state, int line, int k,
                                             typename Lanes::Real margin) {
  using Real = typename Lanes::Real;
  const Side& side = side_of<A>(state);
  const Real weight = Lanes::load(side.weights + line_offset(state.stride, line) + k);
  const Real component = Lanes::load(state.component + k) * (A == Axis::kFeatures ? 1.0 : -1.0);
  Real terms = log_gamma(prior_at<Lanes, A>(state, line, k) + margin) -
               margin * (logarithm(weight) + side.shifts[line] + component);
  if (A == Axis::kFeatures) terms = choose(Lanes::below(k, state.known), Real(0.0), terms);
  return choose(Lanes::below(k, state.rank), terms, Real(0.0));
}

BNMF_INLINE double moved_share(double distance, double mass) {
  return distance / larger(2 * mass, 1e-300);
}

// Completes a sample's new margin, and adds it to the stopping test and the objective. Returns the
// share of its own tokens that moved.
template <class Wide, class R>
BNMF_INLINE double finish_sample(const State& state, const Schedule& schedule, int j,
                                 double* sums) {
  using Lanes = LanesFor<Wide, typename R::Weights>;
  using Real = typename Lanes::Real;
  constexpr bool kBound = R::kObjective == Objective::kBound;
  typename Wide::Real objective = 0.0;
  if (state.samples.missing.start != nullptr)
    objective = impute_line<Wide, typename R::Weights, Axis::kSamples>(state, schedule, j);

  const bool bold = std::is_same_v<typename R::Weights, PosteriorMeans> && is_bold(schedule);
  float* now = margin_line(state.samples, state.stride, schedule.current, j);
  const float* next = margin_line(state.samples, state.stride, 1 - schedule.current, j);
  Real moved = 0.0;
  Real mass = 0.0;
  for (int k = Lanes::first(); k < state.stride; k += Lanes::kStep) {
    const Real margin = Lanes::load(next + k);
    const Real last = Lanes::load(now + k);
    if (bold) Lanes::store(now + k, (last + weighed_margin<Lanes>(state, j, k)) * 0.5);
    moved = moved + magnitude(margin - last);
    mass = mass + margin;
    if constexpr (kBound)
      objective = objective + bound_terms<Lanes, Axis::kSamples>(state, j, k, margin);
  }

  double gain = R::kObjective == Objective::kNone ? 0 : Wide::sum(objective);
  const double distance = Lanes::sum(moved);
  const double n = Lanes::sum(mass);
  if (Lanes::first() != 0) return moved_share(distance, n);
  if constexpr (kBound) {
    const Scalars& prior = *state.prior;
    gain += log_gamma(prior.shape + n) - log_gamma(prior.beta_sum + n) -
            (prior.shape + n) * ::log1p(prior.rate);
  }
  sums[state.stride + kObjectiveTally] += gain;
  sums[state.stride + kMovedTally] += distance;
  sums[state.stride + kMassTally] += n;
  return moved_share(distance, n);
}

// Completes this worker's part of a feature's new margin.
template <class Lanes, class Weights>
BNMF_INLINE void finish_feature(const State& state, const Schedule& schedule, int i, double* sums) {
  if (state.clumping.on) count_tables<Lanes>(state, schedule, i, sums);
  if (state.has_keywords && state.leads) {
    float* next = margin_line(state.features, state.stride, 1 - schedule.current, i);
    for (int k = Lanes::first(); k < state.stride; k += Lanes::kStep)
      add_to<Lanes>(next + k, Lanes::load(state.seeds + line_offset(state.stride, i) + k));
  }
  if (state.features.missing.start == nullptr) return;
  impute_line<Lanes, Weights, Axis::kFeatures>(state, schedule, i);
  if (tallies_batches(state, schedule)) tally_missing<Lanes>(state, i);
}

// Adds the features' new margins to the bound, and to the component totals.
struct BoundFeatures : Over<Axis::kFeatures> {
  template <class Lanes>
  static BNMF_INLINE void apply(const State& state, const Schedule& schedule, int i, double* sums) {
    if (!state.leads) return;
    const float* next = margin_line(state.features, state.stride, 1 - schedule.current, i);
    const double gain = sum_line<Lanes>(state, [&](int k) {
      add_to<Lanes>(sums + k, Lanes::load(next + k));
      return bound_terms<Lanes, Axis::kFeatures>(state, i, k, Lanes::load(next + k));
    });
    if (Lanes::first() == 0) sums[state.stride + kObjectiveTally] += gain;
  }
};

BNMF_INLINE double moved_share(const double* tallies) {
  return moved_share(tallies[kMovedTally], tallies[kMassTally]);
}

// Ends a sweep, once its sums have been collected.
BNMF_INLINE void conclude(const State& state, Objective kind, Schedule& schedule) {
  double objective =
      kind == Objective::kNone ? 0 : schedule.phase.offset + state.tallies[kObjectiveTally];
  if (kind == Objective::kBound) {
    for (int k = state.known; k < state.rank; ++k)
      objective -= log_gamma(state.prior->alpha_sum + state.totals[k]);
  }
  judge(schedule, objective, moved_share(state.tallies));
}

}  // namespace bnmf
