// The negative binomial family, feature by feature: how c = log(1 + phi) is learned. A table of the
// feature holds rho = phi / c tokens on average.
#pragma once

#include "random/samplers.h"
#include "sweep/weigh.h"

namespace bnmf {

// A pass whose lanes are features, 32 to a line.
struct AcrossFeatures {
  static constexpr bool kAfterTheEnd = false;
  static constexpr int kFeatures = 32;
  static BNMF_INLINE int lines(const State& state) {
    return (state.features.lines - 1) / kFeatures + 1;
  }

  // Calls use(i) for the first feature of each vector. Lanes may lie past the last feature.
  template <class Lanes, class Use>
  static BNMF_INLINE void each_vector(int line, Use use) {
    for (int at = Lanes::first(); at < kFeatures; at += Lanes::kStep) use(line * kFeatures + at);
  }
};

// The c of tables that hold `rho` tokens: Newton's method on c = log(1 + rho c), from above.
template <class Real>
BNMF_INLINE Real clump_of_size(Real rho) {
  Real c = logarithm(rho) * 2.0;
  for (int step = 0; step < 4; ++step) {
    const Real grown = rho * c + 1.0;
    c = c - (c - logarithm(grown)) * grown / (grown - rho);
  }
  return c;
}

// What the coming sweep needs of c. A Poisson sweep takes each token for a table.
template <bool Clumped>
struct WeighClumps : AcrossFeatures {
  template <class Lanes>
  static BNMF_INLINE void apply(const State& state, const Schedule& /*schedule*/, int line,
                                double* /*sums*/) {
    using Real = typename Lanes::Real;
    each_vector<Lanes>(line, [&](int i) {
      const Real c = larger(Lanes::load(state.clumping.c + i), Real(kSmallestClump));
      Lanes::store(state.clumping.inverse + i, 1.0 / c);
      Lanes::store(state.clumping.rho + i, Clumped ? (exponential(c) - 1.0) / c : Real(1.0));
    });
  }
};

// Notes the tables of a feature's observed cells, and pools them with those of like features.
template <class Lanes>
BNMF_INLINE void count_tables(const State& state, const Schedule& schedule, int i, double* sums) {
  const float* next = margin_line(state.features, state.stride, 1 - schedule.current, i);
  const double tables = sum_line<Lanes>(state, [&](int k) { return Lanes::load(next + k); });
  if (Lanes::first() != 0) return;
  state.clumping.tables[i] = tables;
  sums[state.stride + kTallies + state.clumping.pool[i]] += tables;
}

// rho = tokens / tables, drawn towards that of the feature's pool as if by 20 more tables.
struct EstimateClumps : AcrossFeatures {
  template <class Lanes>
  static BNMF_INLINE void apply(const State& state, const Schedule& /*schedule*/, int line,
                                double* /*sums*/) {
    using Real = typename Lanes::Real;
    constexpr double kPooledTables = 20;
    const Clumping& own = state.clumping;
    each_vector<Lanes>(line, [&](int i) {
      const Real pooled = Lanes::each(Real(0.0), [&](double /*zero*/, int lane) {
        const int pool = own.pool[i + lane];
        return own.pool_tokens[pool] / larger(state.tallies[kTallies + pool], 1e-300);
      });
      const Real rho = (Lanes::load(state.features.totals + i) + pooled * kPooledTables) /
                       (Lanes::load(own.tables + i) + kPooledTables);
      Lanes::store(own.c + i, clump_of_size(larger(rho, Real(1.001))));
    });
  }
};

// A c of its own would explain a marker away: a feature that is huge in one type of sample and
// absent elsewhere looks noisy. So c follows a trend in the features' totals. Each knot is the
// median of like features.
struct FindKnots {
  static constexpr bool kAfterTheEnd = false;
  static BNMF_INLINE int lines(const State& /*state*/) { return kKnots; }

