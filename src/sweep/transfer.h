// Moves a member's arrays between an engine and the host.
#pragma once

#include <algorithm>
#include <type_traits>
#include <vector>

#include "base/memory.h"
#include "sweep/engine.h"

namespace bnmf {

// Calls use(padded, first, count) for a few of the rows at a time, with room for them that starts
// as zeros and stays in the cache.
template <class T, class Use>
void few_at_a_time(std::size_t rows, Width width, Use use) {
  const std::size_t most = std::min<std::size_t>(rows, (1 << 18) / (width.pitch + 1) + 1);
  std::vector<T> padded(line_offset(width.pitch, most));
  for (std::size_t first = 0; first < rows; first += most)
    use(padded.data(), first, std::min(most, rows - first));
}

// Some rows of an engine's array, without their padding.
template <class T>
std::vector<T> read_rows(Engine& engine, const T* from, std::size_t rows, Width width) {
  std::vector<T> values;
  reserve_large(values, line_offset(width.values, rows));
  few_at_a_time<T>(rows, width, [&](T* padded, std::size_t first, std::size_t count) {
    const std::size_t size = line_offset(width.pitch, count);
    engine.copy(padded, from + line_offset(width.pitch, first), size * sizeof(T));
    for (const T* row = padded; row != padded + size; row += width.pitch)
      values.insert(values.end(), row, row + width.values);
  });
  return values;
}

// The padding becomes zeros.
template <class From, class T>
void write_rows(Engine& engine, const From* from, T* to, std::size_t rows, Width width) {
  few_at_a_time<T>(rows, width, [&](T* padded, std::size_t first, std::size_t count) {
    for (std::size_t row = 0; row < count; ++row) {
      std::copy_n(from + line_offset(width.values, first + row), width.values,
                  padded + line_offset(width.pitch, row));
    }
    engine.copy(to + line_offset(width.pitch, first), padded,
                line_offset(width.pitch, count) * sizeof(T));
  });
}

template <class T>
std::vector<T> read_lines(Engine& engine, const T* from, std::size_t lines) {
  const State state = engine.state(0);
  return read_rows(engine, from, lines, {state.rank, state.stride});
}

// Calls use(pointer, array) for a member's arrays of numbers that have this role.
template <class Use>
void for_arrays_with(State state, Role role, Use use) {
  for_each_array(state, [&](auto* pointer, const Array& array) {
    if constexpr (std::is_floating_point_v<std::decay_t<decltype(*pointer)>>) {
      if (array.wanted && array.is(role)) use(pointer, array);
    }
  });
}

// Copy 0 or 1 of an array that has two, or else the array.
template <class T>
T* copy_of(const State& state, T* pointer, const Array& array, int copy) {
  const std::size_t rows = array.is(kTwice) ? rows_of(state, array.rows) : 0;
  return pointer + line_offset(array.width.pitch, copy * rows);
}

// Every member's schedule says which copy of its margins is current. An empty side is not written.
Margins read_margins(Engine& engine, int member, const Schedule& schedule);
void write_margins(Engine& engine, int member, const Schedule& schedule, const Margins& margins);

// Makes the arrays of a lone member that have this role the sums over all workers, which may differ
// in their strides. Of two copies it takes the one that the sweep is writing.
void add_up_arrays(Engine& engine, const Partition& partition, Role role);

}  // namespace bnmf
