#include "sweep/transfer.h"

#include <algorithm>
#include <tuple>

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
    write_rows(engine, from.data(), margin_line(side, state.stride, schedule.current, 0),
               from.size() / state.rank, {state.rank, state.stride});
  };
  write(margins.features, state.features);
  write(margins.samples, state.samples);
}

void add_up_arrays(Engine& engine, const Partition& partition, Role role) {
  const State state = engine.state(0);
  const int next = 1 - engine.schedules()[0].current;
  // All arrays of one type go in one message.
  std::tuple<std::vector<float>, std::vector<double>> packed;
  const auto message = [&](auto* pointer) -> auto& {
    return std::get<std::vector<std::decay_t<decltype(*pointer)>>>(packed);
  };
  for_arrays_with(state, role, [&](auto* pointer, const Array& array) {
    auto values = read_rows(engine, copy_of(state, pointer, array, next),
                            rows_of(state, array.rows), array.width);
    auto& all = message(pointer);
    // The first is the largest, so it is not copied.
    if (all.empty()) return all.swap(values);
    // At insert(), g++ 13 warns of an overflow in moving what lies past the end, which is nothing.
    all.resize(all.size() + values.size());
    std::copy_backward(values.begin(), values.end(), all.end());
  });
  partition.add_up(std::get<0>(packed));
  partition.add_up(std::get<1>(packed));
  for_arrays_with(state, role, [&](auto* pointer, const Array& array) {
    auto& values = message(pointer);
    auto* to = copy_of(state, pointer, array, next);
    const std::size_t rows = rows_of(state, array.rows);
    const std::size_t count = line_offset(array.width.values, rows);
    if (array.width.values == array.width.pitch) {
      engine.copy(to, values.data(), count * sizeof(*to));
    } else {
      write_rows(engine, values.data(), to, rows, array.width);
    }
    values.erase(values.begin(), values.begin() + count);
  });
}

}  // namespace bnmf
