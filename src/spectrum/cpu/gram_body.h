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

// Each step's update of the matrix waits for the next step's product, so it is read once for both.
template <class T>
void reduce(T* gram, int size, int pitch, double* d, double* e) {
  [[maybe_unused]] const FlushDenormals flush;
  const Room<T> room(line_offset(pitch, 3));
  T* u = room.at;
  T* w = u + pitch;
  T* p = w + pitch;
  for (int last = size - 1; last >= 0; --last) {
    T* v = gram + line_offset(pitch, last);
    double squares = 0;
    for (int i = 0; i <= last; ++i) v[i] -= u[i] * w[last] + w[i] * u[last];
    for (int i = 0; i < last; ++i) squares += 1.0 * v[i] * v[i];
    d[last] = v[last];
    if (last == 0) break;
    double scale = 0;
    e[last - 1] = v[last - 1];
    if (last > 1 && squares > 1e-60) {
      const double norm = v[last - 1] > 0 ? -::sqrt(squares) : ::sqrt(squares);
      scale = 1 / ::sqrt(squares - v[last - 1] * norm);
      v[last - 1] -= static_cast<T>(norm);
      e[last - 1] = norm;
    }
    for (int i = 0; i < pitch; ++i) v[i] = i < last ? static_cast<T>(v[i] * scale) : 0;

    std::memset(p, 0, pitch * sizeof(T));
    for (int i = 0; i < last; ++i) update_and_apply(gram + line_offset(pitch, i), i, u, w, v, p);
    double half = 0;
    for (int i = 0; i < last; ++i) half += 0.5 * p[i] * v[i];
    for (int i = 0; i < pitch; ++i) {
      u[i] = v[i];
      w[i] = i < last ? static_cast<T>(p[i] - half * v[i]) : 0;
    }
  }
}

}  // namespace

template <class T>
GramKernels<T> gram_kernels() {
  return {multiply<T>, reduce<T>};
}
template GramKernels<float> gram_kernels();
template GramKernels<double> gram_kernels();

}  // namespace bnmf::cpu::BNMF_ISA