  template <class Lanes>
  static BNMF_INLINE void apply(const State& state, const Schedule& /*schedule*/, int knot,
                                double* /*sums*/) {
    const Clumping& own = state.clumping;
    const int* features = own.knot_features + knot * (kKnotFeatures + 1);
    const int count = *features++;
    if (Lanes::first() != 0 || count == 0) return;
    double sorted[kKnotFeatures];
    for (int taken = 0; taken < count; ++taken) {
      const double c = own.c[features[taken]];
      int at = taken;
      for (; at > 0 && sorted[at - 1] > c; --at) sorted[at] = sorted[at - 1];
      sorted[at] = c;
    }
    own.knots[knot] = (sorted[(count - 1) / 2] + sorted[count / 2]) / 2;
  }
};

struct FollowKnots : AcrossFeatures {
  template <class Lanes>
  static BNMF_INLINE void apply(const State& state, const Schedule& /*schedule*/, int line,
                                double* /*sums*/) {
    const Clumping& own = state.clumping;
    each_vector<Lanes>(line, [&](int i) {
      Lanes::store(own.own_c + i, Lanes::load(own.c + i));
      Lanes::store(own.c + i, Lanes::each(Lanes::load(own.c + i), [&](double c, int lane) {
                     const double place = own.place[i + lane];
                     return place > kKnots ? larger(c, trend(own.knots, place - kOutlier))
                                           : trend(own.knots, place);
                   }));
    });
  }

  static BNMF_INLINE double trend(const double* knots, double place) {
    if (place < 0) return knots[0] - place * larger(knots[0] - knots[kSlopeKnot], 0.0);
    const int knot = static_cast<int>(place);
    return knots[knot] + (place - knot) * (knots[knot + 1] - knots[knot]);
  }
};

// Five Metropolis steps on log c, whose density given the tables is
// (1 - exp(-c))^tokens c^-tables times the prior.
struct DrawClumps : AcrossFeatures {
  template <class Lanes>
  static BNMF_INLINE void apply(const State& state, const Schedule& schedule, int line,
                                double* /*sums*/) {
    each_vector<Lanes>(line, [&](int i) {
      double* c = state.clumping.c + i;
      Lanes::store(c, Lanes::each(Lanes::load(c), [&](double old, int lane) {
                     return i + lane < state.features.lines ? draw(state, schedule, i + lane, old)
                                                            : old;
                   }));
    });
  }

  static BNMF_INLINE double draw(const State& state, const Schedule& schedule, int i, double c) {
    const double tokens = state.features.totals[i];
    const double tables = state.clumping.tables[i];
    // A known component has W in proportion to w / rho, so its tables speak of c too. The rates of
    // sweep/batches.h stand in for its normalising sum.
    double known_tables = 0;
    double exposure = 0;
    for (int k = 0; k < state.known; ++k) {
      const std::size_t at = line_offset(state.stride, i) + k;
      known_tables += margin_line(state.features, state.stride, schedule.current, i)[k];
      exposure += 1.0 * state.fixed[at] * state.batches.correction[at];
    }
    const auto density = [&](double log_c) {
      const double own = exponential(log_c);
      const double z = (log_c - state.clumping.centres[i]) / state.prior->clump_sd;
      double sum = tokens * logarithm(-::expm1(-own)) - tables * log_c - z * z / 2;
      if (state.known > 0) {
        const double rho = ::expm1(own) / own;
        sum -= known_tables * logarithm(rho) + exposure / rho;
      }
      return sum;
    };

    Stream stream(schedule.phase.seed, subsequence(Purpose::kClumpDraw, schedule), i);
    const double spread = 2 / root(1 + larger(tokens - tables, 0.0));
    const double lowest = logarithm(kSmallestClump);
    const double highest = logarithm(kLargestClump);
    double now = smaller(larger(logarithm(c), lowest), highest);
    double height = density(now);
    for (int step = 0; step < 5; ++step) {
      const double scale = spread * open_uniform(stream.word());
      const double proposed = now + scale * normal(stream);
      const double threshold = height + logarithm(open_uniform(stream.word()));
      if (proposed < lowest || proposed > highest) continue;
      if (const double there = density(proposed); there > threshold) {
        now = proposed;
        height = there;
      }
    }
    return exponential(now);
  }
};

}  // namespace bnmf
