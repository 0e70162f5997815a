// Philox4x32-10 (Salmon, Moraes, Dror and Shaw 2011), in cuRAND's convention: the key is the seed,
// and the counter is (block, subsequence), each with its low word first.
#pragma once

#include "math/portable.h"

namespace bnmf {

struct PhiloxBlock {
  std::uint32_t word[4];
};

BNMF_INLINE PhiloxBlock philox(std::uint64_t seed, std::uint64_t subsequence, std::uint64_t block) {
  using Word = std::uint32_t;
  Word key0 = static_cast<Word>(seed);
  Word key1 = static_cast<Word>(seed >> 32);
  PhiloxBlock c{{static_cast<Word>(block), static_cast<Word>(block >> 32),
                 static_cast<Word>(subsequence), static_cast<Word>(subsequence >> 32)}};
  for (int round = 0; round < 10; ++round) {
    const std::uint64_t first = std::uint64_t{0xD2511F53} * c.word[0];
    const std::uint64_t second = std::uint64_t{0xCD9E8D57} * c.word[2];
    c = {{static_cast<Word>(second >> 32) ^ c.word[1] ^ key0, static_cast<Word>(second),
          static_cast<Word>(first >> 32) ^ c.word[3] ^ key1, static_cast<Word>(first)}};
    key0 += 0x9E3779B9;
    key1 += 0xBB67AE85;
  }
  return c;
}

// Strictly between 0 and 1.
BNMF_INLINE double open_uniform(std::uint32_t word) { return (word + 0.5) * 0x1p-32; }

// What a solver draws. Each purpose has its own subsequences, so no two draws share a counter.
enum class Purpose : std::uint64_t {
  kFeatureStart,
  kSampleStart,
  kThinning,
  kSimulatedFeatures,
  kSimulatedSamples,
  kSimulatedCounts,
  kLanczos,
};

// The subsequence for one run (below 2^20) and one of its steps (below 2^36).
BNMF_INLINE std::uint64_t subsequence(Purpose purpose, int run, std::uint64_t step = 0) {
  return static_cast<std::uint64_t>(purpose) << 56 | static_cast<std::uint64_t>(run) << 36 | step;
}

}  // namespace bnmf
