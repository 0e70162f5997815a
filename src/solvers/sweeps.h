#pragma once

#include <vector>

#include "core/engine.h"
#include "core/watch.h"

namespace bnmf {

struct Trace {
  std::vector<Step> steps;
  bool converged = false;
};

// The sweep loop of every solver, on every device. Gives a trace for each member.
std::vector<Trace> run_phase(Engine& engine, const Phase& phase, Watch& watch);

// Applies an action to the features and to the samples.
void update_both(Engine& engine, Action action);

// Gives member m the random margins of run `first_run` + m.
void draw_margins(Engine& engine, std::uint64_t seed, int first_run);

// The same, followed by one plain sweep, which makes them margins of the counts.
void start_at_random(Engine& engine, std::uint64_t seed, int first_run, Watch& watch);

}  // namespace bnmf
