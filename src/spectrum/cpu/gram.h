// The Gram matrix of sparse rows, and its tridiagonal form. It is held as an upper triangle, in
// columns whose `pitch` is a multiple of kGramTile.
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

  // By Householder's reflections, from the last column. Column i is left with the v whose I - v v'
  // was applied to the first i rows.
  void (*reduce)(T* gram, int size, int pitch, double* d, double* e);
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
