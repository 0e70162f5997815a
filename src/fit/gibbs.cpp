#include "fit/gibbs.h"

#include <algorithm>
#include <numeric>

#include "sweep/journal.h"
#include "sweep/layout.h"
#include "sweep/transfer.h"

namespace bnmf {
namespace {

// The place of a chain's draw in a store, or -1 if it is not stored.
std::int64_t place_in(const Store& store, int chain, int draw) {
  const auto found = std::lower_bound(store.draws.begin(), store.draws.end(), draw);
  if (found == store.draws.end() || *found != draw) return -1;
  return chain * static_cast<std::int64_t>(store.draws.size()) + (found - store.draws.begin());
}

std::vector<double> read_scales(Engine& engine, const Side& side) {
  std::vector<double> scales(side.lines);
  engine.copy(scales.data(), side.shifts, scales.size() * sizeof(double));
  for (double& scale : scales) scale = exponential(scale);
  return scales;
}

// What takes weights to the scale of tokens: see sweep/estimates.h. Ones for a plain model.
std::vector<double> read_token_norms(Engine& engine, const State& state) {
  if (!state.clumping.on && state.batches.count == 0) return std::vector<double>(state.rank, 1);
  return read_lines(engine, state.batches.token_norms, state.batches.count + 1);
}

// The last sweep's draws are its weights: see sweep/draws.h.
void store_w(Engine& engine, const State& state, double* values, std::int64_t place) {
  const std::size_t features = state.features.lines;
  const std::vector<float> weights = read_lines(engine, state.features.weights, features);
  std::vector<double> scales = read_scales(engine, state.features);
  if (state.clumping.on) {
    const std::vector<float> rho = read_rows(engine, state.clumping.rho, features, {1, 1});
    for (std::size_t i = 0; i < features; ++i) scales[i] *= rho[i];
  }
  const std::vector<double> norms = read_token_norms(engine, state);
  const double* totals = &norms[norms.size() - state.rank];
  double* w = values + place * features * (state.rank - state.known);
  for (std::size_t i = 0; i < features; ++i) {
    for (int k = state.known; k < state.rank; ++k) {
      w[(k - state.known) * features + i] =
          weights[line_offset(state.rank, i) + k] * scales[i] / totals[k];
    }
  }
}

void store_h(Engine& engine, const State& state, const int* batch, const GibbsPlan& plan,
             std::int64_t place) {
  const std::size_t samples = state.samples.lines;
  const std::vector<float> weights = read_lines(engine, state.samples.weights, samples);
  const std::vector<double> scales = read_scales(engine, state.samples);
  const std::vector<double> norms = read_token_norms(engine, state);
  for (std::size_t j = 0; j < samples; ++j) {
    const double* norm = &norms[line_offset(state.rank, batch != nullptr ? batch[j] : 0)];
    double* h = plan.h.values + line_offset(state.rank, place * samples + j);
    for (int k = 0; k < state.rank; ++k) h[k] = weights[line_offset(state.rank, j) + k] * norm[k];
    const double total = std::accumulate(h, h + state.rank, 0.0);
    for (int k = 0; k < state.rank; ++k) h[k] /= total;
    plan.sizes[place * samples + j] = total * scales[j];
  }
}

void swap_known(Engine& engine, const GibbsPlan& plan, int draw) {
  const State state = engine.state(0);
  const std::size_t size = line_offset(state.known, state.features.lines);
  const std::vector<float> lines =
      known_lines(plan.known_draws + size * (draw % plan.known_draw_count), state.features.lines,
                  state.known, state.stride);
  for (int member = 0; member < engine.members(); ++member) {
    engine.copy(engine.state(member).fixed, lines.data(), lines.size() * sizeof(float));
  }
}

ChainMeans read_means(Engine& engine, const State& state, int draws) {
  const auto read = [&](const double* array, const Side& side, Width width) {
    std::vector<double> sums = read_rows(engine, array, side.lines, width);
    for (double& sum : sums) sum /= draws;
    return sums;
  };
  const Width line{state.rank, state.stride};
  const Width scale{state.clumping.on ? 1 : 0, state.clumping.on ? 1 : 0};
  const Side& features = state.features;
  const Side& samples = state.samples;
  return {{read(features.extra, features, line), read(samples.extra, samples, line)},
          read(features.estimates, features, line),
          read(samples.estimates, samples, line),
          read(features.scale_sums, features, scale),
          read(samples.scale_sums, samples, scale)};
}

// Where the sampler's last sweep was a draw of chains `first` onwards.
void record_draw(Engine& engine, const Problem& problem, const GibbsPlan& plan, int first,
                 int draw) {
  if (!problem.model.is_plain()) {
    engine.over_lines(Pass::kProjectTokens);
    engine.over_lines(Pass::kNormTokens);
  }
  for (int member = 0; member < engine.members(); ++member) {
    const State state = engine.state(member);
    const std::int64_t w_place = place_in(plan.w, first + member, draw);
    const std::int64_t h_place = place_in(plan.h, first + member, draw);
    if (w_place >= 0 && state.known < state.rank) store_w(engine, state, plan.w.values, w_place);
    if (h_place >= 0) store_h(engine, state, problem.data.batch, plan, h_place);
  }
  engine.over_lines(Pass::kRecordFeatures);
  engine.over_lines(Pass::kRecordSamples);
}

}  // namespace

Chains sample_chains(const Problem& problem, const GibbsPlan& plan, Hardware hardware,
                     Journal* journal, Watch& watch) {
  const std::unique_ptr<Backend> backend = make_backend(hardware, watch);
  Phase phase{Rule::kGibbs, plan.warm_up + plan.draws * plan.thin};
  phase.seed = plan.seed;
  phase.learns = !problem.model.is_plain();

  Chains chains;
  for (int first = 0; first < plan.chains;) {
    const std::unique_ptr<Engine> engine =
        backend->engine_for(problem, {false, true, true}, plan.chains - first);
    int member = 0;
    for (const Schedule& schedule : engine->schedules())
      write_solution(*engine, member++, schedule, plan.start);
    phase.run = plan.first_chain + first;
    std::vector<Trace> traces = begin_stage(*engine, phase, 0, journal);

    for (int draw = 0; draw < plan.draws; ++draw) {
      const int left =
          plan.warm_up + (draw + 1) * plan.thin - static_cast<int>(traces[0].steps.size());
      if (left <= 0) continue;  // It was drawn before a checkpoint.
      if (plan.known_draw_count > 0) swap_known(*engine, plan, draw);
      advance(*engine, left, traces, watch, journal);
      record_draw(*engine, problem, plan, first, draw);
    }
    for (member = 0; member < engine->members(); ++member) {
      chains.means.push_back(read_means(*engine, engine->state(member), plan.draws));
    }
    if (first == 0) chains.trace = traces[0];
    first += engine->members();
  }
  return chains;
}

}  // namespace bnmf
