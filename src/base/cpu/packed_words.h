// Vectors of as many 32-bit words as there are floats in one: for Philox, and for making lists.
#pragma once

#include "base/cpu/lanes.h"

namespace bnmf::cpu::BNMF_ISA {

struct PackedWords {
  using Vector = Native<std::uint32_t>::type;
  Vector v;

  PackedWords() = default;
  BNMF_INLINE PackedWords(Vector vector) : v(vector) {}
  BNMF_INLINE PackedWords(std::uint32_t word) : v(Vector{} + word) {}

  static BNMF_INLINE PackedWords load(const int* from) {
    Vector vector;
    std::memcpy(&vector, from, sizeof(vector));
    return vector;
  }
  BNMF_INLINE void store(int* to) const { std::memcpy(to, &v, sizeof(v)); }

  // `values` must be from zero to 2^31.
  static BNMF_INLINE PackedWords truncated(Floats values) {
    return reinterpret_cast<Vector>(__builtin_convertvector(values.v, Floats::Bits));
  }
  BNMF_INLINE Floats rounded() const { return __builtin_convertvector(v, Floats::Vector); }
};

// Those words as a Word of random/philox.h. Each is the low half of a lane, whose high half may
// hold anything.
struct SpreadWords {
  Words::Vector even;
  Words::Vector odd;

  SpreadWords() = default;
  BNMF_INLINE SpreadWords(Words::Vector first, Words::Vector second) : even(first), odd(second) {}
  BNMF_INLINE SpreadWords(std::uint32_t word) : even(Words(word).v), odd(even) {}
  BNMF_INLINE explicit SpreadWords(PackedWords words)
      : even(reinterpret_cast<Words::Vector>(words.v)), odd(even >> 32) {}

  BNMF_INLINE SpreadWords operator^(SpreadWords b) const { return {even ^ b.even, odd ^ b.odd}; }
  BNMF_INLINE PackedWords packed() const {
    return reinterpret_cast<PackedWords::Vector>((even & 0xFFFFFFFF) | odd << 32);
  }
};

BNMF_INLINE void multiply_wide(SpreadWords a, std::uint32_t b, SpreadWords& high,
                               SpreadWords& low) {
  low = {multiply_low_halves(a.even, b), multiply_low_halves(a.odd, b)};
  high = {low.even >> 32, low.odd >> 32};
}

#if defined(__x86_64__) && BNMF_VECTOR_BYTES == 32
// For each choice among eight lanes, their numbers at four bits each.
struct ChosenLanes {
  std::uint32_t numbers[256] = {};
  constexpr ChosenLanes() {
    for (unsigned chosen = 0; chosen < 256; ++chosen) {
      for (int l = 7; l >= 0; --l) {
        if ((chosen >> l & 1) != 0) numbers[chosen] = numbers[chosen] << 4 | l;
      }
    }
  }
};
#endif

// Stores the lanes whose bits are set side by side. The rest of a vector's length is overwritten.
BNMF_INLINE void store_chosen(PackedWords words, unsigned chosen, int* to) {
#if defined(__x86_64__) && BNMF_VECTOR_BYTES == 64
  _mm512_storeu_si512(to, _mm512_maskz_compress_epi32(chosen, reinterpret_cast<__m512i>(words.v)));
#elif defined(__x86_64__) && BNMF_VECTOR_BYTES == 32
  static constexpr ChosenLanes kTable;
  const PackedWords::Vector order =
      PackedWords(kTable.numbers[chosen]).v >> PackedWords::Vector{0, 4, 8, 12, 16, 20, 24, 28};
  _mm256_storeu_si256(reinterpret_cast<__m256i*>(to),
                      _mm256_permutevar8x32_epi32(reinterpret_cast<__m256i>(words.v),
                                                  reinterpret_cast<__m256i>(order)));
#else
  BNMF_UNROLL
  for (int l = 0; l < Floats::kWidth; ++l) {
    *to = static_cast<int>(words.v[l]);
    to += chosen >> l & 1;
  }
#endif
}

}  // namespace bnmf::cpu::BNMF_ISA
