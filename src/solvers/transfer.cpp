#include "solvers/transfer.h"

namespace bnmf {

Margins read_margins(Engine& engine, int member, const Schedule& schedule) {
  const State state = engine.state(member);
  const auto read = [&](const Side& side) {
    return read_lines(engine, margin_line(side, state.stride, schedule.current, 0), side.lines);
  };
  return {read(state.features), read(state.samples)};
}

void write_margins(Engine& engine, int member, const Schedule& schedule, const Margins& margins) {
  const State state = engine.state(member);
  const auto write = [&](const std::vector<float>& from, const Side& side) {
    std::vector<float> padded(line_offset(state.stride, side.lines));
    for (int line = 0; line < side.lines; ++line) {
      std::copy_n(&from[line_offset(state.rank, line)], state.rank,
                  &padded[line_offset(state.stride, line)]);
    }
    engine.copy(margin_line(side, state.stride, schedule.current, 0), padded.data(),
                padded.size() * sizeof(float));
  };
  write(margins.features, state.features);
  write(margins.samples, state.samples);
}

}  // namespace bnmf
