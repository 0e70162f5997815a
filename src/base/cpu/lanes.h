// The `Lanes` of sweep/lines.h on the CPU, and the few operations that need intrinsics.
#pragma once

#include "base/cpu/pack_math.h"
#include "base/special.h"

#ifdef __x86_64__
#if BNMF_VECTOR_BYTES == 64
#define BNMF_X86(name) _mm512_maskz_##name
#define BNMF_ALL_LANES 0xFF,
#elif BNMF_VECTOR_BYTES == 32
#define BNMF_X86(name) _mm256_##name
#define BNMF_ALL_LANES
#else
#define BNMF_X86(name) _mm_##name
#define BNMF_ALL_LANES
#endif
#endif

namespace bnmf::cpu::BNMF_ISA {

// One bit for each lane of `a` that is below `b`.
BNMF_INLINE unsigned lanes_below(Floats a, Floats b) {
#if defined(__x86_64__) && BNMF_VECTOR_BYTES == 64
  return _mm512_cmp_ps_mask(a.v, b.v, _CMP_LT_OQ);
#elif defined(__x86_64__)
  return BNMF_X86(movemask_ps)(from_bits<float>(a < b).v);
#else
  unsigned bits = 0;
  for (int l = 0; l < Floats::kWidth; ++l) bits |= (a.v[l] < b.v[l] ? 1U : 0U) << l;
  return bits;
#endif
}

// These touch no memory outside the chosen lanes. A load gives zero there.
BNMF_INLINE Floats load_where(Floats::Bits chosen, const float* from) {
#if defined(__x86_64__) && BNMF_VECTOR_BYTES == 64
  return _mm512_maskz_loadu_ps(_mm512_movepi32_mask(reinterpret_cast<__m512i>(chosen)), from);
#elif defined(__x86_64__) && BNMF_VECTOR_BYTES == 32
  return _mm256_maskload_ps(from, reinterpret_cast<__m256i>(chosen));
#else
  Floats values = 0.0F;
  for (int l = 0; l < Floats::kWidth; ++l) {
    if (chosen[l] != 0) values.v[l] = from[l];
  }
  return values;
#endif
}

BNMF_INLINE void store_where(Floats::Bits chosen, Floats values, float* to) {
#if defined(__x86_64__) && BNMF_VECTOR_BYTES == 64
  _mm512_mask_storeu_ps(to, _mm512_movepi32_mask(reinterpret_cast<__m512i>(chosen)), values.v);
#elif defined(__x86_64__) && BNMF_VECTOR_BYTES == 32
  _mm256_maskstore_ps(to, reinterpret_cast<__m256i>(chosen), values.v);
#else
  for (int l = 0; l < Floats::kWidth; ++l) {
    if (chosen[l] != 0) to[l] = values.v[l];
  }
#endif
}

BNMF_INLINE Doubles root(Doubles x) {
#ifdef __x86_64__
  return BNMF_X86(sqrt_pd)(BNMF_ALL_LANES x.v);
#else
  for (int l = 0; l < Doubles::kWidth; ++l) x.v[l] = ::sqrt(x.v[l]);
  return x;
#endif
}

// 32-bit words, each in the low half of a 64-bit lane.
struct Words {
  using Vector = Native<std::uint64_t>::type;
  Vector v;

  Words() = default;
  BNMF_INLINE Words(Vector vector) : v(vector) {}
  BNMF_INLINE Words(std::uint32_t word) : v(Vector{} + word) {}
  BNMF_INLINE Words operator^(Words b) const { return v ^ b.v; }
};

BNMF_INLINE Words load_words(const int* from) {
#if defined(__x86_64__) && BNMF_VECTOR_BYTES == 64
  return reinterpret_cast<Words::Vector>(_mm512_maskz_cvtepu32_epi64(
      0xFF, _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from))));
#else
  Native<std::uint32_t, BNMF_VECTOR_BYTES / 2>::type words;
  std::memcpy(&words, from, sizeof(words));
  return __builtin_convertvector(words, Words::Vector);
#endif
}

