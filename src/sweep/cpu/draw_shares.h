// The multinomial draws of a Gibbs sweep on the CPU. A token takes the component at which the
// running sum of the weights passes a uniform draw. A lane serves one request: up to four tokens of
// a cell, which take the words of one Philox block.
#pragma once

#include "sweep/cpu/columns.h"
#include "sweep/draws.h"

namespace bnmf::cpu::BNMF_ISA {

constexpr int kQueue = 256;  // requests are served once there are so many

// Requests for at most `Tokens` each. Those for one need only their feature and cell.
template <int Tokens>
struct Requests {
  // most_single_tokens() is never above 128.
  static constexpr int kCapacity = kQueue + kWidth * (Tokens > 1 ? 128 / 4 + 2 : 2);

  alignas(Floats) int features[kCapacity];
  int cells[kCapacity];
  int blocks[kCapacity];  // which of the cell's Philox blocks
  int tokens[kCapacity];  // that the cell has from that block on
  int count = 0;

  BNMF_INLINE void set(int at, PackedWords feature, PackedWords cell, PackedWords block = 0U,
                       PackedWords left = 0U) {
    feature.store(features + at);
    cell.store(cells + at);
    if constexpr (Tokens == 1) return;
    block.store(blocks + at);
    left.store(tokens + at);
  }

  BNMF_INLINE void add(unsigned chosen, PackedWords feature, PackedWords cell, PackedWords left) {
    store_chosen(feature, chosen, features + count);
    store_chosen(cell, chosen, cells + count);
    if constexpr (Tokens > 1) {
      PackedWords(0U).store(blocks + count);
      store_chosen(left, chosen, tokens + count);
    }
    count += __builtin_popcount(chosen);
  }

  // Keeps only those after the last whole vector.
  BNMF_INLINE void keep_rest() {
    const int at = count & -kWidth;
    const auto from = [at](const int* array) { return PackedWords::load(array + at); };
    if constexpr (Tokens == 1) {
      set(0, from(features), from(cells));
    } else {
      set(0, from(features), from(cells), from(blocks), from(tokens));
    }
    count -= at;
  }
};

class ShareDrawer {
 public:
  BNMF_INLINE ShareDrawer(const State& state, const Schedule& schedule, int sample, float* scatter)
      : state_(state),
        schedule_(schedule),
        sample_number_(sample),
        seed_(schedule.phase.seed),
        stream_(subsequence(Purpose::kShareDraw, schedule)),
        sample_(state.samples.weights + line_offset(state.stride, sample)),
        scatter_(scatter) {
    std::memset(margin_, 0, state.stride * sizeof(std::int64_t));
  }

  BNMF_INLINE void draw(const Counts& counts, int begin, int end) {
    for (int at = begin; at < end;) {
      const int size = end - at < kWidth ? end - at : kWidth;
      request(counts, at, size);
      at += size;
      const bool last = at == end;
      if (last || singles_.count >= kQueue) serve(singles_);
      if (last) {
        // The singles that are left join the others, and empty requests fill the last vector.
        others_.set(others_.count, PackedWords::load(singles_.features),
                    PackedWords::load(singles_.cells), 0U, 1U);
        others_.count += singles_.count;
        others_.set(others_.count, 0U, 0U);
        others_.count = round_up(others_.count, kWidth);
      }
      if (last || others_.count >= kQueue) serve(others_);
    }
  }

  BNMF_INLINE void store_margin(float* out) const {
    for (int k = 0; k < state_.stride; ++k) out[k] = static_cast<float>(margin_[k]);
  }

 private:
  // Queues the `size` non-zeros from `at`.
  BNMF_INLINE void request(const Counts& counts, int at, int size) {
    const auto [features, values] = tile_at(counts, at);
    const PackedWords cells = PackedWords::truncated(lane_numbers<float>()).v + at;
    const PackedWords tokens = PackedWords::truncated(smaller(values, Floats(4.0F)));
    const unsigned real = lanes_below(0.5F, values) & ((1U << size) - 1);
    const unsigned several = lanes_below(1.0F, values) & real;
    const unsigned many = state_.clumping.on ? several : lanes_below(4.0F, values) & real;
    singles_.add(real & ~several, features, cells, tokens);
    others_.add(several & ~many, features, cells, tokens);
    for (unsigned left = many; left != 0; left &= left - 1) {
      const int cell = at + __builtin_ctz(left);
      request_many(cell, counts.feature[cell], counts.value[cell]);
    }
  }

  BNMF_INLINE void request_many(int cell, int feature, double count) {
    if (state_.clumping.on) count = draw_tables_of(cell, feature, count);
    if (count > most_single_tokens(state_.rank))
      return draw_large(cell, count, line_offset(state_.stride, feature));
    const auto tokens = static_cast<std::uint32_t>(count);
    const int needed = static_cast<int>(tokens + 3) / 4;
    for (int done = 0; done < needed; done += kWidth) {
      const PackedWords blocks = PackedWords::truncated(lane_numbers<float>()).v + done;
      others_.set(others_.count + done, feature, cell, blocks, tokens - blocks.v * 4);
    }
    others_.count += needed;
  }

