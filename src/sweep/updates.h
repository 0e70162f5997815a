// Changes to whole arrays between sweeps, four entries at a time.
#pragma once

#include "sweep/schedule.h"
#include "sweep/state.h"

namespace bnmf {

enum class Action {
  kDrawMargins,  // Exp(1), by the phase's seed and run
  kDrawShares,   // the same for S, on either axis
  kEvenMargins,  // each line's tokens, in equal parts
  kTakeLogs,     // extra = the log of the margins
  kAddLogs,      // extra += the log of what a dry sweep gave
  kSubtractLogs,
};

struct Update {
  Action action;
  Axis axis;
};

BNMF_INLINE int lines_of(Update update, const State& state) {
  if (update.action == Action::kDrawShares) return state.cells;
  return update.axis == Axis::kFeatures ? state.features.lines : state.samples.lines;
}

BNMF_INLINE void draw_quad(const State& state, const Phase& phase, Purpose purpose, int line, int k,
                           float* to, int step = 1) {
  const PhiloxBlock block = philox(phase.seed, subsequence(purpose, phase.run, k / 4), line);
  for (int c = 0; c < 4 && k + c < state.rank; ++c) {
    to[line_offset(step, k + c)] = static_cast<float>(-logarithm(open_uniform(block.word[c])));
  }
}

// Entries k to k + 3 of a line.
BNMF_INLINE void update_quad(Update update, const State& state, const Schedule& schedule, int line,
                             int k) {
  const std::size_t offset = line_offset(state.stride, line);
  if (update.action == Action::kDrawShares) {
    return draw_quad(state, schedule.phase, Purpose::kShareStart, line, k,
                     state.shares + share_index(state, line, 0), state.share_tile);
  }
  const bool features = update.axis == Axis::kFeatures;
  const Side& side = features ? state.features : state.samples;
  float* now = margin_line(side, state.stride, schedule.current, line);
  const float* next = margin_line(side, state.stride, 1 - schedule.current, line);
  if (update.action == Action::kDrawMargins) {
    return draw_quad(state, schedule.phase,
                     features ? Purpose::kFeatureStart : Purpose::kSampleStart,
                     features ? line : state.first_sample + line, k, now);
  }
  for (int at = k; at < k + 4 && at < state.rank; ++at) {
    if (update.action == Action::kEvenMargins) {
      now[at] = static_cast<float>(side.totals[line] / state.rank);
      continue;
    }
    double& extra = side.extra[offset + at];
    if (update.action == Action::kTakeLogs) {
      extra = logarithm(now[at] + 1e-36);
    } else {
      extra += (update.action == Action::kAddLogs ? 1 : -1) * logarithm(next[at] + 1e-36);
    }
  }
}

}  // namespace bnmf
