#include "sweep/layout.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <type_traits>

#include "sweep/clumping.h"
#include "sweep/joint.h"
#include "sweep/trend.h"

namespace bnmf {
namespace {

constexpr int kPieceSamples = 128;

// An update costs about as much for each feature and batch as a sweep does for one non-zero and a
// half. It comes often enough to take an eighth of the time, but at least every eighth sweep.
// Large counts have had their factors from the start's subsets, and on a GPU an update takes a
// fixed third of a sweep of theirs, so they wait for four.
int batch_period(const Problem& problem) {
  const double cost = 1.5 * problem.data.counts.features * (problem.model.norms() + 4.0);
  return static_cast<int>(std::clamp(std::ceil(8 * cost / larger(problem.data.all_non_zeros, 1e6)),
                                     problem.data.all_non_zeros > 1e7 ? 4.0 : 1.0, 8.0));
}

struct Pieces {
  std::vector<int> order;
  std::vector<int> start;
  std::vector<int> first;
};

Pieces cut_pieces(const int* batch, int samples, const Batches& batches) {
  Pieces pieces{std::vector<int>(samples), {}, {}};
  std::iota(pieces.order.begin(), pieces.order.end(), 0);
  std::stable_sort(pieces.order.begin(), pieces.order.end(),
                   [=](int a, int b) { return batch[a] < batch[b]; });
  for (int b = 0, at = 0; b <= batches.count; ++b) {
    pieces.first.push_back(static_cast<int>(pieces.start.size()));
    for (int taken = 0; at < samples && batch[pieces.order[at]] == b; ++at, ++taken) {
      if (taken % kPieceSamples == 0) pieces.start.push_back(at);
    }
  }
  pieces.start.resize(batches.pieces + std::size_t{1}, samples);
  return pieces;
}

// A table starts with more tokens where a feature's counts are larger.
double first_table_size(const Problem& problem, int feature) {
  const double samples = problem.data.counts.samples + problem.partition.other_samples;
  return 1 + larger(0.05, problem.data.feature_totals[feature] / samples / 4);
}

void initialise_seeds(const Problem& problem, const State& state) {
  for (const auto [i, k] : problem.model.keywords) {
    const double seed =
        problem.data.feature_totals[i] / (problem.model.negbin ? first_table_size(problem, i) : 1);
    state.seeds[line_offset(state.stride, i) + k] = static_cast<float>(seed);
    state.seed_totals[k] += seed;
  }
}

void initialise_clumping(const Problem& problem, const Clumping& clumping) {
  const Data& data = problem.data;
  for (int i = 0; i < data.counts.features; ++i) {
    const double total = data.feature_totals[i];
    clumping.c[i] =
        clumping.held ? problem.model.held_clumps[i] : clump_of_size(first_table_size(problem, i));
    clumping.rho[i] = static_cast<float>(std::expm1(clumping.c[i]) / clumping.c[i]);
    clumping.centres[i] = problem.model.prior.clump_mean;
    clumping.pool[i] = std::min(static_cast<int>(2 * std::log2(larger(total, 1.0))), kPools - 1);
    clumping.pool_tokens[clumping.pool[i]] += total;
  }
  if (!clumping.follows_trend) return;
  std::copy_n(clumping.c, data.counts.features, clumping.own_c);
  lay_knots(problem, clumping);
}

void initialise_batches(const Data& data, const State& state) {
  const Batches& own = state.batches;
  const std::size_t factors = line_offset(own.count, state.features.lines);
  std::fill_n(own.factors, factors, 1);
  if (!own.held) std::copy_n(data.batch_totals, factors, own.observed);
  std::fill_n(own.correction, line_offset(state.stride, state.features.lines), 1);
  std::fill_n(own.inverse_norms, line_offset(state.stride, own.count + 1), 1);
}

}  // namespace

State outline(const Problem& problem, int stride, Needs needs) {
  const auto& [data, model, partition] = problem;
  const std::vector<double>& alpha = model.prior.alpha;
  State state{};
  state.rank = model.rank;
  state.stride = stride;
  state.cells = data.counts.non_zeros;
  state.needs = needs;
  state.share_tile = 1;
  state.tokens = data.tokens;
  state.first_sample = partition.first_sample;
  state.first_cell = partition.first_cell;
  state.leads = partition.first_sample == 0;
  state.features.lines = data.counts.features;
  state.samples.lines = data.counts.samples;
  state.known = model.known;
  state.floor_mask = std::equal(alpha.begin() + 1, alpha.end(), alpha.begin()) ? 0 : ~0;
  state.has_keywords = !model.keywords.empty();
  state.clumping.on = model.negbin;
  state.clumping.held = model.held_clumps != nullptr;
  state.clumping.follows_trend = model.negbin && model.follows_trend && !state.clumping.held;
  state.neighbours.on = model.leans() && data.neighbours.start != nullptr;
  if (model.norms() > 0) {
    Batches& batches = state.batches;
    batches.count = model.norms();
    batches.held = !model.learns_factors() || needs.draws;
    batches.tallies = !batches.held && (model.negbin || data.missing_by_sample.start != nullptr);
    batches.period = batch_period(problem);
    batches.pieces = data.counts.samples / kPieceSamples + batches.count;
  }
  return state;
}

double state_bytes(const Problem& problem, int stride, Needs needs) {
  State state = outline(problem, stride, needs);
  double bytes = (state.known > 0 ? 8.0 * stride * state.features.lines : 0) +
                 (state.batches.count > 0 ? 8.0 * state.samples.lines : 0) +
                 8.0 * problem.data.missing_by_sample.non_zeros +
                 12.0 * problem.data.neighbours.non_zeros;
  for_each_array(state, [&](auto* pointer, const Array& array) {
    bytes += static_cast<double>(bytes_of(state, pointer, array));
  });
  return bytes;
}

void publish_shared(const Problem& problem, State& state, const Publish& publish) {
  const auto share = [&](const auto* from, std::size_t count, bool lasting) {
    using T = std::decay_t<decltype(*from)>;
    return static_cast<T*>(publish(from, count * sizeof(T), lasting));
  };
  const auto side = [&](Side& own, const Counts& missing) {
    if (missing.non_zeros == 0) return;
    own.missing = {share(missing.start, own.lines + std::size_t{1}, true),
                   share(missing.feature, missing.non_zeros, true)};
  };
  const Data& data = problem.data;
  side(state.features, data.missing_by_feature);
  side(state.samples, data.missing_by_sample);
  if (Neighbours& own = state.neighbours; own.on) {
    own.start = share(data.neighbours.start, state.samples.lines + std::size_t{1}, true);
    own.other = share(data.neighbours.feature, data.neighbours.non_zeros, true);
    own.weight = share(data.neighbours.value, data.neighbours.non_zeros, true);
  }
  if (state.known > 0) {
    const std::vector<float> fixed =
        known_lines(problem.model.known_w, state.features.lines, state.known, state.stride);
    state.fixed = share(fixed.data(), fixed.size(), false);
  }
  if (Batches& own = state.batches; own.count > 0) {
    const bool given = problem.model.batches > 0;
    const std::vector<int> zeros(given ? 0 : state.samples.lines);
    const int* row = given ? data.batch : zeros.data();
    const Pieces pieces = cut_pieces(row, state.samples.lines, own);
    own.of_sample = share(row, state.samples.lines, given);
    own.order = share(pieces.order.data(), pieces.order.size(), false);
    own.piece_start = share(pieces.start.data(), pieces.start.size(), false);
    own.first_piece = share(pieces.first.data(), pieces.first.size(), false);
  }
}

void initialise(const Problem& problem, const State& state) {
  const Prior& prior = problem.model.prior;
  std::copy(prior.alpha.begin(), prior.alpha.end(), state.alpha);
  std::transform(prior.alpha.begin(), prior.alpha.end(), state.feature_floor,
                 [](double alpha) { return static_cast<float>(larger(alpha, kSmallestPrior)); });
  // A feature that no known component has weighs about one token in each. Taking a token's own
  // share out of that would favour the sample's smallest components; this floor keeps them equal.
  if (state.known == state.rank) std::fill_n(state.feature_floor, state.features.lines, 1e3F);
  std::fill(std::copy(prior.beta.begin(), prior.beta.end(), state.beta), state.beta + state.stride,
            1);
  *state.prior = {sum_of(prior.alpha), sum_of(prior.beta), prior.shape,
                  prior.rate,          prior.clump_sd,     prior.strength};
  std::copy_n(problem.data.feature_totals, state.features.lines, state.features.totals);
  std::copy_n(problem.data.sample_totals, state.samples.lines, state.samples.totals);
  initialise_seeds(problem, state);
  if (state.clumping.on) initialise_clumping(problem, state.clumping);
  if (state.batches.count > 0) initialise_batches(problem.data, state);
}

std::vector<float> known_lines(const double* w, int features, int known, int stride) {
  std::vector<float> lines(line_offset(stride, features));
  for (int k = 0; k < known; ++k) {
    for (int i = 0; i < features; ++i) {
      lines[line_offset(stride, i) + k] = static_cast<float>(w[line_offset(features, k) + i]);
    }
  }
  return lines;
}

State within(State state, const SampleBlock& block) {
  for_each_array(state, [&](auto*& pointer, const Array& array) {
    if (array.wanted && array.rows == Rows::kSamples)
      pointer += line_offset(array.width.pitch, block.first_sample);
  });
  if (state.batches.count > 0) state.batches.of_sample += block.first_sample;
  state.first_sample += block.first_sample;
  state.first_cell += block.first_cell;
  return state;
}

}  // namespace bnmf
