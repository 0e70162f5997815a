// Who shares a piece of work in math/network_*.h and math/smo.h: here the lanes of one vector, and
// in cuda/crew.cuh a block of threads. A loop takes one of four forms.
//   item(), kItems    single numbers, over the whole crew
//   first(), kStep    Reals, over the whole crew
//   group(), kGroups  whole tasks, over the groups of the crew
//   lane(), kLanes    Reals, over one group
// What one loop has written, another may read after sync().
#pragma once

#include "cpu/pack_math.h"

namespace bnmf::cpu::BNMF_ISA {

template <class T>
struct Crew {
  using Real = Pack<T>;
  static constexpr int kItems = 1;
  static constexpr int kStep = Real::kWidth;
  static constexpr int kGroups = 1;
  static constexpr int kLanes = Real::kWidth;

  static BNMF_INLINE int item() { return 0; }
  static BNMF_INLINE int first() { return 0; }
  static BNMF_INLINE int group() { return 0; }
  static BNMF_INLINE int lane() { return 0; }
  static BNMF_INLINE void sync() {}

  static BNMF_INLINE Real load(const T* from) { return Real::load(from); }
  static BNMF_INLINE void store(T* to, Real value) { value.store(to); }
  static BNMF_INLINE void prefetch(const T* from, int size) {
    for (int at = 0; at < size; at += 64 / sizeof(T)) __builtin_prefetch(from + at);
  }
  // The positions that load() reads from `at` on.
  static BNMF_INLINE Real positions(int at) { return lane_numbers<T>() + static_cast<T>(at); }

  // Over one group.
  static BNMF_INLINE T sum(Real value) { return across<Plus>(value); }
  // Over the whole crew.
  static BNMF_INLINE T max(Real value) { return across<Larger>(value); }
};

}  // namespace bnmf::cpu::BNMF_ISA
