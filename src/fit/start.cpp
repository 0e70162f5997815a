#include "fit/start.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "fit/merge.h"
#include "fit/place.h"
#include "sweep/sweeps.h"
#include "sweep/transfer.h"

namespace bnmf {
namespace {

constexpr int kFewestExtra = 4;         // components; there are otherwise half as many again
constexpr double kOpeningCells = 0.4;   // non-zeros for each feature and component
constexpr double kOpeningSamples = 20;  // for each component
// It also has one of these two, which cost little, so that a type of 1% of the samples shows.
constexpr double kEnoughCells = 1e5;
constexpr double kEnoughSamples = 800;
constexpr int kCheapLevel = 3;
constexpr int kMergedSweeps = 6;
constexpr int kGrownSweeps = 8;
constexpr int kStartedStreak = 10;

// A stage is copied into memory, so those between the first and the whole stop at this size.
constexpr double kMostStageCells = 1e7;

// The one sample that a level takes from a group of 4^level neighbours. It is also in all lower
// levels. The very first sample is in every level, so that the same worker leads.
std::int64_t chosen_sample(std::uint64_t seed, int level, std::int64_t group) {
  for (; level > 0 && group > 0; --level)
    group = 4 * group + philox(seed, subsequence(Purpose::kSampleOrder, level), group).word[0] % 4;
  return group;
}

// This worker's samples of a level, and its place among the others.
std::pair<std::vector<int>, Partition> choose_level(const Problem& problem, std::uint64_t seed,
                                                    int level) {
  const Partition& whole = problem.partition;
  const int own = problem.data.counts.samples;
  const std::int64_t all = own + whole.other_samples;
  std::vector<int> samples;
  Partition partition{whole.exchange};
  for (std::int64_t group = 0; group << 2 * level < all; ++group) {
    const std::int64_t j = chosen_sample(seed, level, group);
    const std::int64_t local = j - whole.first_sample;
    if (local >= 0 && local < own) {
      samples.push_back(static_cast<int>(local));
    } else if (j < all) {
      ++partition.other_samples;
      if (local < 0) ++partition.first_sample;
    }
  }
  if (samples.empty()) --partition.other_samples;  // for the empty one that stands in
  return {std::move(samples), partition};
}

double all_cells(const Problem& problem) {
  std::vector<double> cells{problem.data.non_zeros()};
  problem.partition.add_up(cells);
  return cells[0];
}

// The highest first. Keywords are too rare for a few samples to show them.
std::vector<int> stage_levels(const Problem& problem) {
  if (!problem.model.keywords.empty()) return {};
  const double cells = all_cells(problem);
  const Counts& counts = problem.data.counts;
  const double rank = problem.model.rank;
  const double samples = counts.samples + problem.partition.other_samples;
  const double room = std::min({cells / (kOpeningCells * counts.features * rank),
                                samples / (kOpeningSamples * rank),
                                std::max(cells / kEnoughCells, samples / kEnoughSamples)});
  const auto fits = [&](int level) { return std::ldexp(cells, -2 * level) <= kMostStageCells; };
  int first = room < 4 ? 0 : std::ilogb(room) / 2;
  // A smaller set would save next to nothing, and leave more to mend in sweeps of the whole.
  while (first > kCheapLevel && fits(first - 1)) --first;
  std::vector<int> levels;
  for (int level = first; level > 0; --level) {
    if (levels.empty() || fits(level)) levels.push_back(level);
  }
  return levels;
}

// A small component takes long to part from the others, so more sweeps are made where they are
// cheap.
int wide_sweeps(const Problem& opening, const Problem& whole) {
  const double spare = std::max(3.5e6, all_cells(whole));
  return static_cast<int>(std::clamp(spare / (all_cells(opening) + 1), 18.0, 75.0));
}

// Until the merging is over, the components that can merge share the mean of their priors.
Model widened(Model model) {
  const int apart = model.set_apart();
  const int free = model.rank - apart;
  std::vector<double>& beta = model.prior.beta;
  const double mean = std::accumulate(beta.begin() + apart, beta.end(), 0.0) / std::max(free, 1);
  // Spare components would each take one batch, and leave the factors nothing to learn.
  const int extra =
      free > 0 && !model.learns_factors() ? std::max((free + 1) / 2, kFewestExtra) : 0;
  model.rank = std::min(model.rank + extra, kMaxRank);
  model.prior.strength = 0;
  beta.resize(apart);
  beta.resize(model.rank, mean);
  return model;
}

// Turns random margins into those whose first sweep shares each sample by its keywords.
void follow_keywords(const Problem& problem, Margins& margins, Watch& watch) {
  constexpr float kChance = 0.01F;
  constexpr float kAbovePrior = 1e6F;
  std::vector<std::vector<int>> components(problem.data.counts.features);
  for (const auto [i, k] : problem.model.keywords) components[i].push_back(k);
  const int rank = problem.model.rank;
  std::fill(margins.features.begin(), margins.features.end(), 1);
  problem.data.for_each_block(watch, [&](const Counts& counts, const SampleBlock& block) {
    for (int j = 0; j < counts.samples; ++j) {
      float* line = &margins.samples[line_offset(rank, block.first_sample + j)];
      for (int k = 0; k < rank; ++k) line[k] *= kChance;
      for (int at = counts.start[j]; at < counts.start[j + 1]; ++at) {
        for (const int k : components[counts.feature[at]])
          line[k] += static_cast<float>(counts.value[at]);
      }
      const float scale = kAbovePrior / std::accumulate(line, line + rank, 0.0F);
      for (int k = 0; k < rank; ++k) line[k] *= scale;
    }
  });
}

}  // namespace

bool has_stages(const Model& model) { return model.rank > 1 && model.rank > model.known; }

// The factors of batches follow the margins a sweep or more behind, and so does what neighbours
// lend. With bold steps, or even with the usual momentum, the two can swing about each other and
// never settle.
Phase after_start(Phase phase, const Model& model) {
  phase.streak = kStartedStreak;
  phase.bold = !model.learns_factors() && !phase.lends;
  if (!phase.bold) phase.most_momentum = 0.8;
  return phase;
}

StagedStart::Stage::Stage(const Problem& whole, std::vector<int> samples,
                          const Partition& partition, Watch& watch)
    : subset(whole.data, std::move(samples), watch),
      problem({subset.data(), whole.model, partition}, watch) {}

StagedStart::StagedStart(const Problem& problem, const Phase& phase, int threads, Watch& watch)
    : whole_(problem), phase_(after_start(phase, problem.model)), threads_(threads), watch_(watch) {
  phase_.tol = 0;
  for (const int level : stage_levels(problem)) {
    auto [samples, partition] = choose_level(problem, phase.seed, level);
    stages_.emplace_back(problem, std::move(samples), partition, watch);
  }
  wide_ = problem_of(0);
  wide_.model = widened(problem.model);
  cap_ = first_cap(wide_, watch);
}

const Problem& StagedStart::problem_of(std::size_t stage) const {
  return stage < stages_.size() ? *stages_[stage].problem : whole_;
}

void StagedStart::sweep(Engine& engine, int sweeps, int streak) const {
  Phase phase = phase_;
  phase.max_sweeps = sweeps;
  phase.streak = streak;
  sweep_phase(engine, phase, watch_);
}

std::vector<Solution> StagedStart::open(Backend& backend, int members, int first_run) const {
  backend.members_for(wide_, {}, 1);
  std::unique_ptr<Engine> engine = backend.engine_of(wide_, members);
  draw_margins(*engine, phase_.seed, first_run);
  if (!wide_.model.keywords.empty()) {
    std::vector<Solution> drawn = read_solutions(*engine);
    for (Solution& solution : drawn) follow_keywords(wide_, solution.margins, watch_);
    write_solutions(*engine, drawn);
  }
  first_sweeps(*engine, cap_, watch_);
  // Few sweeps cannot wait for momentum to build up.
  const int sweeps = wide_sweeps(wide_, whole_);
  sweep(*engine, sweeps, sweeps < 25 ? kStartedStreak : 0);
  std::vector<Solution> solutions = read_solutions(*engine);
  engine.reset();  // so that the merging has its memory and its cores
  for (Solution& solution : solutions) {
    solution.margins = merge_components(solution.margins, wide_.model.rank, whole_.model,
                                        wide_.partition, threads_, watch_);
  }
  return solutions;
}

std::unique_ptr<Engine> StagedStart::started(Backend& backend, int members, int first_run) const {
  std::vector<Solution> solutions = open(backend, members, first_run);
  for (std::size_t stage = 0;; ++stage) {
    std::unique_ptr<Engine> engine = backend.engine_of(problem_of(stage), members);
    write_solutions(*engine, solutions);
    if (stage > 0) place_roughly(*engine, phase_);
    // This sweep changes the scale of N, or undoes a merge's roughness: no step to extrapolate.
    sweep(*engine, 1, 0);
    if (stage == stages_.size()) return engine;
    sweep(*engine, (stage == 0 ? kMergedSweeps : kGrownSweeps) - 1, kStartedStreak);
    solutions = read_solutions(*engine);
    for (Solution& solution : solutions) solution.margins.samples.clear();
  }
}

}  // namespace bnmf
