#pragma once

#include <cstdint>
#include <vector>

#include "core/problem.h"
#include "math/schedule.h"

namespace bnmf {

// The back-end interface of the sweep solvers. An engine holds the counts and the margins of one
// or more independent runs, its members, and advances them all by one sweep at a time.
class Engine {
 public:
  virtual ~Engine() = default;

  virtual int members() const = 0;

  // Gives member m the random margins of run `first_run` + m.
  virtual void draw_margins(std::uint64_t seed, int first_run) = 0;
  virtual void set_margins(int member, const Margins& margins) = 0;
  virtual Margins margins(int member) = 0;

  // Restarts every member's schedule, and keeps its margins.
  virtual void begin(const Phase& phase) = 0;

  // Sweeps the members that are not done. It may return before the work has finished.
  virtual void sweep() = 0;

  // Waits for the sweeps so far.
  virtual std::vector<Schedule> schedules() = 0;

  // How many sweeps are best started between two calls of schedules(): 1 to kRecentSteps.
  virtual int burst() const = 0;
};

}  // namespace bnmf