// The products of the low 32 bits of each lane.
BNMF_INLINE Words::Vector multiply_low_halves(Words a, Words b) {
#ifdef __x86_64__
  using Signed = Native<long long>::type;
  return reinterpret_cast<Words::Vector>(BNMF_X86(mul_epu32)(
      BNMF_ALL_LANES reinterpret_cast<Signed>(a.v), reinterpret_cast<Signed>(b.v)));
#else
  return (a.v & 0xFFFFFFFF) * (b.v & 0xFFFFFFFF);
#endif
}

BNMF_INLINE void multiply_wide(Words a, Words b, Words& high, Words& low) {
  const Words::Vector product = multiply_low_halves(a, b);
  high = product >> 32;
  low = product & 0xFFFFFFFF;
}

template <class Bits>
BNMF_INLINE bool any_lane(Bits condition) {
  const Floats set =
      from_bits<float>(reinterpret_cast<Floats::Bits>(condition) & bits_of(Floats(1.0F)));
  return lanes_below(0.0F, set) != 0;
}

BNMF_INLINE Doubles open_uniform(Words words) {
  const Doubles shifted =
      from_bits<double>(reinterpret_cast<Doubles::Bits>(words.v) | bits_of(Doubles(0x1p52)));
  return (shifted - 0x1p52 + 0.5) * 0x1p-32;
}

// Up to 32, a minimax ratio of two polynomials is as close, in half the operations.
BNMF_INLINE Floats fast_digamma1p(Floats s) {
  if (__builtin_expect(lanes_below(32.0F, s) != 0, 0)) return bnmf::fast_digamma1p(s);
  constexpr float kAbove[] = {0.000102716643F, 0.0126746625F, 0.241387392F,
                              1.02993964F,     0.722235471F,  -0.577215665F};
  constexpr float kBelow[] = {1.54012765e-05F, 0.00302259572F, 0.0898893639F,
                              0.688833535F,    1.59850918F,    1.0F};
  Floats above = kAbove[0];
  Floats below = kBelow[0];
  BNMF_UNROLL
  for (int n = 1; n < 6; ++n) {
    above = above * s + kAbove[n];
    below = below * s + kBelow[n];
  }
  return above / below;
}

BNMF_INLINE Floats exact_digamma1p(Floats s) {
  float values[Floats::kWidth];
  s.store(values);
  for (int l = 0; l < Floats::kWidth; l += Doubles::kWidth) {
    digamma(Doubles::load(values + l) + 1.0).store(values + l);
  }
  return Floats::load(values);
}

// Spreads a line over vectors of floats or doubles.
template <class Number>
struct LanesOf {
  using Real = Pack<Number>;
  static constexpr int kStep = Real::kWidth;

  static BNMF_INLINE int first() { return 0; }
  static BNMF_INLINE typename Real::Bits below(int k, int rank) {
    return lane_numbers<Number>() < static_cast<Number>(rank - k);
  }
  template <class T>
  static BNMF_INLINE Real load(const T* from) {
    return Real::load(from);
  }
  template <class T>
  static BNMF_INLINE void store(T* to, Real value) {
    value.store(to);
  }
  // In double, however narrow the lanes.
  static BNMF_INLINE void accumulate(double* to, Real value) {
    Number parts[kStep];
    value.store(parts);
#pragma GCC unroll 2
    for (int l = 0; l < kStep; l += Doubles::kWidth)
      (Doubles::load(to + l) + Doubles::load(parts + l)).store(to + l);
  }
  static BNMF_INLINE double sum(Real value) { return across<Plus>(value); }
  static BNMF_INLINE double max(Real value) { return across<Larger>(value); }
};

struct Lanes : LanesOf<double> {
  using Narrow = LanesOf<float>;  // for steps that single precision serves
  using Word = Words;

  static BNMF_INLINE Words numbers(int k) {
    Words::Vector lanes{};
    for (int l = 0; l < kStep; ++l) lanes[l] = l;
    return lanes + static_cast<std::uint64_t>(k);
  }
  static BNMF_INLINE bool any(Doubles::Bits condition) { return any_lane(condition); }

  // f(value, lane) for each lane.
  template <class F>
  static BNMF_INLINE Real each(Real value, F f) {
#pragma GCC unroll 1
    for (int l = 0; l < kStep; ++l) value.v[l] = f(value.v[l], l);
    return value;
  }
};

}  // namespace bnmf::cpu::BNMF_ISA
