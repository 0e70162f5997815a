// The device arrays of all members of an engine. A kernel's blockIdx.y is its member.
#pragma once

#include "cuda/device_counts.cuh"
#include "math/schedule.h"

namespace bnmf::cuda {

struct Batch {
  State first;  // member 0; the others follow in each of its writable arrays
  int members;
  Schedule* schedules;
  int workers;     // the warps that share the lines of one member
  double* sums;    // each worker's
  double* totals;  // their sum
  int most_runs;
  float* run_margins;  // a line for each run
  float* run_scores;

  __device__ State state() const {
    const std::size_t member = member_number();
    const auto move = [&](Side& side) {
      side.margins += line_offset(first.stride, 2 * member * side.lines);
      side.weights += line_offset(first.stride, member * side.lines);
      side.shifts += member * side.lines;
    };
    State state = first;
    move(state.features);
    move(state.samples);
    state.component += line_offset(first.stride, member);
    state.component_float += line_offset(first.stride, member);
    state.sample_floor += line_offset(first.stride, member);
    return state;
  }

  __device__ Schedule& schedule() const { return schedules[member_number()]; }
  __device__ double* worker_sums(int worker) const {
    return sums +
           line_offset(first.stride + kTallies, line_offset(workers, member_number()) + worker);
  }
  __device__ double* member_totals() const {
    return totals + line_offset(first.stride + kTallies, member_number());
  }
  __device__ std::size_t run_index(int run) const {
    return line_offset(most_runs, member_number()) + run;
  }
};

// Shares the counts of every run along `axis`, into run_margins and run_scores.
void share_runs(Rule rule, Axis axis, const Batch& batch, const RunsView& runs);

}  // namespace bnmf::cuda
