#include "sweep/journal.h"

#include <utility>

#include "base/error.h"
#include "sweep/transfer.h"

namespace bnmf {
namespace {

// Calls use(pointer, array, name) for each copy of each saved array.
template <class Use>
void for_saved_arrays(const State& state, int current, Use use) {
  for_arrays_with(state, kSaved, [&](auto* pointer, const Array& array) {
    use(copy_of(state, pointer, array, current), array, array.name);
    if (array.is(kTwice)) use(copy_of(state, pointer, array, 1 - current), array, "before");
  });
}

// An array that is newer than the snapshot keeps the values that it starts with.
void restore(Engine& engine, const std::vector<SavedArray>& arrays, int current) {
  const State state = engine.state(0);
  for_saved_arrays(state, current, [&](auto* pointer, const Array& array, const char* name) {
    const std::size_t rows = rows_of(state, array.rows);
    for (const SavedArray& saved : arrays) {
      if (saved.rows != array.rows || saved.name != name) continue;
      if (saved.values.size() != line_offset(array.width.values, rows))
        throw Error("checkpoint", "The checkpoint is damaged. Remove it to start again.");
      write_rows(engine, saved.values.data(), pointer, rows, array.width);
    }
  });
}

}  // namespace

Snapshot take_snapshot(Engine& engine, int stage, const Trace& trace) {
  const Schedule schedule = engine.schedules()[0];
  const State state = engine.state(0);
  Snapshot snapshot{stage, schedule.streak, schedule.momentum, schedule.objective, trace, {}};
  for_saved_arrays(
      state, schedule.current, [&](auto* pointer, const Array& array, const char* name) {
        const auto values = read_rows(engine, pointer, rows_of(state, array.rows), array.width);
        snapshot.arrays.push_back(
            {array.rows, name, array.width.values, {values.begin(), values.end()}});
      });
  return snapshot;
}

std::vector<Trace> begin_stage(Engine& engine, const Phase& phase, int stage, Journal* journal) {
  Schedule schedule;
  schedule.phase = phase;
  if (journal != nullptr) journal->stage = stage;
  if (journal == nullptr || !journal->resume || journal->resume->stage != stage) {
    engine.begin(phase);
    return std::vector<Trace>(engine.members());
  }
  const Snapshot snapshot = *std::exchange(journal->resume, std::nullopt);
  schedule.sweeps = static_cast<int>(snapshot.trace.steps.size());
  schedule.streak = snapshot.streak;
  schedule.momentum = snapshot.momentum;
  schedule.objective = snapshot.objective;
  for (int sweep = 0; sweep < schedule.sweeps; ++sweep)
    calm(schedule, sweep, snapshot.trace.steps[sweep].moved);
  engine.resume(schedule);
  restore(engine, snapshot.arrays, schedule.current);
  return {snapshot.trace};
}

std::vector<Trace> sweep_stage(Engine& engine, const Phase& phase, int stage, Journal* journal,
                               Watch& watch) {
  if (journal != nullptr && journal->resume && journal->resume->stage > stage) return {};
  std::vector<Trace> traces = begin_stage(engine, phase, stage, journal);
  advance(engine, phase.max_sweeps - static_cast<int>(traces[0].steps.size()), traces, watch,
          journal);
  return traces;
}

}  // namespace bnmf
