// Metropolis moves on the activities of one sample. Every lane makes the same draws and decisions,
// and has its own part of the features.
#pragma once

#include "attribution/likelihood.h"
#include "random/samplers.h"

namespace bnmf::attribution {

template <class Lanes>
class Moves {
 public:
  BNMF_INLINE Moves(const Chains& chains, int chain, int j, std::int64_t sweep, float* means,
                    int* present)
      : sample_(chains, chain, j),
        prior_(chains.prior + line_offset(chains.rank, chain)),
        stream_(chains.seed, subsequence(Purpose::kSampleDraw, chain, sweep), j),
        means_(means),
        present_(present) {
    // A cell tells little more past r tokens, which bounds how well any activity is known.
    const float total = chains.totals[j];
    const float most = static_cast<float>(chains.features) * sample_.size;
    finest_step_ = -0.5F * logarithm(4 + total * (most / (total + most)));
    list_present();
  }

  BNMF_INLINE void sweep() {
    constexpr int kRounds = 3;
    if (count_ == 0) return;
    for (int round = 0; round < kRounds; ++round) {
      fill_means<Lanes>(sample_, means_);  // afresh, so that rounding cannot build up
      for (int k = 0; k < sample_.rank; ++k) {
        // One call site for all the moves keeps the code small.
        for (int turn = 0; turn < 4; ++turn) {
          const Proposal proposal = propose(turn, k);
          if (proposal.partner >= 0) decide(k, proposal);
        }
      }
    }
  }

 private:
  using Real = typename Lanes::Real;

  // New activities for a component and its partner, which is itself if it moves alone.
  struct Proposal {
    int partner = -1;  // negative for no move
    float own = 0;
    float other = 0;
    float factor = 1;  // the Jacobian, and the ratio of the proposal densities
  };

  BNMF_INLINE Proposal propose(int turn, int k) {
    const float own = sample_.activity[k];
    if (turn == 0) return swap(k, own);
    if (turn < 3 && own == 0) return {};
    if (turn == 1) {
      const float factor = exponential(step());
      return {k, own * factor, 0, factor};
    }
    const int others = count_ - (own > 0 ? 1 : 0);
    if (others == 0) return {};
    const int drawn = present_[below(stream_.word(), others)];
    const int l = drawn == k ? present_[others] : drawn;
    const float other = sample_.activity[l];
    if (turn == 2) return transfer(l, own, other);
    return own == 0 ? birth(l, other) : death(l, own, other);
  }

  // One time in five. Were the partner drawn among the present components, the move back would
  // have another probability.
  BNMF_INLINE Proposal swap(int k, float own) {
    const int drawn = below(stream_.word(), 5 * (sample_.rank - 1));
    if (drawn >= sample_.rank - 1) return {};
    const int l = drawn < k ? drawn : drawn + 1;
    const float other = sample_.activity[l];
    return own == other ? Proposal{} : Proposal{l, other, own, 1};
  }

  // A step in the logit of the component's share of the pair.
  BNMF_INLINE Proposal transfer(int l, float own, float other) {
    const float odds = exponential(2 * step());
    const float scale = quotient(own + other, own * odds + other);
    return {l, own * odds * scale, other * scale, odds * scale * scale};
  }

  // The new component takes the share U^2 of its partner.
  BNMF_INLINE Proposal birth(int l, float other) {
    const float u = uniform();
    return {l, u * u * other, (1 - u * u) * other, 2 * u * other};
  }

  static BNMF_INLINE Proposal death(int l, float own, float other) {
    return {l, 0, own + other, quotient(0.5F, ::sqrtf(own * (own + other)))};
  }

  BNMF_INLINE void decide(int k, const Proposal& proposal) {
    const int l = proposal.partner;
    if (!allowed(proposal.own) || !allowed(proposal.other)) return;
    const float own = sample_.activity[k];
    const float other = l == k ? 0 : sample_.activity[l];
    const float* first = sample_.profile(k);
    const float* second = sample_.profile(l);
    const auto step_at = [&](int i) {
      return (Lanes::load(first + i) * (proposal.own - own) +
              Lanes::load(second + i) * (proposal.other - other)) *
             Lanes::load(sample_.opportunities + i);
    };

    const float needed = logarithm(quotient(uniform(), proposal.factor)) + log_prior(k, own) +
                         log_prior(l, other) - log_prior(k, proposal.own) -
                         log_prior(l, proposal.other);
    Real gain = 0.0F;
    for (int i = Lanes::lane(); i < sample_.stride; i += Lanes::kLanes) {
      gain = gain + likelihood_gain<Lanes>(Lanes::load(sample_.counts + i), Lanes::load(means_ + i),
                                           step_at(i), sample_.size);
    }
    if (!(Lanes::sum(gain) > needed)) return;

    for (int i = Lanes::lane(); i < sample_.stride; i += Lanes::kLanes) {
      Lanes::store(means_ + i, larger(Lanes::load(means_ + i) + step_at(i), Real(kBackground)));
    }
    Lanes::settle();
    if (Lanes::lane() == 0) {
      sample_.activity[l] = proposal.other;
      sample_.activity[k] = proposal.own;
    }
    Lanes::settle();
    if (own == 0 || proposal.own == 0) list_present();
  }

  static BNMF_INLINE bool allowed(float activity) {
    return activity == 0 || (activity >= kLeastActivity && activity <= kMostActivity);
  }

  BNMF_INLINE float log_prior(int k, float activity) const {
    if (activity == 0) return 0;
    const float log_activity = logarithm(activity);
    const float gap = log_activity - prior_[k].mean;
    return prior_[k].offset - log_activity - prior_[k].curvature * gap * gap;
  }

  BNMF_INLINE void list_present() {
    count_ = 0;
    for (int k = 0; k < sample_.rank; ++k) {
      if (sample_.activity[k] == 0) continue;
      if (Lanes::lane() == 0) present_[count_] = k;
      ++count_;
    }
    Lanes::settle();
  }

  static BNMF_INLINE int below(std::uint32_t word, int limit) {
    return static_cast<int>(std::uint64_t{word} * static_cast<std::uint32_t>(limit) >> 32);
  }

  // Strictly between 0 and 1.
  BNMF_INLINE float uniform() {
    return (static_cast<float>(stream_.word() >> 9) + 0.5F) * 0x1p-23F;
  }

  // Of either sign, and of any order of size from the finest that is useful up to about one.
  BNMF_INLINE float step() {
    const float u = 2 * uniform() - 1;
    const float length = 1.5F * exponential(finest_step_ * magnitude(u));
    return u < 0 ? -length : length;
  }

  Sample sample_;
  const ActivityPrior* prior_;
  Stream stream_;
  float* means_;
  int* present_;
  int count_ = 0;      // of the present components
  float finest_step_;  // a logarithm
};

}  // namespace bnmf::attribution
