// Turns the lines of kWidth features into columns, and back. A column holds one component's number
// for each of those features, so work on columns needs no sums across lanes and no padding.
#pragma once

#include "base/cpu/packed_words.h"
#include "sweep/cpu/cells.h"

namespace bnmf::cpu::BNMF_ISA {

// Transposes the square of groups of `Size` lanes in the `Count` vectors v[0], v[Step], ...
template <int Size, int Count, int Step>
BNMF_INLINE void transpose(Floats* v) {
  BNMF_UNROLL
  for (int round = 1; round < Count; round *= 2) {
    Floats before[Count];
    BNMF_UNROLL
    for (int n = 0; n < Count; ++n) before[n] = v[line_offset(Step, n)];
    BNMF_UNROLL
    for (int n = 0; n < Count; n += 2) {
      v[line_offset(Step, n / 2)] = shuffle<Groups<Size, 0>>(before[n], before[n + 1]);
      v[line_offset(Step, (n + Count) / 2)] = shuffle<Groups<Size, 1>>(before[n], before[n + 1]);
    }
  }
}

// Consecutive non-zeros. Past the end of the matrix they are zeros of the first feature.
struct Tile {
  PackedWords features;
  Floats counts;
};

BNMF_INLINE Tile tile_at(const Counts& counts, int first) {
  constexpr int kAhead = 256;
  if (counts.non_zeros - first > kAhead + kWidth) {
    __builtin_prefetch(counts.feature + first + kAhead);
    for (int t = 0; t < kWidth; t += 8) __builtin_prefetch(counts.value + first + kAhead + t);
  }
  if (counts.non_zeros - first >= kWidth)
    return {PackedWords::load(counts.feature + first), Floats::load(counts.value + first)};
  int features[kWidth] = {};
  double values[kWidth] = {};
  std::memcpy(features, counts.feature + first, (counts.non_zeros - first) * sizeof(int));
  std::memcpy(values, counts.value + first, (counts.non_zeros - first) * sizeof(double));
  return {PackedWords::load(features), Floats::load(values)};
}

// Where the lines of kWidth features start.
struct LineOffsets {
  alignas(Floats) std::uint64_t at[kWidth];

  LineOffsets() = default;
  BNMF_INLINE LineOffsets(PackedWords features, int stride) {
    int numbers[kWidth];
    features.store(numbers);
    BNMF_UNROLL
    for (int t = 0; t < kWidth; t += kWidth / 2) {
      const Words::Vector offsets =
          multiply_low_halves(load_words(numbers + t), static_cast<std::uint32_t>(stride));
      std::memcpy(at + t, &offsets, sizeof(offsets));
    }
  }
};

// Into the second cache.
BNMF_INLINE void prefetch_lines(const float* lines, const LineOffsets& offsets, int rank) {
  for (int k = 0; k < rank; k += 16) {
    BNMF_UNROLL
    for (const std::uint64_t offset : offsets.at) __builtin_prefetch(lines + k + offset, 0, 2);
  }
}

// Calls work(first, quads) for each vector of a line. `quads` is a constant: how many fours of that
// vector's lanes hold components.
template <int Quads = 1, class Work>
BNMF_INLINE void over_vectors(int rank, Work work, int first = 0) {
  if constexpr (Quads == 1) {
    for (; rank - first > kWidth - 4; first += kWidth)
      work(first, std::integral_constant<int, kWidth / 4>{});
    if (first >= rank) return;
  }
  if constexpr (4 * Quads < kWidth) {
    if (rank - first <= 4 * Quads) return work(first, std::integral_constant<int, Quads>{});
    over_vectors<Quads + 1>(rank, work, first);
  }
}

// Calls use(k, column) in order, for the rank rounded up to a multiple of four.
template <class Use>
BNMF_INLINE void read_columns(const float* lines, const LineOffsets& offsets, int rank, Use use) {
  over_vectors(rank, [&](int first, auto quads) {
    Floats v[kWidth];
    BNMF_UNROLL
    for (int t = 0; t < kWidth; ++t) v[t] = Floats::load(lines + first + offsets.at[t]);
    BNMF_UNROLL
    for (int t = 0; t < 4; ++t) transpose<4, kWidth / 4, 4>(v + t);
    BNMF_UNROLL
    for (int quad = 0; quad < 4 * decltype(quads)::value; quad += 4) {
      transpose<1, 4, 1>(v + quad);
      BNMF_UNROLL
      for (int k = quad; k < quad + 4; ++k) use(first + k, v[k]);
    }
  });
}

// Adds each column(k) to the lines. It must be zero from the rank up to a multiple of four.
template <class Column>
BNMF_INLINE void add_columns(Column column, const LineOffsets& offsets, int rank, float* lines) {
  over_vectors(rank, [&](int first, auto quads) {
    Floats v[kWidth];
    BNMF_UNROLL
    for (int k = 0; k < kWidth; ++k)
      v[k] = k < 4 * decltype(quads)::value ? column(first + k) : Floats(0.0F);
    BNMF_UNROLL
    for (int quad = 0; quad < 4 * decltype(quads)::value; quad += 4) transpose<1, 4, 1>(v + quad);
    BNMF_UNROLL
    for (int t = 0; t < 4; ++t) transpose<4, kWidth / 4, 4>(v + t);
    BNMF_UNROLL
    for (int t = 0; t < kWidth; ++t) {
      auto* to = reinterpret_cast<Floats*>(lines + first + offsets.at[t]);
      *to = *to + v[t];
    }
  });
}

}  // namespace bnmf::cpu::BNMF_ISA
