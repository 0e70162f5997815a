// Scores on held-out tokens and on held-out samples.
#include <numeric>

#include "fit/completion.h"
#include "fit/held_samples.h"
#include "r/tasks.h"

namespace bnmf::r {
namespace {

class ValidationTask : public Task {
 public:
  explicit ValidationTask(const List& arguments) : Task(arguments) {
    const List plan = arguments["plan"];
    const auto ranks = field<std::vector<int>>(plan, "ranks");
    const double* betas = doubles(plan, "betas", static_cast<double>(ranks.size()));
    for (const int rank : ranks) plan_.candidates.push_back({rank, *betas++});
    plan_.folds = field<int>(plan, "folds");
    plan_.runs = {first_run_, first_run_ + runs_};
    plan_.phase = as_phase(plan, problem.model);
    plan_.phase.seed = as_seed(plan);
  }

  List result() const override {
    return List::create(Named("tokens") = scores_.tokens, Named("sums") = scores_.sums);
  }

 protected:
  Validation plan_;
  FoldScores scores_;
};

class TokensTask final : public ValidationTask {
 public:
  using ValidationTask::ValidationTask;

  void solve(Journal* /*journal*/, Watch& watch) override {
    scores_ = cross_validate(problem, plan_, hardware_, watch);
  }
};

class SamplesTask final : public ValidationTask {
 public:
  explicit SamplesTask(const List& arguments)
      : ValidationTask(arguments),
        folds_(indices(arguments["plan"], "fold", problem.data.counts.samples, plan_.folds)),
        parts_(indices(arguments["plan"], "part", problem.data.counts.features, kFeatureParts)) {}

  void solve(Journal* /*journal*/, Watch& watch) override {
    scores_.sums = score_held_samples(problem, plan_, folds_, parts_, hardware_, watch);
  }

 private:
  const int* folds_;
  const int* parts_;
};

List complete(const List& arguments, Watch& watch) {
  const Problem problem = as_problem(arguments);
  const Counts& counts = problem.data.counts;
  const int batches = problem.model.batches;
  const int* parts = indices(arguments, "part", counts.features, kFeatureParts);
  const double* factors =
      batches > 0 ? doubles(arguments, "factors_by_feature", 1.0 * counts.features * batches)
                  : nullptr;
  // A few samples at a time, since each is copied once for each part.
  const int pieces = std::min(counts.non_zeros / (1 << 21) + 1, counts.samples);
  std::vector<double> scores;
  for (int piece = 0; piece < pieces; ++piece) {
    const Range range = even_part(counts.samples, piece, pieces);
    std::vector<int> samples(range.end - range.begin);
    std::iota(samples.begin(), samples.end(), range.begin);
    const Completion held(problem.data, samples, parts, watch);
    const std::vector<double> own =
        held.scores(problem.model, factors, *make_backend(as_hardware(arguments), watch), watch);
    scores.insert(scores.end(), own.begin(), own.end());
    watch.advance(range.end - range.begin);
  }
  return List::create(Named("scores") = scores);
}

const Tasks kTasks{{"cross_validate", make_task<TokensTask>},
                   {"hold_samples", make_task<SamplesTask>}};
const Routines kRoutines{{"complete", complete}};

}  // namespace
}  // namespace bnmf::r
