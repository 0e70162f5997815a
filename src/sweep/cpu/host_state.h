#pragma once

#include <cstring>
#include <type_traits>
#include <vector>

#include "base/zeros.h"
#include "sweep/layout.h"

namespace bnmf::cpu {

// Owns the arrays of a State in host memory. The problem must outlive it.
class HostState {
 public:
  HostState(const Problem& problem, int stride, int width, Needs needs, Pool& pool)
      : state_(outline(problem, stride, needs)) {
    const auto zeros = [&](std::size_t bytes) { return arrays_.emplace_back(bytes, pool).data(); };
    state_.share_tile = width;
    for_each_array(state_, [&](auto*& pointer, const Array& array) {
      pointer =
          static_cast<std::decay_t<decltype(pointer)>>(zeros(bytes_of(state_, pointer, array)));
    });
    publish_shared(problem, state_, [&](const void* from, std::size_t bytes, bool lasting) {
      return lasting ? const_cast<void*>(from) : std::memcpy(zeros(bytes), from, bytes);
    });
    initialise(problem, state_);
  }
  HostState(const HostState&) = delete;
  HostState& operator=(const HostState&) = delete;

  const State& operator*() const { return state_; }
  const State* operator->() const { return &state_; }

 private:
  std::vector<Zeros> arrays_;
  State state_;
};

}  // namespace bnmf::cpu