  // Serves whole vectors of requests. Each step has its own loop, so that vectors overlap in time.
  template <int Tokens>
  BNMF_INLINE void serve(Requests<Tokens>& requests) {
    constexpr int kMost = Requests<Tokens>::kCapacity / kWidth;
    const int vectors = requests.count / kWidth;
    LineOffsets lines[kMost];
    PackedWords draws[kMost][Tokens];  // random words, and then components
    for (int v = 0; v < vectors; ++v) {
      lines[v] = LineOffsets(PackedWords::load(requests.features + v * kWidth), state_.stride);
      const BlockOf<SpreadWords> block =
          block_of(PackedWords::load(requests.cells + v * kWidth),
                   Tokens > 1 ? PackedWords::load(requests.blocks + v * kWidth) : 0U);
      BNMF_UNROLL
      for (int w = 0; w < Tokens; ++w) draws[v][w] = block.word[w].packed();
      prefetch_lines(state_.features.weights, lines[v], state_.rank);
    }
    for (int v = 0; v < vectors; ++v) {
      prefetch_lines(scatter_, lines[v], state_.rank);
      choose_components<Tokens>(lines[v], draws[v]);
    }
    for (int v = 0; v < vectors; ++v)
      add_tokens<Tokens>(lines[v], draws[v], requests.tokens + v * kWidth);
    requests.keep_rest();
  }

  // As a Stream counts them.
  BNMF_INLINE BlockOf<SpreadWords> block_of(PackedWords cells, PackedWords blocks) const {
    const PackedWords low = cells.v + static_cast<std::uint32_t>(state_.first_cell);
    const auto minus_carry = reinterpret_cast<PackedWords::Vector>(low.v < cells.v);
    const PackedWords high =
        (blocks.v << 8) + static_cast<std::uint32_t>(state_.first_cell >> 32) - minus_carry;
    return philox(seed_, stream_, SpreadWords(low), SpreadWords(high));
  }

  template <int Tokens>
  BNMF_INLINE void choose_components(const LineOffsets& lines, PackedWords* draws) {
    const int rank = state_.rank;
    const float* sample = sample_;
    Floats total = 0.0F;
    read_columns(state_.features.weights, lines, rank,
                 [&](int k, Floats column) { sums_[k] = total = total + column * sample[k]; });
    Floats points[Tokens];
    Floats::Bits passed[Tokens] = {};
    BNMF_UNROLL
    for (int w = 0; w < Tokens; ++w) points[w] = (draws[w].rounded() + 0.5F) * 0x1p-32F * total;
    // No point is above the total, which is also the running sum throughout the padding.
    for (int quad = 0; quad < rank; quad += 4) {
      BNMF_UNROLL
      for (int k = 0; k < 4; ++k) {
        BNMF_UNROLL
        for (int w = 0; w < Tokens; ++w)
          passed[w] = count_where(sums_[quad + k] < points[w], passed[w]);
      }
    }
    BNMF_UNROLL
    for (int w = 0; w < Tokens; ++w) draws[w] = reinterpret_cast<PackedWords::Vector>(passed[w]);
  }

  static BNMF_INLINE Floats::Bits count_where(Floats::Bits condition, Floats::Bits counts) {
    return kWidth == 16 ? (condition ? counts + 1 : counts) : counts - condition;
  }

  template <int Tokens>
  BNMF_INLINE void add_tokens(const LineOffsets& lines, const PackedWords* draws,
                              const int* tokens) {
    const auto* components = reinterpret_cast<const std::uint32_t*>(draws);
    float* scatter = scatter_;
    const auto add = [&](unsigned token) {
      const std::size_t k = components[token];
      scatter[lines.at[token % kWidth] + k] += 1;
      ++margin_[k];
    };
    if constexpr (Tokens == 1) {
      BNMF_UNROLL
      for (int t = 0; t < kWidth; ++t) add(t);
    } else {
      const Floats left = PackedWords::load(tokens).rounded();
      std::uint64_t wanted = 0;
      BNMF_UNROLL
      for (int w = 0; w < Tokens; ++w)
        wanted |= std::uint64_t{lanes_below(static_cast<float>(w), left)} << (w * kWidth);
      for (; wanted != 0; wanted &= wanted - 1) add(__builtin_ctzll(wanted));
    }
  }

  __attribute__((noinline)) double draw_tables_of(int at, int feature, double count) const {
    const float* weights = state_.features.weights + line_offset(state_.stride, feature);
    Floats total = 0.0F;
    for (int k = 0; k < state_.stride; k += kWidth)
      total = total + Floats::load(weights + k) * Floats::load(sample_ + k);
    return draw_cell_tables(state_, schedule_, feature, sample_number_, at, count,
                            across<Plus>(total));
  }

  __attribute__((noinline)) void draw_large(int at, double count, std::size_t line) {
    Stream stream(seed_, stream_, state_.first_cell + at);
    share_by_binomials(
        stream, count, state_.rank,
        [&](int k) { return state_.features.weights[line + k] * sample_[k]; },
        [&](int k, double tokens) {
          scatter_[line + k] += static_cast<float>(tokens);
          margin_[k] += static_cast<std::int64_t>(tokens);
        });
  }

  const State& state_;
  const Schedule& schedule_;
  int sample_number_;
  std::uint64_t seed_;
  std::uint64_t stream_;
  const float* sample_;
  float* scatter_;

  Requests<1> singles_;
  Requests<4> others_;
  Floats sums_[kMaxRank];
  std::int64_t margin_[kMaxRank];
};

// As share_sample(), for Multinomial.
__attribute__((flatten, noinline)) inline double draw_sample_shares(const State& state,
                                                                    const Schedule& schedule,
                                                                    const Counts& counts,
                                                                    int sample, Sink sink,
                                                                    float* out) {
  ShareDrawer drawer(state, schedule, sample, sink.scatter);
  drawer.draw(counts, counts.start[sample], counts.start[sample + 1]);
  drawer.store_margin(out);
  return 0;
}

}  // namespace bnmf::cpu::BNMF_ISA
