#include "fit/held_samples.h"

#include <algorithm>

#include "base/pool.h"
#include "fit/completion.h"
#include "fit/point_fit.h"

namespace bnmf {
namespace {

std::vector<double> fit_and_score(const Problem& training, const Phase& phase,
                                  const Completion& held, Hardware hardware, Watch& watch) {
  FitPlan plan;
  plan.phase = phase;
  plan.seed = phase.seed;
  plan.staged = true;
  const Solution solution = fit_once(training, plan, hardware, watch);
  const Means means(training, solution);

  Model model = training.model;
  const std::size_t features = training.data.counts.features;
  std::vector<double> columns(means.w.size());
  for (std::size_t i = 0; i < features; ++i) {
    for (int k = 0; k < model.rank; ++k) columns[k * features + i] = means.w[i * model.rank + k];
  }
  model.known = model.rank;
  model.known_w = columns.data();
  model.keywords.clear();
  if (model.negbin) model.held_clumps = solution["clumps"].data();
  return held.scores(model, means.factors, *make_backend(hardware, watch), watch);
}

}  // namespace

std::vector<double> score_held_samples(const Problem& problem, const Validation& plan,
                                       const int* folds, const int* parts, Hardware hardware,
                                       Watch& watch) {
  const int candidates = static_cast<int>(plan.candidates.size());
  std::vector<double> all;
  for (int first = plan.runs.begin; first < plan.runs.end;) {
    const int fold = first / candidates;
    const int runs = std::min((fold + 1) * candidates, plan.runs.end) - first;
    std::vector<int> inside;
    std::vector<int> outside;
    for (int j = 0; j < problem.data.counts.samples; ++j)
      (folds[j] == fold ? inside : outside).push_back(j);
    const Completion held(problem.data, inside, parts, watch);
    const Subset others(problem.data, outside, watch);
    const SummedProblem training({others.data(), problem.model, {}}, watch);

    // Each run has one thread, unless there are fewer runs. The highest ranks go first.
    std::vector<std::vector<double>> scores(runs);
    Pool pool(hardware.gpu < 0 ? std::min(hardware.threads, runs) : 1, watch);
    pool.for_each(runs, [&](std::int64_t item, int /*thread*/) {
      const int run = runs - 1 - static_cast<int>(item);
      Problem own = *training;
      plan.candidates[(first + run) % candidates].apply_to(own.model);
      scores[run] = fit_and_score(own, plan.phase, held,
                                  {hardware.gpu, hardware.threads / pool.size()}, watch);
    });
    for (const std::vector<double>& own : scores) all.insert(all.end(), own.begin(), own.end());
    first += runs;
  }
  return all;
}

}  // namespace bnmf
