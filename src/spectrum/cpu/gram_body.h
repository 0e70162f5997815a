// The kernels of spectrum/cpu/gram.h, compiled once for each instruction set.
#pragma once

#include "base/cpu/pack.h"
#include "spectrum/cpu/gram.h"

namespace bnmf::cpu::BNMF_ISA {
namespace {

// Zeros. A type of this file's own, so that no other can link to its code.
template <class T>
struct Room {
  explicit Room(std::size_t size) : at(new T[size]()) {}
  ~Room() { delete[] at; }
  Room(const Room&) = delete;
  Room& operator=(const Room&) = delete;
  T* at;
};

// A few columns of Y are made dense. Each of their non-zeros then adds a multiple of its column to
// its row's sums, which stay in registers.
template <class T>
void multiply(const Counts& y, Turn turn, T* gram, int pitch) {
  using P = Pack<T>;
  constexpr int kBlock = 256;
  constexpr int kVectors = 4;
  constexpr int kTile = kVectors * P::kWidth;
  const Room<T> dense(line_offset(pitch, kBlock));  // tile by tile
  const Room<std::uint8_t> columns(line_offset(kBlock, y.features));
  const Room<T> values(line_offset(kBlock, y.features));
  const Room<int> sizes(y.features);
  for (int first = 0; first < y.samples; first += kBlock) {
    std::memset(dense.at, 0, line_offset(pitch, kBlock) * sizeof(T));
    std::memset(sizes.at, 0, y.features * sizeof(int));
    for (int j = 0; j < kBlock && first + j < y.samples; ++j) {
      for (int at = y.start[first + j]; at < y.start[first + j + 1]; ++at) {
        const int i = y.feature[at];
        const std::size_t place = line_offset(kBlock, i) + sizes.at[i]++;
        columns.at[place] = static_cast<std::uint8_t>(j);
        values.at[place] = static_cast<T>(y.value[at]);
        dense.at[line_offset(kTile, i / kTile * kBlock + j) + i % kTile] = values.at[place];
      }
    }
    for (int from = 0; from < y.features; from += kTile) {
      const T* tile = dense.at + line_offset(kBlock, from);
      for (int i = from + turn.first; i < y.features; i += turn.count) {
        P sums[kVectors] = {};
        for (std::size_t at = line_offset(kBlock, i), end = at + sizes.at[i]; at < end; ++at) {
          const T* column = tile + columns.at[at] * kTile;
#pragma GCC unroll 4
          for (int v = 0; v < kVectors; ++v)
            sums[v] = sums[v] + P::load(column + v * P::kWidth) * values.at[at];
        }
        T* to = gram + line_offset(pitch, i) + from;
#pragma GCC unroll 4
        for (int v = 0; v < kVectors; ++v)
          (P::load(to + v * P::kWidth) + sums[v]).store(to + v * P::kWidth);
      }
    }
  }
}

// Takes u w' + w u' from column i, down to the diagonal, and adds its part of A v to p.
template <class T>
BNMF_INLINE void update_and_apply(T* column, int i, const T* u, const T* w, const T* v, T* p) {
  using P = Pack<T>;
  const P own_u = u[i];
  const P own_w = w[i];
  const P own_v = v[i];
  P sums[2] = {};
  int at = 0;
  for (; at + 2 * P::kWidth <= i;) {
#pragma GCC unroll 2
    for (P& sum : sums) {
      const P entry = P::load(column + at) - P::load(u + at) * own_w - P::load(w + at) * own_u;
      entry.store(column + at);
      sum = sum + entry * P::load(v + at);
      (P::load(p + at) + entry * own_v).store(p + at);
      at += P::kWidth;
    }
  }
  if (at <= i) {
    // The last vectors reach past the diagonal, where nothing is kept.
    for (P& sum : sums) {
      const P entry = P::load(column + at) - P::load(u + at) * own_w - P::load(w + at) * own_u;
      entry.store(column + at);
      const P above = choose(lane_numbers<T>() < static_cast<T>(i - at), entry, P(T{0}));
      sum = sum + above * P::load(v + at);
      (P::load(p + at) + above * own_v).store(p + at);
      at += P::kWidth;
    }
  }
  p[i] += across<Plus>(sums[0] + sums[1]) + column[i] * v[i];
}

template <class T>
void reflect(T* gram, int last, int pitch, Turn turn, const T* u, const T* w, const T* v, T* p) {
  [[maybe_unused]] const FlushDenormals flush;
  for (int i = turn.first; i < last; i += turn.count)
    update_and_apply(gram + line_offset(pitch, i), i, u, w, v, p);
}

}  // namespace

template <class T>
GramKernels<T> gram_kernels() {
  return {multiply<T>, reflect<T>};
}
template GramKernels<float> gram_kernels();
template GramKernels<double> gram_kernels();

}  // namespace bnmf::cpu::BNMF_ISA
