// Sums over a tile of lines, which hold `rank` numbers each and then zeros up to the stride.
#pragma once

#include "base/cpu/isa.h"
#include "base/range.h"

namespace bnmf::cpu {

constexpr int kTileLines = 256;

template <class T>
struct LineTile {
  const T* lines;
  int count;  // at most kTileLines
  int rank;
  int stride;
  const int* picked = nullptr;  // which of the lines, for multiply() and add(); or else the first
};

// They work in T, and add their results up in double.
template <class T>
struct LineKernels {
  // out[t] = line t times w
  void (*multiply)(LineTile<T> tile, const double* w, double* out);

  // sum += weight[t] line t
  void (*add)(LineTile<T> tile, const double* weight, double* sum);

  // Line to[t] of the sums += weight[t] line t
  void (*scatter)(LineTile<T> tile, const double* weight, const int* to, double* sums);

  // The lower half of a square of `rank` += weight[t] (line t) (line t of `other`)'
  void (*add_products)(LineTile<T> tile, const T* other, const double* weight, double* square);
};

namespace baseline {
template <class T>
LineKernels<T> line_kernels();
}
namespace avx2 {
template <class T>
LineKernels<T> line_kernels();
}
namespace avx512 {
template <class T>
LineKernels<T> line_kernels();
}

template <class T>
LineKernels<T> widest_line_kernels() {
  const Isa isa = widest_isa();
  return BNMF_FOR_ISA(isa, line_kernels<T>)();
}

// What those need.
inline int line_stride(int rank) { return round_up(rank, widest_isa() == Isa::kAvx512 ? 16 : 8); }

// Calls use(tile) for the tiles of some lines.
template <class Use>
void for_tiles(Range lines, Use use) {
  for (int first = lines.begin; first < lines.end;) {
    const int end = lines.end - first > kTileLines ? first + kTileLines : lines.end;
    use(Range{first, end});
    first = end;
  }
}

}  // namespace bnmf::cpu
