// The back-end interface of the sweep solvers.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "sweep/arrays.h"
#include "sweep/passes.h"
#include "sweep/problem.h"
#include "sweep/schedule.h"
#include "sweep/updates.h"

namespace bnmf {

// An engine holds one or more independent runs, its members, and advances them together.
// Only schedules() and copy() wait for the work to be done.
class Engine {
 public:
  virtual ~Engine() = default;

  virtual int members() const = 0;

  // Restarts every member's schedule, and keeps its margins.
  virtual void begin(const Phase& phase) = 0;

  // Gives a lone member this schedule.
  virtual void resume(const Schedule& schedule) = 0;

  // Sweeps the members that are not done.
  virtual void sweep() = 0;

  // Runs the phase that has begun on each sample alone, with the features' margins fixed, until
  // that sample converges. Gives how many did not. With `progress`, each sample advances the watch.
  virtual int place(bool progress) = 0;

  virtual void update(Update change) = 0;
  virtual void over_lines(Pass pass) = 0;

  // How many sweeps are best started between two calls of schedules(): 1 to kRecentSteps.
  virtual int burst() const = 0;
  virtual std::vector<Schedule> schedules() = 0;

  // A member's arrays may be on a device, so only copy() may touch them, in either direction.
  virtual State state(int member) const = 0;
  virtual void copy(void* to, const void* from, std::size_t bytes) = 0;
};

// One device for the length of one call.
class Backend {
 public:
  virtual ~Backend() = default;

  // How many runs of this problem, up to `wanted`, are best made side by side. Throws if there is
  // not the memory for one.
  virtual int members_for(const Problem& problem, Needs needs, int wanted) = 0;

  // An engine with a member for each problem, which must outlive the back end. They may differ in
  // their counts, and then the objectives are not valid; and in the values of their priors.
  virtual std::unique_ptr<Engine> engine(const std::vector<const Problem*>& problems,
                                         Needs needs) = 0;

  std::unique_ptr<Engine> engine_of(const Problem& problem, int members, Needs needs = {}) {
    return engine(std::vector<const Problem*>(members, &problem), needs);
  }

  std::unique_ptr<Engine> engine_for(const Problem& problem, Needs needs, int wanted) {
    if (problem.needs_own_engine()) wanted = 1;
    return engine_of(problem, members_for(problem, needs, wanted), needs);
  }
};

}  // namespace bnmf
