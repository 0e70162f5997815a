// How a count is shared among the components. A rule sees `Cells`: a few non-zeros on the CPU, or
// one on the GPU. `Cells::Real` holds one number per cell, and offers:
//
//   cells.count()           the counts
//   cells.sum(f, a...)      for each cell, the sum over the components of f(entry, a...)
//   cells.max(f, a...)      the same for the largest
//   cells.each(f, a...)     f(a...) for each cell
//   cells.any(a)            whether `a` is positive for any cell with a count
//   cells.emit(f, a...)     adds f(entry, a...), the share, to both margins
//   cells.score(value)      adds to the objective
//   cells.settings()        the Settings below
//   cells.table_scale()     if the rule has tables: what turns a sum of weights into their s
//   cells.tally(value)      and adds to the tables of the cell's feature and batch
//
// where each `a` is a number per cell, and `entry` is the struct below.
#pragma once

#include "sweep/tables.h"

namespace bnmf {

template <class Real>
struct Entry {
  Real feature;        // the feature's weight
  Real sample;         // the sample's weight, which includes `component`
  Real component;      // 1 / (A + T)
  Real feature_floor;  // alpha
  Real sample_floor;   // beta / (A + T)
  Real number;         // k
  Real stored;         // S, if the rule has it
  Real& kept;          // the rule's own, from one step to the next
};

struct Settings {
  int rank;
  float shift;  // added to both parts of the gradient
  float rate;   // of additive steps; zero for 1 / X
  bool exact_digamma;
  bool denominator;
  float cap;  // larger counts act as this; zero for no limit
};

enum class Shares {
  kNone,     // only margins are kept
  kRead,     // the rule reads S
  kWritten,  // and what it emits is the new S
};

template <Shares S = Shares::kNone, bool Light = false>
struct SharingTraits {
  static constexpr Shares kShares = S;
  static constexpr bool kLight = Light;  // so little arithmetic that unrolling it fully pays
  static constexpr bool kTables = false;
  static constexpr bool kReadsComponent = false;  // in a sweep that may have batches
};

// In proportion to the weights. With `Scored`, the objective gains X log Z.
template <bool Scored>
struct Proportional : SharingTraits<Shares::kNone, true> {
  template <class Cells>
  static BNMF_INLINE void share(Cells& cells) {
    const auto total = cells.sum([](auto e) { return e.feature * e.sample; });
    if constexpr (Scored) cells.score(cells.count() * logarithm(total));
    cells.emit([](auto e, auto scale) { return e.feature * e.sample * scale; },
               quotient(cells.count(), total));
  }
};

// Whether the cells that follow each other have their feature in common, or else their sample.
template <class Cells>
constexpr bool kAlongFeature = false;

// Estimates one token's own share, takes it out of the margins, and shares again. With `Tables`
// it shares the expected tables in place of the count.
template <bool Tables>
struct LeaveOneOut : SharingTraits<Shares::kNone, true> {
  static constexpr bool kTables = Tables;
  static constexpr bool kReadsComponent = true;

  template <class Cells>
  static BNMF_INLINE void share(Cells& cells) {
    using Real = typename Cells::Real;
    Real count = cells.count();
    const Real first = cells.sum([](auto e) { return e.feature * e.sample; });
    const Real second = cells.sum(
        [](auto e, auto scale) {
          // Their product is the own share. What depends only on `common` is worked out once.
          const auto common = kAlongFeature<Cells> ? e.feature : e.sample;
          const auto scaled = (kAlongFeature<Cells> ? e.sample : e.feature) * scale;
          return e.kept = larger(e.feature - scaled * common, e.feature_floor) *
                          larger(e.sample - scaled * (common * e.component), e.sample_floor);
        },
        quotient(smaller(count, Real(1.0F)), first));
    if constexpr (Tables) {
      const Real opened = smaller(count, Real(1.0F));
      count = opened + cells.each([](auto x, auto s) { return further_tables(x, s); }, count,
                                  first * cells.table_scale());
      // This is a multiple of 2^-23, so sums of it in double are the same in any order.
      cells.tally(count - opened);
    }
    // The floor matters only for margins that came from other data; it prevents an overflow.
    cells.emit([](auto e, auto scale) { return e.kept * scale; },
               quotient(count, larger(second, count * 1e-37F)));
  }
};

}  // namespace bnmf
