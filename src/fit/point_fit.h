#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "fit/solution.h"
#include "sweep/backend.h"
#include "sweep/sweeps.h"

namespace bnmf {

struct FitPlan {
  Phase phase;
  int warm_up = 0;  // sweeps of `collapsed` before the phase
  int restarts = 1;
  std::uint64_t seed = 0;
  bool staged = false;            // whether runs begin with fit/start.h, or else at random
  std::optional<Solution> start;  // in place of the first run's random start
  bool rough_start = false;       // whether that still needs the warm-up
  bool paced = false;             // whether it is as good as a staged one, and is followed alike
  bool scored = true;             // whether a lone run needs its likelihood
  int kept_runs = 0;
  int first_run = 0;  // where other calls make the earlier ones
};

struct PointFit {
  Solution solution;
  Trace trace;
  double log_likelihood = 0;
  std::vector<double> scores;  // of every run: the bound for `vb`, otherwise the log-likelihood
  std::vector<std::vector<float>> runs;  // N of the first `kept_runs` runs
};

// The run with the best score. A journal is for one run only.
PointFit fit_point(const Problem& problem, const FitPlan& plan, Hardware hardware, Journal* journal,
                   Watch& watch);

// One run without a score, of a problem that has its sums.
Solution fit_once(const Problem& problem, const FitPlan& plan, Hardware hardware, Watch& watch);

}  // namespace bnmf
