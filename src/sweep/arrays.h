// The one list of a member's arrays. Allocation on both devices, memory estimates, checkpoints,
// solutions and the sums over workers all read it.
#pragma once

#include "sweep/state.h"

namespace bnmf {

// What an array has a row for.
enum class Rows { kFeatures, kSamples, kCells, kBatches, kPartials, kOne };

struct Width {
  int values;  // in a row
  int pitch;   // from one row to the next
};

enum Role : unsigned {
  kScratch = 0,
  kGiven = 1U << 0U,          // it starts from the model, by initialise(); the others from zeros
  kSaved = 1U << 1U,          // in a checkpoint, as `name`
  kTwice = 1U << 2U,          // there are two copies, of which the other is saved as "before"
  kSummedShares = 1U << 3U,   // over the workers, once the counts are shared
  kSummedTallies = 1U << 4U,  // the same, at the end of the sweep
  kSummedBatches = 1U << 5U,  // the same, as the batches are updated
  kLearned = 1U << 6U,        // in a Solution, as `name`
  kStarts = 1U << 7U,         // a Solution that has it starts it
};

struct Array {
  const char* name;
  Rows rows;
  Width width;
  unsigned roles;
  bool wanted = true;

  BNMF_INLINE bool is(Role role) const { return (roles & role) != 0; }
};

// Calls visit(pointer, array) with a reference to each pointer of the state.
template <class Visit>
BNMF_INLINE void for_each_array(State& s, Visit visit) {
  const Width one{1, 1};
  const Width line{s.rank, s.stride};
  const bool clumped = s.clumping.on;
  const bool batched = s.batches.count > 0;
  const auto side = [&](Side& own, Rows rows, unsigned summed) {
    visit(own.margins, Array{"now", rows, line, kSaved | kTwice | summed});
    visit(own.weights, Array{"weights", rows, line, kScratch});
    visit(own.shifts, Array{"shifts", rows, one, kScratch});
    visit(own.scales, Array{"scales", rows, one, kScratch, clumped || batched});
    visit(own.totals, Array{"totals", rows, one, kGiven});
    visit(own.extra, Array{"extra", rows, line, kSaved, s.needs.extra});
    visit(own.estimates, Array{"estimates", rows, line, kSaved, s.needs.draws});
    visit(own.scale_sums, Array{"scale_sums", rows, one, kSaved, s.needs.draws && clumped});
  };
  side(s.features, Rows::kFeatures, kSummedShares);
  side(s.samples, Rows::kSamples, kScratch);
  visit(s.shares,
        Array{"shares", Rows::kCells, {s.rank, share_pitch(s)}, kScratch, s.needs.shares});

  visit(s.alpha, Array{"alpha", Rows::kFeatures, one, kGiven});
  visit(s.beta, Array{"beta", Rows::kOne, line, kGiven});
  visit(s.prior, Array{"prior", Rows::kOne, one, kGiven});
  visit(s.feature_floor, Array{"floor", Rows::kFeatures, one, kGiven});
  visit(s.seeds, Array{"seeds", Rows::kFeatures, line, kGiven, s.has_keywords});
  visit(s.seed_totals, Array{"seed_totals", Rows::kOne, line, kGiven});

  const unsigned solved = kGiven | kSaved | kLearned;
  Clumping& c = s.clumping;
  visit(c.c, Array{"clumps", Rows::kFeatures, one, solved | kStarts, clumped});
  visit(c.inverse, Array{"inverse", Rows::kFeatures, one, kScratch, clumped});
  visit(c.rho, Array{"rho", Rows::kFeatures, one, kGiven | kSaved, clumped});
  visit(c.tables, Array{"tables", Rows::kFeatures, one, kSummedTallies, clumped});
  visit(c.own_c, Array{"own_clumps", Rows::kFeatures, one, solved | kStarts, c.follows_trend});
  visit(c.centres, Array{"centres", Rows::kFeatures, one, kGiven | kStarts, clumped});
  visit(c.place, Array{"place", Rows::kFeatures, one, kGiven, c.follows_trend});
  visit(c.pool, Array{"pool", Rows::kFeatures, one, kGiven, clumped});
  visit(c.pool_tokens, Array{"pool_tokens", Rows::kOne, {kPools, kPools}, kGiven, clumped});
  const int listed = kKnots * (kKnotFeatures + 1);
  visit(c.knot_features, Array{"members", Rows::kOne, {listed, listed}, kGiven, c.follows_trend});
  visit(c.knots, Array{"knots", Rows::kOne, {kKnots, kKnots + 1}, kScratch, c.follows_trend});

  Neighbours& n = s.neighbours;
  visit(n.lent, Array{"lent", Rows::kSamples, line, kSaved | kLearned | kStarts, n.on});
  visit(n.shares, Array{"lending", Rows::kSamples, line, kScratch, n.on});

  Batches& b = s.batches;
  const Width each{b.count, b.count};
  visit(b.factors, Array{"factors", Rows::kFeatures, each, solved | kStarts, batched});
  visit(b.observed, Array{"observed", Rows::kFeatures, each, kGiven, batched && !b.held});
  visit(b.tallied, Array{"tallied", Rows::kFeatures, each, kSummedBatches, b.tallies});
  visit(b.correction, Array{"correction", Rows::kFeatures, line, solved, batched});
  visit(b.margins, Array{"margins", Rows::kBatches, line, kSummedBatches, batched});
  visit(b.rates, Array{"rates", Rows::kBatches, line, kScratch, batched});
  visit(b.inverse_norms, Array{"inverse_norms", Rows::kBatches, line, kGiven | kSaved, batched});
  visit(b.token_norms, Array{"token_norms", Rows::kBatches, line, kScratch, clumped || batched});
  visit(b.partials, Array{"partials", Rows::kPartials, line, kScratch, clumped || batched});

  const int tallies = sum_count(s) - s.stride;
  visit(s.component, Array{"component", Rows::kOne, line, kScratch});
  visit(s.component_float, Array{"component_float", Rows::kBatches, line, kScratch});
  visit(s.sample_floor, Array{"sample_floor", Rows::kBatches, line, kScratch});
  visit(s.totals, Array{"totals", Rows::kOne, line, kSummedTallies});
  visit(s.tallies, Array{"tallies", Rows::kOne, {tallies, tallies}, kSummedTallies});
}

BNMF_INLINE std::size_t rows_of(const State& state, Rows rows) {
  switch (rows) {
    case Rows::kFeatures:
      return state.features.lines;
    case Rows::kSamples:
      return state.samples.lines;
    case Rows::kCells:
      return state.cells;
    case Rows::kBatches:
      return state.batches.count + 1;
    case Rows::kPartials:
      return line_offset(feature_chunks(state), state.batches.count + 1) + state.batches.pieces;
    default:
      return 1;
  }
}

// Vectors and warps may run on for 32 rows past the last feature or cell.
template <class T>
BNMF_INLINE std::size_t bytes_of(const State& state, const T* /*pointer*/, const Array& array) {
  const std::size_t rows = rows_of(state, array.rows) * (array.is(kTwice) ? 2 : 1);
  const std::size_t spare = array.rows == Rows::kFeatures || array.rows == Rows::kCells ? 32 : 0;
  return array.wanted ? line_offset(array.width.pitch, rows + spare) * sizeof(T) : 0;
}

}  // namespace bnmf
