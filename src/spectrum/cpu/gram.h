// The Gram matrix of sparse rows, and the steps to its tridiagonal form. It is held as an upper
// triangle, in columns whose `pitch` is a multiple of kGramTile.
#pragma once

#include "data/counts.h"

namespace bnmf::cpu {

constexpr int kGramTile = 64;

// One of `count` threads.
struct Turn {
  int first;
  int count;
};

template <class T>
struct GramKernels {
  // Adds this thread's columns of Y Y'.
  void (*multiply)(const Counts& y, Turn turn, T* gram, int pitch);

  // Takes u w' + w u' from this thread's columns before the `last`, and adds their part of A v to
  // p.
  void (*reflect)(T* gram, int last, int pitch, Turn turn, const T* u, const T* w, const T* v,
                  T* p);
};

namespace baseline {
template <class T>
GramKernels<T> gram_kernels();
}
namespace avx2 {
template <class T>
GramKernels<T> gram_kernels();
}
namespace avx512 {
template <class T>
GramKernels<T> gram_kernels();
}

}  // namespace bnmf::cpu
