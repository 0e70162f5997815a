#pragma once

#include <vector>

#include "base/watch.h"
#include "sweep/engine.h"

namespace bnmf {

class Journal;

struct Trace {
  std::vector<Step> steps;
  bool converged = false;
};

// `trace`, continued by `later`.
void append(Trace& trace, const Trace& later);

// The sweep loop of every solver, on every device. It makes up to `sweeps` sweeps of the phase that
// has begun, and adds them to each member's trace.
void advance(Engine& engine, int sweeps, std::vector<Trace>& traces, Watch& watch,
             Journal* journal = nullptr);

Rule collapsed_rule(const Model& model);

// A whole phase.
std::vector<Trace> sweep_phase(Engine& engine, const Phase& phase, Watch& watch);

// Applies an action to the features and to the samples.
void update_both(Engine& engine, Action action);

// Gives member m the random margins of run `first_run` + m.
void draw_margins(Engine& engine, std::uint64_t seed, int first_run);

// One plain sweep, which makes any margins those of the counts. With a `cap`, for the negative
// binomial, a collapsed sweep follows, and both are Poisson on counts cut to that: one huge count
// would otherwise take whole components, and keep them.
void first_sweeps(Engine& engine, float cap, Watch& watch);

// The cap for a problem, which is zero for none. All workers must take it together.
float first_cap(const Problem& problem, Watch& watch);

// draw_margins() and first_sweeps() in turn.
void start_at_random(Engine& engine, std::uint64_t seed, int first_run, Watch& watch,
                     float cap = 0);

}  // namespace bnmf
