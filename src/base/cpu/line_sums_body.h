// The kernels of base/cpu/line_sums.h, compiled once for each instruction set.
#pragma once

#include "base/cpu/line_sums.h"
#include "base/cpu/pack.h"

namespace bnmf::cpu::BNMF_ISA {
namespace {

template <class T>
BNMF_INLINE const T* line_of(const LineTile<T>& tile, int t) {
  return tile.lines + line_offset(tile.stride, tile.picked != nullptr ? tile.picked[t] : t);
}

// Adds the lanes to entries `at` onwards, as far as the rank.
template <class T>
BNMF_INLINE void add_lanes(Pack<T> lanes, int at, int rank, double* to) {
  T values[Pack<T>::kWidth];
  lanes.store(values);
  for (int l = 0; l < Pack<T>::kWidth && at + l < rank; ++l) to[at + l] += values[l];
}

template <class T>
void multiply(LineTile<T> tile, const double* w, double* out) {
  using P = Pack<T>;
  T padded[kMaxRank];
  for (int k = 0; k < tile.stride; ++k) padded[k] = k < tile.rank ? static_cast<T>(w[k]) : 0;
  // Four lines at a time. The last may be taken more than once.
  for (int t = 0; t < tile.count; t += 4) {
    const T* lines[4];
    P sums[4] = {};
    BNMF_UNROLL
    for (int u = 0; u < 4; ++u) lines[u] = line_of(tile, t + u < tile.count ? t + u : t);
    for (int k = 0; k < tile.rank; k += P::kWidth) {
      BNMF_UNROLL
      for (int u = 0; u < 4; ++u) sums[u] = sums[u] + P::load(lines[u] + k) * P::load(padded + k);
    }
    BNMF_UNROLL
    for (int u = 0; u < 4; ++u) out[t + u < tile.count ? t + u : t] = across<Plus>(sums[u]);
  }
}

template <class T>
void add(LineTile<T> tile, const double* weight, double* sum) {
  using P = Pack<T>;
  T weights[kTileLines];
  for (int t = 0; t < tile.count; ++t) weights[t] = static_cast<T>(weight[t]);
  for (int k = 0; k < tile.rank; k += P::kWidth) {
    P sums[4] = {};
    int t = 0;
    for (; t + 4 <= tile.count; t += 4) {
      BNMF_UNROLL
      for (int u = 0; u < 4; ++u)
        sums[u] = sums[u] + P::load(line_of(tile, t + u) + k) * weights[t + u];
    }
    for (; t < tile.count; ++t) sums[0] = sums[0] + P::load(line_of(tile, t) + k) * weights[t];
    add_lanes(sums[0] + sums[1] + sums[2] + sums[3], k, tile.rank, sum);
  }
}

template <class T>
void scatter(LineTile<T> tile, const double* weight, const int* to, double* sums) {
  for (int t = 0; t < tile.count; ++t) {
    double* sum = sums + line_offset(tile.stride, to[t]);
    const T* line = tile.lines + t * tile.stride;
    for (int k = 0; k < tile.rank; k += Doubles::kWidth)
      (Doubles::load(sum + k) + Doubles::load(line + k) * weight[t]).store(sum + k);
  }
}

template <class T>
void add_products(LineTile<T> tile, const T* other, const double* weight, double* square) {
  using P = Pack<T>;
  constexpr int kColumns = 8;
  P weighted[kTileLines];
  for (int row = 0; row < tile.rank; row += P::kWidth) {
    for (int t = 0; t < tile.count; ++t)
      weighted[t] = P::load(tile.lines + t * tile.stride + row) * static_cast<T>(weight[t]);
    for (int column = 0; column < row + P::kWidth && column < tile.rank; column += kColumns) {
      P sums[kColumns] = {};
      for (int t = 0; t < tile.count; ++t) {
        // The next tile comes while this one's arithmetic goes on.
        __builtin_prefetch(other + (t + tile.count) * tile.stride + column, 0, 2);
        BNMF_UNROLL
        for (int u = 0; u < kColumns; ++u)
          sums[u] = sums[u] + weighted[t] * other[t * tile.stride + column + u];
      }
      BNMF_UNROLL
      for (int u = 0; u < kColumns; ++u) {
        if (column + u < tile.rank)
          add_lanes(sums[u], row, tile.rank, square + line_offset(tile.rank, column + u));
      }
    }
  }
}

}  // namespace

template <class T>
LineKernels<T> line_kernels() {
  return {multiply<T>, add<T>, scatter<T>, add_products<T>};
}
template LineKernels<float> line_kernels();
template LineKernels<double> line_kernels();

}  // namespace bnmf::cpu::BNMF_ISA
