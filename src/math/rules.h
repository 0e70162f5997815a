// A rule is one kind of sweep: its weights, its way of sharing, and its objective.
#pragma once

#include "math/sharing.h"
#include "math/weights.h"

namespace bnmf {

enum class Objective { kNone, kLikelihood, kBound };

template <class W, class S, Objective O>
struct RuleOf {
  using Weights = W;
  using Sharing = S;
  static constexpr Objective kObjective = O;
};

enum class Rule {
  kPlain,  // kCollapsed without its second step
  kCollapsed,
  kVb,
  kEm,
  kScoreMeans,  // kPlain, and the log-likelihood at the posterior means
};

// Calls `use` with a value of the rule's type.
template <class Use>
inline __attribute__((always_inline)) void with_rule(Rule rule, Use use) {
  switch (rule) {
    case Rule::kPlain:
      return use(RuleOf<PosteriorMeans, Proportional<false>, Objective::kNone>{});
    case Rule::kCollapsed:
      return use(RuleOf<PosteriorMeans, LeaveOneOut, Objective::kNone>{});
    case Rule::kVb:
      return use(RuleOf<GeometricMeans, Proportional<true>, Objective::kBound>{});
    case Rule::kEm:
      return use(RuleOf<Frequencies, Proportional<true>, Objective::kLikelihood>{});
    case Rule::kScoreMeans:
      return use(RuleOf<PosteriorMeans, Proportional<true>, Objective::kLikelihood>{});
  }
}

}  // namespace bnmf
