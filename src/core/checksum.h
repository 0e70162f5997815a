#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace bnmf {

// Fletcher's sums, modulo 2^64, of 32-bit words: `first` of the words, and `second` of the running
// values of `first`. A last, partial word is padded with zeros.
struct Checksum {
  std::uint64_t first = 0;
  std::uint64_t second = 0;

  void add(const void* data, std::size_t bytes) {
    const auto* from = static_cast<const unsigned char*>(data);
    std::uint64_t a = first;
    std::uint64_t b = second;
    for (std::size_t at = 0; at + 4 <= bytes; at += 4) {
      std::uint32_t word = 0;
      std::memcpy(&word, from + at, 4);
      b += a += word;
    }
    if (bytes % 4 != 0) {
      std::uint32_t word = 0;
      std::memcpy(&word, from + bytes / 4 * 4, bytes % 4);
      b += a += word;
    }
    first = a;
    second = b;
  }

  // 53 bits of both, for R.
  double number() const {
    return static_cast<double>((first * 0x9E3779B97F4A7C15 + second) % 9007199254740881);
  }
};

}  // namespace bnmf
