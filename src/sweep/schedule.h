// Momentum and stopping. A GPU runs this itself, so that no sweep waits for the host.
#pragma once

#include "random/philox.h"
#include "sweep/rules.h"
#include "sweep/state.h"

namespace bnmf {

constexpr double kMaxMomentum = 0.9;
constexpr int kFullStreak = 20;  // the sweeps in which it builds up

// A stretch of sweeps by one rule.
struct Phase {
  Rule rule = Rule::kPlain;
  int max_sweeps = 1;
  double tol = 0;  // stop when `moved` falls below this
  bool momentum = false;
  bool dry = false;   // leave the current margins as they are
  double offset = 0;  // the terms of the objective that no sweep changes
  std::uint64_t seed = 0;
  int run = 0;  // of the first member; with the seed, it fixes every draw
  Settings settings = {};
  bool learns = false;  // whether the model updates itself after each sweep
  int streak = 0;       // momentum starts as if it had been building up for so many sweeps
  bool bold = false;    // whether momentum is that of bold_margin(); only for the collapsed rules
  double most_momentum = kMaxMomentum;
  bool calms = false;  // whether momentum falls if the margins swing: see calm()
  bool lends = false;  // whether neighbours do so after each sweep; never with bold steps
};

struct Step {
  double moved;  // the share of the tokens that changed component
  double objective;
  bool discarded;
};

constexpr int kRecentSteps = 16;

struct Schedule {
  Phase phase;
  int current = 0;  // which of the two copies of the margins holds the result
  int sweeps = 0;
  int streak = 0;       // sweeps since momentum last restarted
  double momentum = 0;  // for the next sweep
  double objective = 0;
  double moved[2] = {};  // in the last stretch of calm(), and so far in this one
  bool converged = false;
  bool done = false;
  Step recent[kRecentSteps] = {};  // sweep s is at s % kRecentSteps
};

BNMF_INLINE void restart(Schedule& schedule, const Phase& phase, int member) {
  const int current = schedule.current;
  schedule = Schedule{};
  schedule.current = current;
  schedule.phase = phase;
  schedule.phase.run += member;
  schedule.streak = phase.streak;
}

// The Philox subsequence for one purpose in the coming sweep.
BNMF_INLINE std::uint64_t subsequence(Purpose purpose, const Schedule& schedule) {
  return subsequence(purpose, schedule.phase.run, schedule.sweeps);
}

// Whether a point fit updates its batches after this sweep, which is counted from zero.
BNMF_INLINE bool batches_due(const State& state, const Phase& phase, int sweep) {
  return phase.learns && state.batches.count > 0 && sweep % state.batches.period == 0;
}

// Whether the coming sweep must add up X for that update.
BNMF_INLINE bool tallies_batches(const State& state, const Schedule& schedule) {
  return state.batches.tallies && batches_due(state, schedule.phase, schedule.sweeps);
}

// The coming sweep's settings. A fixed rate decays.
BNMF_INLINE Settings settings_of(const Schedule& schedule) {
  Settings settings = schedule.phase.settings;
  if (settings.rate > 0) settings.rate /= ::powf(static_cast<float>(schedule.sweeps + 1), 0.55F);
  if (settings.cap == 0) settings.cap = 1e30F;
  return settings;
}

// Whether the coming sweep reads bold_margin(). That is stable by less than plain momentum is, so a
// fit that has not ended after many sweeps goes on without it.
BNMF_INLINE bool is_bold(const Schedule& s) {
  constexpr int kBoldSweeps = 200;
  return s.phase.bold && s.momentum > 0 && s.sweeps < kBoldSweeps;
}

// The coming sweep is the last if it moves less than this share of the tokens. Until momentum has
// built up, steps are as much as ten times shorter at the same distance from the optimum. Without
// allowing for that, a fit would stop at once after its warm-up.
BNMF_INLINE double tolerance(const Schedule& s) {
  const bool building = s.streak + 1 < kFullStreak && s.phase.momentum;
  return s.phase.tol * (building ? 1 - kMaxMomentum : 1);
}

// How far rounding may move an objective. In deep samples it is a small difference between a sum of
// floats and the offset, and has the error of that sum.
BNMF_INLINE double rounding_of(double objective, const Phase& phase) {
  return 1e-6 * (magnitude(objective) + 1) + 1e-7 * magnitude(phase.offset);
}

// Under a tiny prior, a token's own share is most of a margin of a few tokens, and momentum can
// keep such margins swinging for ever. So it falls whenever a stretch of sweeps moves as much as
// the one before, and in the end turns negative: each sweep then goes only part of its way. The
// first swings are left alone, since they shake a fit out of poor optima.
BNMF_INLINE void calm(Schedule& s, int sweep, double moved) {
  constexpr int kStretch = 15;
  constexpr int kFirstCalm = 45;
  s.moved[1] += moved;
  if ((sweep + 1) % kStretch != 0) return;
  const bool swings = s.moved[1] > larger(0.9 * s.moved[0], kStretch * s.phase.tol);
  if (s.phase.calms && sweep + 1 >= kFirstCalm && swings) {
    double& most = s.phase.most_momentum;
    most = most > 0.5 ? 0.5 : most > 0 ? -0.7 : -0.85;
    s.phase.bold = false;
  }
  s.moved[0] = s.moved[1];
  s.moved[1] = 0;
}

// Keeps or discards the sweep that has just ended, and plans the next.
BNMF_INLINE void judge(Schedule& s, double objective, double moved) {
  const Phase& phase = s.phase;
  const bool fell = s.sweeps > 0 && objective < s.objective;
  const bool discarded = fell && s.momentum > 0;
  // A bold step is twice as long at the same distance from the optimum. One without momentum, which
  // also takes back what it overshot, then has to pass the test itself.
  const bool close = is_bold(s) && moved < 2 * tolerance(s);
  if (discarded) {
    s.streak = 0;
  } else {
    // Without momentum only rounding can lower the objective; anything larger is left to be seen.
    const bool rounding = fell && s.objective - objective < rounding_of(objective, phase);
    if (!rounding) s.objective = objective;
    if (!phase.dry) s.current = 1 - s.current;
    s.converged = moved < tolerance(s);
    ++s.streak;
  }
  calm(s, s.sweeps, moved);
  const bool extrapolates = phase.momentum && s.streak > 3 && !close;
  s.momentum = extrapolates ? smaller(phase.most_momentum, 1 - 3.0 / s.streak)
                            : smaller(phase.most_momentum, 0.0);
  s.recent[s.sweeps % kRecentSteps] = {moved, s.objective, discarded};
  s.done = ++s.sweeps == phase.max_sweeps || s.converged;
}

}  // namespace bnmf
