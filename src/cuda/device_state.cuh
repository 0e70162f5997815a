#pragma once

#include <algorithm>
#include <vector>

#include "core/layout.h"
#include "cuda/batch.cuh"

namespace bnmf::cuda {

// Whole 32-byte sectors.
inline int stride_for(int rank) { return round_up(rank, 8); }

// Owns the arrays of a Batch.
class DeviceState {
 public:
  DeviceState(const Problem& problem, Needs needs, int members, int most_runs)
      : arena_{members, {}} {
    const int stride = stride_for(problem.rank);
    batch_.first = lay_out(problem, stride, needs, arena_);
    batch_.members = arena_.members;
    batch_.workers = workers_for(problem.counts);
    batch_.most_runs = most_runs;
    batch_.schedules = arena_.each<Schedule>(1);
    batch_.sums = arena_.each<double>(line_offset(stride + kTallies, batch_.workers));
    batch_.totals = arena_.each<double>(stride + kTallies);
    batch_.run_margins = arena_.each<float>(line_offset(stride, batch_.most_runs));
    batch_.run_scores = arena_.each<float>(batch_.most_runs);
    if (needs.draws || problem.source != nullptr) {
      const Counts& counts = problem.counts;
      batch_.drawn = arena_.each<double>(line_offset(stride, counts.features) +
                                         line_offset(stride, counts.samples));
    }
  }

  static double member_bytes(const Problem& problem, Needs needs) {
    const Counts& counts = problem.counts;
    const int stride = stride_for(problem.rank);
    return state_bytes(problem, stride, needs) +
           4.0 * (stride + 1) * DeviceCounts::most_runs(counts) +
           8.0 * (stride + kTallies) * (workers_for(counts) + 4) +
           (needs.draws || problem.source != nullptr
                ? 8.0 * stride * (1.0 * counts.features + counts.samples)
                : 0);
  }

  const Batch& operator*() const { return batch_; }
  const Batch* operator->() const { return &batch_; }

 private:
  struct Arena {
    template <class T>
    T* each(std::size_t count) {
      return reinterpret_cast<T*>(buffers.emplace_back(members * count * sizeof(T)).data());
    }
    template <class T>
    T* copy(const T* host, std::size_t count) {
      return reinterpret_cast<T*>(
          buffers.emplace_back(reinterpret_cast<const char*>(host), count * sizeof(T)).data());
    }
    template <class T>
    const T* view(const T* host, std::size_t count) {
      return copy(host, count);
    }
    int members;
    std::vector<Buffer<char>> buffers;
  };

  static int workers_for(const Counts& counts) {
    const int lines = std::max(counts.features, counts.samples);
    return round_up(std::clamp(lines / 4, 1, 4096), kWarpsPerBlock);
  }

  Arena arena_;
  Batch batch_{};
};

}  // namespace bnmf::cuda
