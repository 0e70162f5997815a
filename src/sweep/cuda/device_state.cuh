#pragma once

#include <algorithm>
#include <type_traits>
#include <vector>

#include "sweep/cuda/members.cuh"
#include "sweep/layout.h"

namespace bnmf::cuda {

// Whole 32-byte sectors.
inline int stride_for(int rank) { return round_up(rank, 8); }

// Owns the arrays of an engine's members. Each member's lie together, with the given ones first.
class DeviceState {
 public:
  DeviceState(const std::vector<const Problem*>& problems, Needs needs, int most_strips)
      : problems_(problems) {
    const Problem& problem = *problems[0];
    const Counts& counts = problem.data.counts;
    const int stride = stride_for(problem.model.rank);
    State& first = all_.first = outline(problem, stride, needs);
    all_.members = static_cast<int>(problems.size());
    given_bytes_ = arrange(first, true, nullptr);
    all_.member_bytes = given_bytes_ + arrange(first, false, nullptr);
    arrays_ = each<char>(all_.member_bytes);
    arrange(first, true, arrays_);
    arrange(first, false, arrays_ + given_bytes_);
    publish_shared(problem, first, [&](const void* from, std::size_t bytes, bool /*lasting*/) {
      return buffers_.emplace_back(static_cast<const char*>(from), bytes).data();
    });
    upload_given();

    all_.warps = warps_for(counts);
    all_.most_strips = most_strips;
    all_.schedules = each<Schedule>(1);
    all_.sums = each<double>(line_offset(sum_count(first), all_.warps));
    all_.strip_margins = each<float>(line_offset(stride, most_strips));
    all_.strip_scores = each<float>(most_strips);
    if (carries_margins(problem, needs)) {
      all_.drawn =
          each<double>(line_offset(stride, counts.features) + line_offset(stride, counts.samples));
    }
  }

  static double member_bytes(const Problem& problem, Needs needs) {
    const Counts& counts = problem.data.counts;
    const int stride = stride_for(problem.model.rank);
    return state_bytes(problem, stride, needs) +
           4.0 * (stride + 1) * DeviceCounts::most_strips(counts) +
           8.0 * sum_count(outline(problem, stride, needs)) * warps_for(counts) +
           (carries_margins(problem, needs)
                ? 8.0 * stride * (1.0 * counts.features + counts.samples)
                : 0);
  }

  const Members& operator*() const { return all_; }
  const Members* operator->() const { return &all_; }

 private:
  static bool carries_margins(const Problem& problem, Needs needs) {
    return needs.draws || problem.data.source != nullptr;
  }

  static int warps_for(const Counts& counts) {
    const int lines = std::max(counts.features, counts.samples);
    return round_up(std::clamp(lines / 4, 1, 4096), kWarpsPerBlock);
  }

  // The bytes of the given arrays, or of the others. With `base`, they are placed from there on.
  static std::size_t arrange(State& state, bool given, char* base) {
    constexpr std::size_t kAlignment = 256;
    std::size_t used = 0;
    for_each_array(state, [&](auto*& pointer, const Array& array) {
      if (!array.wanted || array.is(kGiven) != given) return;
      if (base != nullptr) pointer = reinterpret_cast<std::decay_t<decltype(pointer)>>(base + used);
      used += (bytes_of(state, pointer, array) + kAlignment - 1) / kAlignment * kAlignment;
    });
    return used;
  }

  void upload_given() {
    std::vector<char> host(all_.members * given_bytes_);
    State state = all_.first;
    for (int member = 0; member < all_.members; ++member) {
      arrange(state, true, &host[member * given_bytes_]);
      initialise(*problems_[member], state);
    }
    // A pitch is limited to 2 GB, which only a lone member can pass.
    check(all_.members == 1 ? cudaMemcpy(arrays_, host.data(), given_bytes_, cudaMemcpyHostToDevice)
                            : cudaMemcpy2D(arrays_, all_.member_bytes, host.data(), given_bytes_,
                                           given_bytes_, all_.members, cudaMemcpyHostToDevice));
  }

  // Zeros for each member.
  template <class T>
  T* each(std::size_t count) {
    return reinterpret_cast<T*>(buffers_.emplace_back(all_.members * count * sizeof(T)).data());
  }

  std::vector<const Problem*> problems_;
  std::vector<Buffer<char>> buffers_;
  char* arrays_ = nullptr;
  std::size_t given_bytes_ = 0;
  Members all_{};
};

}  // namespace bnmf::cuda
