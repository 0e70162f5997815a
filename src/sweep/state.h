// What a sweep works on, in host or device memory. A line is the `stride` numbers of one feature or
// sample: `rank` values, then zeros. sweep/arrays.h lists the arrays that each member has to
// itself.
#pragma once

#include "base/range.h"

namespace bnmf {

// What a solver wants an engine to keep beside the margins.
struct Needs {
  bool shares = false;
  bool extra = false;
  bool draws = false;        // it will sweep by Rule::kGibbs
  bool only_places = false;  // it will never sweep
};

// The unobserved cells of each line. `start` is null if the matrix has none.
struct Missing {
  const int* start;
  const int* other;
};

struct Side {
  int lines;
  float* margins;     // two copies: see Schedule::current
  float* weights;     // what the next sweep reads
  double* shifts;     // the log of the factor that turns a line's weights into expected counts
  float* scales;      // that factor, unless the model is plain
  double* totals;     // each line's observed tokens
  double* extra;      // lines for a solver's own use
  double* estimates;  // see sweep/estimates.h
  double* scale_sums;
  Missing missing;  // the same for all members
};

// The rest of the prior.
struct Scalars {
  double alpha_sum;
  double beta_sum;
  double shape;
  double rate;
  double clump_sd;
  double strength;
};

// The range of c = log(1 + phi) under Gibbs sampling: phi goes up to 1e6.
constexpr double kSmallestClump = 1e-8;
constexpr double kLargestClump = 13.815511557963774;

// Features whose totals share a half-octave are a pool.
constexpr int kPools = 104;

// The trend of c has up to so many knots, each the median of up to so many features.
constexpr int kKnots = 24;
constexpr int kKnotFeatures = 63;
constexpr int kSlopeKnot = 3;     // from which to the first it goes on above that
constexpr double kOutlier = 100;  // added to the place of a feature whose c may exceed the trend

// The negative binomial family: see sweep/clumping.h. Those before the pools' are by feature.
struct Clumping {
  bool on;
  bool held;
  bool follows_trend;
  double* c;
  float* inverse;   // of c, and
  float* rho;       // the tokens in a table, both as the last sweep had them
  double* tables;   // in the observed cells
  double* own_c;    // what c would be without the trend
  double* centres;  // of the prior of log c, under Gibbs sampling
  double* place;    // among the knots, in their numbers
  int* pool;
  double* pool_tokens;
  int* knot_features;  // for each knot, how many and then which
  double* knots;       // their c
};

// See sweep/neighbours.h. The graph, in compressed columns, is the same for all members.
struct Neighbours {
  bool on;
  const int* start;
  const int* other;
  const double* weight;
  float* lent;    // a line for each sample: what its neighbours add to beta
  float* shares;  // likewise: its H
};

constexpr int kMaxBatches = 65535;

// See sweep/batches.h.
struct Batches {
  int count;
  bool held;     // whether G stays as it is
  bool tallies;  // whether X changes from sweep to sweep
  int period;    // in sweeps, of the updates of a point fit

  // A row of `count` for each feature.
  float* factors;   // G
  float* observed;  // the fixed part of X
  double* tallied;  // the rest

  float* correction;  // a line for each feature

  // A line for each batch, and one more.
  double* margins;        // T
  double* rates;          // U
  double* inverse_norms;  // 1 / V
  double* token_norms;    // (W rho)'G

  double* partials;  // lines for sums that are taken in two steps

  // The same for all members. `order` lists the samples by batch, and is cut into pieces.
  const int* of_sample;
  const int* order;
  const int* piece_start;
  const int* first_piece;  // of each batch
  int pieces;
};

struct State {
  int rank;
  int stride;
  int cells;
  Needs needs;
  double tokens;

  // Draws are counted by places in the whole matrix. Of several workers, only the one with the
  // first samples adds the features' part to the objective.
  int first_sample;
  std::int64_t first_cell;
  bool leads;

  Side features;
  Side samples;
  float* shares;   // S: see share_index()
  int share_tile;  // a power of two

  // The model.
  int known;     // the first `known` components are fixed
  float* fixed;  // their W, a line for each feature; the same for all members
  double* alpha;
  double* beta;  // a line
  Scalars* prior;
  float* feature_floor;  // alpha, at index `feature & floor_mask`
  int floor_mask;        // zero if all are equal, which saves a scattered read
  bool has_keywords;
  float* seeds;         // what they add to N, a line for each feature
  double* seed_totals;  // a line
  Clumping clumping;
  Batches batches;
  Neighbours neighbours;

  double* component;       // a line: Weights::component()
  float* component_float;  // the same over V, with a line for each batch
  float* sample_floor;     // beta times that

  // The sums of all threads, at the end of a sweep.
  double* totals;  // a line
  double* tallies;
};

// Each thread or warp adds into `stride` component totals, followed by these, and under the
// negative binomial by the tables of each pool.
enum Tally { kObjectiveTally, kMovedTally, kMassTally, kTallies = 8 };

BNMF_INLINE int sum_count(const State& state) {
  return state.stride + kTallies + (state.clumping.on ? kPools : 0);
}

// S has a line for each non-zero. Or else it has tiles of `share_tile` non-zeros, in which those of
// each component stand side by side, and no component is padding.
BNMF_INLINE int share_pitch(const State& state) {
  return state.share_tile > 1 ? state.rank : state.stride;
}
BNMF_INLINE std::size_t share_index(const State& state, int cell, int k) {
  const int lane = cell & (state.share_tile - 1);
  return line_offset(share_pitch(state), cell - lane) + line_offset(state.share_tile, k) + lane;
}

BNMF_INLINE int batch_of(const State& state, int sample) {
  return state.batches.count > 0 ? state.batches.of_sample[sample] : 0;
}

// G, or one without batches.
BNMF_INLINE float factor_of(const State& state, int feature, int batch) {
  const Batches& own = state.batches;
  return own.count > 0 ? own.factors[line_offset(own.count, feature) + batch] : 1.0F;
}

BNMF_INLINE int feature_chunks(const State& state) {
  return (state.features.lines - 1) / (128 + 2 * state.stride) + 1;
}

// Where one of those sums goes once it has been collected.
BNMF_INLINE double& collected(const State& state, int sum) {
  return sum < state.stride ? state.totals[sum] : state.tallies[sum - state.stride];
}

template <Axis A>
BNMF_INLINE const Side& side_of(const State& state) {
  return A == Axis::kFeatures ? state.features : state.samples;
}

BNMF_INLINE float* margin_line(const Side& side, int stride, int copy, int line) {
  return side.margins + line_offset(stride, static_cast<std::size_t>(copy) * side.lines + line);
}

}  // namespace bnmf
