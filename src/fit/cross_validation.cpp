#include "fit/cross_validation.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <tuple>
#include <utility>

#include "base/pool.h"
#include "data/folds.h"
#include "fit/score.h"
#include "sweep/joint.h"
#include "sweep/sweeps.h"
#include "sweep/transfer.h"

namespace bnmf {
namespace {

// W transposed, and H.
ExactMargins posterior_means(const Problem& problem, const Margins& margins) {
  const int rank = problem.model.rank;
  const int features = problem.data.counts.features;
  ExactMargins means{{margins.features.begin(), margins.features.end()},
                     {margins.samples.begin(), margins.samples.end()}};
  std::vector<double> totals(rank);
  for (int i = 0; i < features; ++i) {
    double* w = &means.features[line_offset(rank, i)];
    for (int k = 0; k < rank; ++k) totals[k] += w[k] += problem.model.prior.alpha[i];
  }
  for (int i = 0; i < features; ++i) {
    double* w = &means.features[line_offset(rank, i)];
    for (int k = 0; k < rank; ++k) {
      w[k] = larger(k < problem.model.known ? problem.model.known_w[line_offset(features, k) + i]
                                            : w[k] / totals[k],
                    kSmallestWeight);
    }
  }
  for (auto h = means.samples.begin(); h != means.samples.end(); h += rank) {
    double total = 0;
    for (int k = 0; k < rank; ++k) total += h[k] += problem.model.prior.beta[k];
    for (int k = 0; k < rank; ++k) h[k] /= total;
  }
  return means;
}

// The tokens that a fold holds out, and the sum of their log probabilities.
std::pair<double, double> score_fold(const Problem& problem, const Margins& margins,
                                     const Data& test, int threads, Watch& watch) {
  const ExactMargins means = posterior_means(problem, margins);
  const int rank = problem.model.rank;
  double tokens = 0;
  double sum = 0;
  test.for_each_block(watch, [&](const Counts& counts, const SampleBlock& block) {
    const Product product{means.features.data(),
                          &means.samples[line_offset(rank, block.first_sample)], rank};
    tokens = std::accumulate(counts.value, counts.value + counts.non_zeros, tokens);
    sum += sum_log_product(counts, test.missing_by_sample, product, threads, watch);
  });
  return {tokens, sum};
}

// Fits some folds of one candidate, side by side where that pays.
void validate(const std::vector<const Problem*>& problems, const std::vector<const Data*>& tests,
              int first_fold, const Phase& phase, Backend& backend, int threads, Watch& watch,
              const std::function<void(int fold, std::pair<double, double>)>& keep) {
  const int count = static_cast<int>(problems.size());
  for (int first = 0, members = 0; first < count; first += members) {
    members = backend.members_for(*problems[first], {},
                                  problems[first]->needs_own_engine() ? 1 : count - first);
    const std::unique_ptr<Engine> engine =
        backend.engine({problems.begin() + first, problems.begin() + first + members}, {});
    start_at_random(*engine, phase.seed, first_fold + first, watch);
    sweep_phase(*engine, phase, watch);
    std::vector<Margins> margins;
    for (const Schedule& schedule : engine->schedules()) {
      margins.push_back(read_margins(*engine, static_cast<int>(margins.size()), schedule));
    }
    Pool pool(std::min(members, threads), watch);
    pool.for_each(members, [&](std::int64_t member, int /*thread*/) {
      const int at = first + static_cast<int>(member);
      keep(first_fold + at,
           score_fold(*problems[at], margins[member], *tests[at], threads / pool.size(), watch));
    });
  }
}

}  // namespace

FoldScores cross_validate(const Problem& problem, const Validation& plan, Hardware hardware,
                          Watch& watch) {
  const int candidates = static_cast<int>(plan.candidates.size());
  const std::size_t runs = plan.runs.end - plan.runs.begin;
  FoldScores scores{std::vector<double>(runs), std::vector<double>(runs)};
  const std::unique_ptr<Backend> backend = make_backend(hardware, watch);

  // The first fold whose run of a candidate is not before `run`.
  const auto fold_from = [&](int run, int candidate) {
    return (run - candidate + candidates - 1) / candidates;
  };
  const Range folds{fold_from(plan.runs.begin, candidates - 1), fold_from(plan.runs.end, 0)};
  const Dealing dealing{plan.folds, plan.phase.seed, problem.partition.first_cell};
  for_held_folds(problem.data, dealing, folds, hardware.threads, watch,
                 [&](Range held, const Fold* dealt) {
                   for (int c = 0; c < candidates; ++c) {
                     const int first = std::max(held.begin, fold_from(plan.runs.begin, c));
                     const int end = std::min(held.end, fold_from(plan.runs.end, c));
                     std::vector<Problem> own(std::max(end - first, 0), problem);
                     std::vector<const Problem*> problems;
                     std::vector<const Data*> tests;
                     for (int fold = first; fold < end; ++fold) {
                       Problem& fitted = own[fold - first];
                       fitted.data = dealt[fold - held.begin].train;
                       plan.candidates[c].apply_to(fitted.model);
                       problems.push_back(&fitted);
                       tests.push_back(&dealt[fold - held.begin].test);
                     }
                     validate(problems, tests, first, plan.phase, *backend, hardware.threads, watch,
                              [&](int fold, std::pair<double, double> score) {
                                const int at = fold * candidates + c - plan.runs.begin;
                                std::tie(scores.tokens[at], scores.sums[at]) = score;
                              });
                   }
                 });
  problem.partition.add_up(scores.tokens);
  problem.partition.add_up(scores.sums);
  return scores;
}

}  // namespace bnmf
