// The default start: small, wide, then merged. A few of the samples are fitted with more components
// than are wanted, the extra ones are merged away, and the other samples join in stages.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <vector>

#include "data/subset.h"
#include "fit/solution.h"
#include "sweep/engine.h"

namespace bnmf {

// A collapsed phase as it runs after this start, whose momentum it takes up.
Phase after_start(Phase phase, const Model& model);

// Whether there is anything to gain over a random start.
bool has_stages(const Model& model);

// It depends on the seed and on the samples' places in the whole matrix, but not on blocks or
// workers, which must all use it together. It must outlive any back end that it is given.
class StagedStart {
 public:
  // The problem has its sums, and `phase` is the collapsed one of its model, with the seed.
  StagedStart(const Problem& problem, const Phase& phase, int threads, Watch& watch);

  // An engine of the whole problem, whose member m has started run `first_run` + m.
  std::unique_ptr<Engine> started(Backend& backend, int members, int first_run) const;

 private:
  struct Stage {
    Stage(const Problem& whole, std::vector<int> samples, const Partition& partition, Watch& watch);

    Subset subset;
    SummedProblem problem;
  };

  const Problem& problem_of(std::size_t stage) const;
  std::vector<Solution> open(Backend& backend, int members, int first_run) const;
  void sweep(Engine& engine, int sweeps, int streak) const;

  const Problem& whole_;
  Phase phase_;
  int threads_;
  Watch& watch_;
  std::deque<Stage> stages_;  // from the smallest; the whole problem follows them
  Problem wide_;
  float cap_;
};

}  // namespace bnmf
