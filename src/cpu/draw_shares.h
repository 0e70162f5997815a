// The multinomial draws of a Gibbs sweep on the CPU. A token takes the component at which the
// running sum of the weights passes a uniform draw. Cells are served in rounds of one token each,
// since a loop over each cell's tokens would end unpredictably.
#pragma once

#include "core/problem.h"
#include "cpu/cell_values.h"
#include "cpu/lanes.h"
#include "math/schedule.h"
#include "math/state.h"

namespace bnmf::cpu::BNMF_ISA {

template <int Distance>
struct ShiftUp {
  static constexpr int of(int lane) { return lane < Distance ? lane : kWidth + lane - Distance; }
};
template <int Distance = 1>
BNMF_INLINE Floats running_sum(Floats x) {
  if constexpr (Distance < kWidth) {
    return running_sum<2 * Distance>(x + shuffle<ShiftUp<Distance>>(Floats(0.0F), x));
  } else {
    return x;
  }
}

template <int Chunks>
class ShareDrawer {
 public:
  BNMF_INLINE ShareDrawer(const State& state, const Schedule& schedule, int sample, float* scatter)
      : state_(state),
        seed_(schedule.phase.seed),
        stream_(subsequence(Purpose::kShareDraw, schedule)),
        sample_(state.samples.weights + line_offset(state.stride, sample)),
        scatter_(scatter) {
    std::memset(margin_, 0, stride() * sizeof(double));
  }

  // The non-zeros `begin` to `end`, at most kBatch of them.
  BNMF_INLINE void draw(const Counts& counts, int begin, int end) {
    const double most = most_single_tokens(state_.rank);
    int waiting = 0;
    for (int at = begin; at < end; ++at) {
      const std::size_t line = line_offset(stride(), counts.feature[at]);
      const int ahead = counts.non_zeros - at > kBatch ? at + kBatch : at;
      for (int k = 0; k < Chunks * kWidth; k += 16) {
        __builtin_prefetch(scatter_ + line + k);
        __builtin_prefetch(state_.features.weights + line_offset(stride(), counts.feature[ahead]) +
                           k);
      }
      if (counts.value[at] > most) {
        draw_large(at, counts.value[at], line);
        continue;
      }
      const int t = at - begin;
      accumulate(t, line);
      left_[t] = static_cast<int>(counts.value[at]);
      queue_[waiting] = t;
      waiting += left_[t] > 0 ? 1 : 0;
    }
    for (int token = 0; waiting > 0; ++token) {
      if (token % 4 == 0) draw_uniforms(begin, waiting, token / 4);
      waiting = serve(waiting, uniforms_[token % 4]);
    }
  }

  BNMF_INLINE void store_margin(float* out) const {
    for (int k = 0; k < stride(); k += Doubles::kWidth) Doubles::load(margin_ + k).store(out + k);
  }

 private:
  static constexpr int kCapacity = Chunks > 0 ? Chunks* kWidth : kMaxRank;

  BNMF_INLINE int stride() const { return Chunks > 0 ? kCapacity : state_.stride; }

  BNMF_INLINE void accumulate(int t, std::size_t line) {
    Floats total = 0.0F;
    for (int k = 0; k < stride(); k += kWidth) {
      const Floats weights =
          Floats::load(state_.features.weights + line + k) * Floats::load(sample_ + k);
      const Floats sums = running_sum(weights) + total;
      sums.store(sums_ + t * stride() + k);
      total = sums.v[kWidth - 1];
    }
    line_[t] = line;
  }

  BNMF_INLINE void draw_uniforms(int begin, int waiting, int block) {
    for (int first = 0; first < waiting; first += Doubles::kWidth) {
      const auto cells = reinterpret_cast<Words::Vector>(
          Pack<std::int64_t>::load(queue_ + first).v + (state_.first_cell + begin));
      const auto words =
          philox(seed_, stream_, Words(cells & 0xFFFFFFFF), Words(cells >> 32) ^ Words(block << 8));
      for (int w = 0; w < 4; ++w) {
        const Doubles uniform = open_uniform(words.word[w]);
        if (block == 0 && waiting == kBatch) {
          uniform.store(uniforms_[w] + first);
          continue;
        }
        for (int l = 0; l < Doubles::kWidth && first + l < waiting; ++l) {
          uniforms_[w][queue_[first + l]] = static_cast<float>(uniform.v[l]);
        }
      }
    }
  }

  // Places one token of each waiting cell, and returns how many still wait.
  BNMF_INLINE int serve(int waiting, const float* uniforms) {
    const int last = state_.rank - 1;
    int still = 0;
    for (int q = 0; q < waiting; ++q) {
      const int t = queue_[q];
      const float* sums = sums_ + t * stride();
      const Floats point = uniforms[t] * sums[last];
      int k = 0;
      for (int c = 0; c < stride(); c += kWidth)
        k += __builtin_ctz(~lanes_below(Floats::load(sums + c), point));
      k = k < last ? k : last;
      scatter_[line_[t] + k] += 1;
      margin_[k] += 1;
      queue_[still] = t;
      still += --left_[t] > 0 ? 1 : 0;
    }
    return still;
  }

  __attribute__((noinline)) void draw_large(int at, double count, std::size_t line) {
    Stream stream(seed_, stream_, state_.first_cell + at);
    share_by_binomials(
        stream, count, state_.rank,
        [&](int k) { return state_.features.weights[line + k] * sample_[k]; },
        [&](int k, double tokens) {
          scatter_[line + k] += static_cast<float>(tokens);
          margin_[k] += tokens;
        });
  }

  const State& state_;
  std::uint64_t seed_;
  std::uint64_t stream_;
  const float* sample_;
  float* scatter_;
  int queue_[kBatch] = {};
  int left_[kBatch];
  std::size_t line_[kBatch];
  float uniforms_[4][kBatch];
  alignas(Floats) float sums_[kBatch * kCapacity];
  alignas(Doubles) double margin_[kCapacity];
};

// As share_sample(), for Multinomial.
template <int Chunks>
double draw_sample_shares(const State& state, const Schedule& schedule, const Counts& counts,
                          int sample, float* scatter, float* out) {
  ShareDrawer<Chunks> drawer(state, schedule, sample, scatter);
  for (int at = counts.start[sample], end = counts.start[sample + 1]; at < end;) {
    const int stop = end - at < kBatch ? end : at + kBatch;
    drawer.draw(counts, at, stop);
    at = stop;
  }
  drawer.store_margin(out);
  return 0;
}

}  // namespace bnmf::cpu::BNMF_ISA
