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
  double* drawn;     // new margins, the features' and then the samples', of draws or many blocks
  int first_sample;  // of the block that `first` and `views` are set to
  const RunsView* views;  // each member's counts, along the features and then along the samples

  BNMF_INLINE State state(std::size_t member) const {
    const auto move = [&](Side& side) {
      side.margins += line_offset(first.stride, 2 * member * side.lines);
      side.weights += line_offset(first.stride, member * side.lines);
      side.shifts += member * side.lines;
      if (side.extra != nullptr) side.extra += line_offset(first.stride, member * side.lines);
    };
    State own = first;
    move(own.features);
    move(own.samples);
    if (own.shares != nullptr) own.shares += member * share_entries(first);
    own.component += line_offset(first.stride, member);
    own.component_float += line_offset(first.stride, member);
    own.sample_floor += line_offset(first.stride, member);
    return own;
  }

  __device__ State state() const { return state(member_number()); }
  __device__ const RunsView& view(Axis axis) const {
    return views[2 * member_number() + (axis == Axis::kSamples ? 1 : 0)];
  }
  __device__ Schedule& schedule() const { return schedules[member_number()]; }
  __device__ double* worker_sums(int worker) const {
    return sums +
           line_offset(first.stride + kTallies, line_offset(workers, member_number()) + worker);
  }
  __device__ double* member_totals() const {
    return totals + line_offset(first.stride + kTallies, member_number());
  }
  __device__ double* drawn_line(Axis axis, int line) const {
    const std::size_t features = first.features.lines;
    const std::size_t before = (features + first.samples.lines) * member_number() +
                               (axis == Axis::kSamples ? features + first_sample : 0);
    return drawn + line_offset(first.stride, before + line);
  }
  __device__ std::size_t run_index(int run) const {
    return line_offset(most_runs, member_number()) + run;
  }
};

// Shares the counts of up to `runs` runs along `axis`, into run_margins and run_scores.
void share_runs(Rule rule, Axis axis, const Batch& batch, int runs);

// The same for a Gibbs sweep, in one pass along the samples, into `drawn`.
void draw_runs(const Batch& batch, int runs);

}  // namespace bnmf::cuda
