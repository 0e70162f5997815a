// A pass does the same to every line of some kind. Each is a type with lines() and apply(), and
// both back ends have whatever is listed here.
#pragma once

#include "sweep/estimates.h"
#include "sweep/lines.h"
#include "sweep/neighbours.h"

namespace bnmf {

enum class Pass {
  kWeighFeatures,
  kNormaliseFeatures,
  kBoundFeatures,
  kRecordFeatures,
  kRecordSamples,

  kWeighClumps,
  kEstimateClumps,
  kFindKnots,
  kFollowKnots,
  kDrawClumps,

  kFindShares,
  kLendShares,

  kSumPieces,
  kSumBatches,
  kRateBatches,
  kDrawRates,
  kCorrectFeatures,
  kCorrectDraws,
  kProjectChunks,
  kNormBatches,
  kProjectTokens,
  kNormTokens,
  kEstimateFactors,
  kEstimateLastFactors,
  kClearTallies,
};

// Calls `use` with a value of the pass's type.
template <class Use>
inline __attribute__((always_inline)) void with_pass(Pass pass, Rule rule, Use use) {
  switch (pass) {
    case Pass::kWeighFeatures:
      return with_rule(rule, [&](auto type) {
        use(Weigh<typename decltype(type)::Weights, Axis::kFeatures>{});
      });
    case Pass::kNormaliseFeatures:
      return use(NormaliseFeatures{});
    case Pass::kBoundFeatures:
      return use(BoundFeatures{});
    case Pass::kRecordFeatures:
      return use(RecordDraw<Axis::kFeatures>{});
    case Pass::kRecordSamples:
      return use(RecordDraw<Axis::kSamples>{});
    case Pass::kWeighClumps:
      return rule == Rule::kClumped || rule == Rule::kGibbs ? use(WeighClumps<true>{})
                                                            : use(WeighClumps<false>{});
    case Pass::kEstimateClumps:
      return use(EstimateClumps{});
    case Pass::kFindKnots:
      return use(FindKnots{});
    case Pass::kFollowKnots:
      return use(FollowKnots{});
    case Pass::kDrawClumps:
      return use(DrawClumps{});
    case Pass::kFindShares:
      return use(FindShares{});
    case Pass::kLendShares:
      return use(LendShares{});
    case Pass::kSumPieces:
      return use(SumPieces{});
    case Pass::kSumBatches:
      return use(SumBatches{});
    case Pass::kRateBatches:
      return use(RateBatches<false>{});
    case Pass::kDrawRates:
      return use(RateBatches<true>{});
    case Pass::kCorrectFeatures:
      return use(CorrectFeatures<false>{});
    case Pass::kCorrectDraws:
      return use(CorrectFeatures<true>{});
    case Pass::kProjectChunks:
      return use(ProjectChunks<false>{});
    case Pass::kNormBatches:
      return use(NormBatches<false>{});
    case Pass::kProjectTokens:
      return use(ProjectChunks<true>{});
    case Pass::kNormTokens:
      return use(NormBatches<true>{});
    case Pass::kEstimateFactors:
      return use(EstimateFactors<false>{});
    case Pass::kEstimateLastFactors:
      return use(EstimateFactors<true>{});
    case Pass::kClearTallies:
      return use(ClearTallies{});
  }
}

}  // namespace bnmf
