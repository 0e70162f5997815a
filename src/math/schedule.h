// Momentum and stopping. A GPU runs this itself, so that no sweep waits for the host.
#pragma once

#include "math/rules.h"

namespace bnmf {

// A stretch of sweeps by one rule.
struct Phase {
  Rule rule = Rule::kPlain;
  int max_sweeps = 1;
  double tol = 0;  // stop when `moved` falls below this
  bool momentum = false;
  double offset = 0;  // the terms of the objective that no sweep changes
  bool dry = false;   // only score the margins, and leave them as they are
};

struct Step {
  double moved;  // the share of the tokens that changed component
  double objective;
  bool discarded;
};

constexpr int kRecentSteps = 16;

struct Schedule {
  int current = 0;  // which of the two copies of the margins holds the result
  int sweeps = 0;
  int streak = 0;       // sweeps since momentum last restarted
  double momentum = 0;  // for the next sweep
  double objective = 0;
  bool converged = false;
  bool done = false;
  Step recent[kRecentSteps] = {};  // sweep s is at s % kRecentSteps
};

BNMF_INLINE void restart(Schedule& schedule) {
  const int current = schedule.current;
  schedule = Schedule{};
  schedule.current = current;
}

// Keeps or discards the sweep that has just ended, and plans the next.
BNMF_INLINE void judge(Schedule& s, const Phase& phase, double objective, double moved) {
  constexpr double kMaxMomentum = 0.9;
  constexpr int kFullStreak = 20;
  constexpr double kRounding = 1e-6;
  const bool fell = s.sweeps > 0 && objective < s.objective;
  const bool discarded = fell && s.momentum > 0;
  if (discarded) {
    s.streak = 0;
  } else {
    // Without momentum only rounding can lower the objective; anything larger is left to be seen.
    const bool rounding = fell && s.objective - objective < kRounding * (magnitude(objective) + 1);
    if (!rounding) s.objective = objective;
    if (!phase.dry) s.current = 1 - s.current;
    // Until momentum has built up, steps are as much as ten times shorter at the same distance
    // from the optimum. Without this, a fit would stop at once after its warm-up.
    const bool building = ++s.streak < kFullStreak && phase.momentum;
    s.converged = moved < phase.tol * (building ? 1 - kMaxMomentum : 1);
  }
  s.momentum = phase.momentum && s.streak > 3 ? smaller(kMaxMomentum, 1 - 3.0 / s.streak) : 0;
  s.recent[s.sweeps % kRecentSteps] = {moved, s.objective, discarded};
  s.done = ++s.sweeps == phase.max_sweeps || s.converged;
}

}  // namespace bnmf
