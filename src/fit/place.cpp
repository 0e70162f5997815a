#include "fit/place.h"

#include "sweep/transfer.h"

namespace bnmf {

std::unique_ptr<Engine> placing_engine(const Problem& problem, Backend& backend) {
  Needs needs;
  needs.only_places = true;
  std::unique_ptr<Engine> engine = backend.engine_for(problem, needs, 1);
  engine->update({Action::kEvenMargins, Axis::kSamples});
  return engine;
}

void place_roughly(Engine& engine, Phase phase) {
  if (phase.rule == Rule::kCollapsed) phase.rule = Rule::kPlain;
  phase.max_sweeps = 4;
  phase.tol = 0;
  phase.streak = 14;  // for a momentum of 0.8
  engine.update({Action::kEvenMargins, Axis::kSamples});
  engine.begin(phase);
  engine.place(false);
}

Placed place(Engine& engine, Phase phase, bool progress) {
  phase.learns = false;
  engine.begin(phase);
  const int unconverged = engine.place(progress);
  const Side samples = engine.state(0).samples;
  return {read_lines(engine, samples.margins, samples.lines), unconverged};
}

}  // namespace bnmf
