#include "sweep/sequence.h"

#include "sweep/transfer.h"

namespace bnmf {

void Sequence::begin(const Phase& phase) {
  phase_ = phase;
  sweeps_ = 0;
  restart_members(phase);
  const State shape = state(0);
  if (!phase.learns || shape.batches.count == 0) return;

  // The margins, c and G may be new, so W and V are first brought into line with them.
  constexpr int kRounds = 6;
  if (shape.clumping.on) over_lines(Pass::kWeighClumps);
  if (shape.batches.tallies) over_lines(Pass::kClearTallies);
  sum_batches();
  for (int round = 0; round < kRounds; ++round) fit_components_to_batches();
}

void Sequence::resume(const Schedule& schedule) {
  phase_ = schedule.phase;
  sweeps_ = schedule.sweeps;
  set_schedule(schedule);
}

void Sequence::weigh_features() {
  const State shape = state(0);
  if (shape.clumping.on) over_lines(Pass::kWeighClumps);
  over_lines(Pass::kWeighFeatures);
  weigh_components();
  if (rule() != Rule::kGibbs) return;
  over_lines(Pass::kNormaliseFeatures);
  if (shape.batches.count > 0) norm_batches();
}

int Sequence::place(bool progress) {
  weigh_features();
  const int unconverged = place_samples(progress);
  collect();  // which clears the sums
  return unconverged;
}

void Sequence::sweep() {
  if (done()) return;
  if (phase_.lends) {
    over_lines(Pass::kFindShares);
    over_lines(Pass::kLendShares);
  }
  weigh_features();
  over_non_zeros();
  exchange(kSummedShares);
  if (rule() == Rule::kVb) over_lines(Pass::kBoundFeatures);

  collect();
  exchange(kSummedTallies);
  conclude_members();

  // These see the new margins of all workers, and change each member's own model.
  if (phase_.learns) rule() == Rule::kGibbs ? draw_model() : update_model();
  ++sweeps_;
}

void Sequence::update_model() {
  const State shape = state(0);
  if (shape.clumping.on && !shape.clumping.held) over_lines(Pass::kEstimateClumps);
  if (shape.clumping.follows_trend) {
    over_lines(Pass::kFindKnots);
    over_lines(Pass::kFollowKnots);
  }
  if (!batches_due(shape, phase_, sweeps_)) return;
  sum_batches();
  constexpr int kRepeat = 2;
  for (int round = 0; round < kRepeat; ++round) {
    const Pass factors = round + 1 < kRepeat ? Pass::kEstimateFactors : Pass::kEstimateLastFactors;
    fit_components_to_batches();
    if (shape.batches.held) return;
    over_lines(Pass::kRateBatches);
    over_lines(factors);
    norm_batches();
  }
}

void Sequence::draw_model() {
  const State shape = state(0);
  if (shape.batches.count > 0) {
    sum_batches();
    over_lines(Pass::kDrawRates);
    over_lines(Pass::kCorrectDraws);
  }
  if (shape.clumping.on && !shape.clumping.held) over_lines(Pass::kDrawClumps);
}

void Sequence::sum_batches() {
  over_lines(Pass::kSumPieces);
  over_lines(Pass::kSumBatches);
  exchange(kSummedBatches);
}

void Sequence::fit_components_to_batches() {
  over_lines(Pass::kRateBatches);
  over_lines(Pass::kCorrectFeatures);
  norm_batches();
}

void Sequence::norm_batches() {
  over_lines(Pass::kProjectChunks);
  over_lines(Pass::kNormBatches);
}

void Sequence::exchange(Role role) {
  if (partition_.exchange != nullptr) add_up_arrays(*this, partition_, role);
}

}  // namespace bnmf
