#pragma once

#include <algorithm>

#include "core/layout.h"
#include "cuda/batch.cuh"

namespace bnmf::cuda {

// Whole 32-byte sectors.
inline int stride_for(int rank) { return round_up(rank, 8); }

// Owns the arrays of a Batch.
class DeviceState {
 public:
  DeviceState(const Problem& problem, int members, int most_runs) {
    const PriorTables tables(problem.prior, stride_for(problem.rank));
    State& s = batch_.first;
    s = empty_state(problem, tables);
    batch_.members = members;
    batch_.workers = workers_for(problem.counts);
    batch_.most_runs = most_runs;

    lay_out(s.features, problem.feature_totals);
    lay_out(s.samples, problem.sample_totals);
    s.alpha = copy(problem.prior.alpha.data(), s.features.lines);
    s.beta = copy(tables.beta.data(), s.stride);
    s.feature_floor = copy(tables.floors.data(), tables.floors.size());
    s.component = each<double>(s.stride);
    s.component_float = each<float>(s.stride);
    s.sample_floor = each<float>(s.stride);
    batch_.schedules = each<Schedule>(1);
    batch_.sums = each<double>(line_offset(s.stride + kTallies, batch_.workers));
    batch_.totals = each<double>(s.stride + kTallies);
    batch_.run_margins = each<float>(line_offset(s.stride, most_runs));
    batch_.run_scores = each<float>(most_runs);
  }

  static double member_bytes(const Problem& problem) {
    const Counts& counts = problem.counts;
    const double stride = stride_for(problem.rank);
    return (12 * stride + 28) * (1.0 * counts.features + counts.samples) +
           4 * (stride + 1) * DeviceCounts::most_runs(counts) +
           8 * (stride + kTallies) * (workers_for(counts) + 4);
  }

  const Batch& operator*() const { return batch_; }
  const Batch* operator->() const { return &batch_; }

 private:
  static int workers_for(const Counts& counts) {
    const int lines = std::max(counts.features, counts.samples);
    return round_up(std::clamp(lines / 4, 1, 8192), kWarpsPerBlock);
  }

  template <class T>
  T* allocate(std::size_t count) {
    return reinterpret_cast<T*>(buffers_.emplace_back(count * sizeof(T)).data());
  }

  template <class T>
  T* each(std::size_t count) {
    return allocate<T>(count * batch_.members);
  }

  template <class T>
  const T* copy(const T* host, std::size_t count) {
    const T* device = allocate<T>(count);
    buffers_.back().write(reinterpret_cast<const char*>(host), count * sizeof(T));
    return device;
  }

  void lay_out(Side& side, const double* totals) {
    const std::size_t entries = line_offset(batch_.first.stride, side.lines);
    side = {side.lines, each<float>(2 * entries), each<float>(entries), each<double>(side.lines),
            copy(totals, side.lines)};
  }

  Batch batch_{};
  std::vector<Buffer<char>> buffers_;
};

}  // namespace bnmf::cuda
