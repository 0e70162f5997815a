// Moves a member's arrays between an engine and the host.
#pragma once

#include <algorithm>
#include <vector>

#include "core/engine.h"

namespace bnmf {

// `lines` lines of an engine's array, without their padding.
template <class T>
std::vector<T> read_lines(Engine& engine, const T* from, std::size_t lines) {
  const State state = engine.state(0);
  std::vector<T> values(line_offset(state.stride, lines));
  engine.copy(values.data(), from, values.size() * sizeof(T));
  for (std::size_t line = 1; line < lines && state.rank < state.stride; ++line) {
    const T* begin = &values[line_offset(state.stride, line)];
    std::copy(begin, begin + state.rank, &values[line_offset(state.rank, line)]);
  }
  values.resize(line_offset(state.rank, lines));
  return values;
}

// Every member's schedule says which copy of its margins is current.
Margins read_margins(Engine& engine, int member, const Schedule& schedule);
void write_margins(Engine& engine, int member, const Schedule& schedule, const Margins& margins);

}  // namespace bnmf
