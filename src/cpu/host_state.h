#pragma once

#include "core/layout.h"
#include "core/memory.h"

namespace bnmf::cpu {

// Owns the arrays of a State in host memory. The problem must outlive it.
class HostState {
 public:
  HostState(const Problem& problem, int stride)
      : tables_(problem.prior, stride),
        state_(empty_state(problem, tables_)),
        features_(state_.features, stride, problem.feature_totals),
        samples_(state_.samples, stride, problem.sample_totals),
        component_(stride),
        component_float_(stride),
        sample_floor_(stride) {
    state_.alpha = problem.prior.alpha.data();
    state_.beta = tables_.beta.data();
    state_.component = component_.data();
    state_.component_float = component_float_.data();
    state_.sample_floor = sample_floor_.data();
    state_.feature_floor = tables_.floors.data();
  }
  HostState(const HostState&) = delete;
  HostState& operator=(const HostState&) = delete;

  static double bytes(const Counts& counts, int stride) {
    return (12.0 * stride + 8) * (static_cast<double>(counts.features) + counts.samples);
  }

  const State& operator*() const { return state_; }
  const State* operator->() const { return &state_; }

 private:
  struct SideArrays {
    SideArrays(Side& side, int stride, const double* totals)
        : margins(2 * line_offset(stride, side.lines)),
          weights(line_offset(stride, side.lines)),
          shifts(side.lines) {
      side = {side.lines, margins.data(), weights.data(), shifts.data(), totals};
    }
    Aligned<float> margins;
    Aligned<float> weights;
    std::vector<double> shifts;
  };

  PriorTables tables_;
  State state_;
  SideArrays features_;
  SideArrays samples_;
  Aligned<double> component_;
  Aligned<float> component_float_;
  Aligned<float> sample_floor_;
};

}  // namespace bnmf::cpu
