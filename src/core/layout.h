// What every back end needs to lay a problem out as a State.
#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "core/problem.h"
#include "math/state.h"
#include "math/weights.h"

namespace bnmf {

inline int round_up(int value, int multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

// Copies `lines` lines of `rank` values between two strides.
inline void copy_lines(const float* from, int from_stride, float* to, int to_stride, int lines,
                       int rank) {
  for (int line = 0; line < lines; ++line) {
    std::copy_n(from + line_offset(from_stride, line), rank, to + line_offset(to_stride, line));
  }
}

// The prior as sweeps read it.
struct PriorTables {
  PriorTables(const Prior& prior, int stride) : beta(prior.beta) {
    beta.resize(stride, 1);
    const auto& alpha = prior.alpha;
    const bool equal = std::equal(alpha.begin() + 1, alpha.end(), alpha.begin());
    floors.resize(equal ? 1 : alpha.size());
    for (std::size_t i = 0; i < floors.size(); ++i) {
      floors[i] = static_cast<float>(std::max(alpha[i], kSmallestPrior));
    }
  }

  std::vector<double> beta;
  std::vector<float> floors;
};

// A State with its sizes and sums, and no arrays yet.
inline State empty_state(const Problem& problem, const PriorTables& tables) {
  State state{};
  state.rank = problem.rank;
  state.stride = static_cast<int>(tables.beta.size());
  state.features.lines = problem.counts.features;
  state.samples.lines = problem.counts.samples;
  state.alpha_sum = std::accumulate(problem.prior.alpha.begin(), problem.prior.alpha.end(), 0.0);
  state.tokens = problem.tokens;
  state.floor_mask = tables.floors.size() > 1 ? ~0 : 0;
  return state;
}

}  // namespace bnmf
