// The draws of draw_feature() and draw_sample(), for many lines at once. A line's last vector is
// seldom full, and one rejected lane would make a whole vector try again, so the entries are packed
// into lists.
#pragma once

#include "base/cpu/packed_words.h"
#include "data/counts.h"
#include "sweep/draws.h"

namespace bnmf::cpu::BNMF_ISA {

struct GammaList {
  static constexpr int kStep = Lanes::kStep;
  static constexpr int kCapacity = kMaxRank + 2 * kStep;

  alignas(Doubles) std::uint64_t line[kCapacity];
  std::uint64_t number[kCapacity];
  double shape[kCapacity];
  double draw[kCapacity];

  BNMF_INLINE void set(int at, Words lines, Words numbers, Doubles shapes) {
    std::memcpy(line + at, &lines, sizeof(lines));
    std::memcpy(number + at, &numbers, sizeof(numbers));
    shapes.store(shape + at);
  }

  // One attempt at each entry. Each step has its own loop, so that vectors overlap in time.
  BNMF_INLINE void attempt(int count, std::uint64_t seed, std::uint64_t stream) {
    BlockOf<Words> blocks[kCapacity / kStep];
    set(count, 0U, 0U, 1.0);
    set(count + kStep, 0U, 0U, 1.0);
    for (int at = 0; at < count; at += 2 * kStep) {
      SpreadWords lines;
      SpreadWords numbers;
      std::memcpy(&lines, line + at, sizeof(lines));
      std::memcpy(&numbers, number + at, sizeof(numbers));
      const BlockOf<SpreadWords> block = philox(seed, stream, lines, numbers);
      BNMF_UNROLL
      for (int w = 0; w < 4; ++w) {
        blocks[at / kStep].word[w] = block.word[w].even & 0xFFFFFFFF;
        blocks[at / kStep + 1].word[w] = block.word[w].odd & 0xFFFFFFFF;
      }
    }
    for (int at = 0; at < count; at += kStep)
      GammaLanes<Doubles>::normal(blocks[at / kStep]).store(draw + at);
    for (int at = 0; at < count; at += kStep) {
      const GammaLanes<Doubles> gamma(Doubles::load(shape + at));
      gamma.scaled(gamma.attempt(Doubles::load(draw + at), blocks[at / kStep])).store(draw + at);
    }
  }

  // Lists the entries that the last attempt rejected, and gives their number.
  BNMF_INLINE int rejected(int count, int* places) {
    int found = 0;
    Floats(0.0F).store(draw + count);
    for (int at = 0; at < count; at += Floats::kWidth) {
      // In single precision kRejected is infinite.
      const unsigned chosen = lanes_below(1e30F, Floats::load(draw + at));
      store_chosen(PackedWords::truncated(lane_numbers<float>()).v + at, chosen, places + found);
      found += __builtin_popcount(chosen);
    }
    return found;
  }

  BNMF_INLINE void draw_all(int count, std::uint64_t seed, std::uint64_t stream) {
    attempt(count, seed, stream);
    int pending[kCapacity];
    count = rejected(count, pending);
    GammaList again;
    for (int round = 1; count > 0; ++round) {
      for (int p = 0; p < count; ++p) {
        again.line[p] = line[pending[p]];
        again.number[p] = attempt_number(static_cast<int>(number[pending[p]]), round);
        again.shape[p] = shape[pending[p]];
      }
      again.attempt(count, seed, stream);
      int left = 0;
      for (int p = 0; p < count; ++p) {
        draw[pending[p]] = again.draw[p];
        pending[left] = pending[p];
        left += static_cast<int>(again.draw[p] > kRejected / 2);
      }
      count = left;
    }
  }
};

template <Axis A>
__attribute__((flatten, noinline)) void draw_lines(const State& state, const Schedule& schedule,
                                                   Range range, double* sums) {
  constexpr bool kFeatures = A == Axis::kFeatures;
  constexpr int kEntries = 256;  // which keeps the lists in the first cache
  const int rank = state.rank;
  const int group = rank < kEntries ? kEntries / rank : 1;
  GammaList list;
  for (int first = range.begin, lines = 0; first < range.end; first += lines) {
    lines = range.end - first < group ? range.end - first : group;
    if (!kFeatures || state.known < rank) {
      for (int l = 0; l < lines; ++l) {
        const int line = first + l;
        const auto counted =
            static_cast<std::uint32_t>(kFeatures ? line : state.first_sample + line);
        const float* margin = margin_line(side_of<A>(state), state.stride, schedule.current, line);
        for (int k = 0; k < rank; k += Lanes::kStep) {
          list.set(l * rank + k, counted, Lanes::numbers(k),
                   smoothed(prior_at<Lanes, A>(state, line, k), Lanes::load(margin + k)));
        }
      }
      list.draw_all(
          lines * rank, schedule.phase.seed,
          subsequence(kFeatures ? Purpose::kFeatureDraw : Purpose::kSampleDraw, schedule));
      Doubles(0.0).store(list.draw + line_offset(rank, lines));
    }
    for (int l = 0; l < lines; ++l) {
      const auto draws = [&](int k) {
        if (k >= rank) return Doubles(0.0);
        const Doubles drawn = Doubles::load(list.draw + line_offset(rank, l) + k);
        return choose(Lanes::below(k, rank), drawn, Doubles(0.0));
      };
      if constexpr (kFeatures) {
        keep_feature_draws<Lanes>(state, first + l, sums, draws);
      } else {
        keep_sample_draws<Lanes>(state, schedule, first + l, draws);
      }
    }
  }
}

}  // namespace bnmf::cpu::BNMF_ISA
