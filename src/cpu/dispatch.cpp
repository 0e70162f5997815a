#include <cstdlib>
#include <string>
#include <vector>

#include "core/error.h"
#include "cpu/kernels.h"
#include "cpu/target.h"

namespace bnmf::cpu {
namespace {

// Widest first.
std::vector<const Kernels*> supported() {
  std::vector<const Kernels*> sets;
#ifdef BNMF_HAS_AVX
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw")) {
    sets.push_back(&avx512::kernels());
  }
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    sets.push_back(&avx2::kernels());
  }
#endif
  sets.push_back(&baseline::kernels());
  return sets;
}

std::vector<const Kernels*> allowed() {
  const char* forced = std::getenv("BNMF_ISA");
  if (forced == nullptr || *forced == '\0') return supported();
  for (const Kernels* set : supported()) {
    if (std::string(forced) == set->name) return {set};
  }
  throw Error("device", "BNMF_ISA is \"" + std::string(forced) + "\", but this CPU runs only: " +
                            instruction_sets() + ". Set it to one of those, or unset it.");
}

}  // namespace

const Kernels& widest_kernels() { return *allowed().front(); }

const Kernels& kernels_for(int rank) {
  const std::vector<const Kernels*> sets = allowed();
  const bool half_empty = (rank - 1) % 16 < 8 && rank < 32;
  return *sets[sets.size() > 1 && sets[0]->width == 16 && half_empty ? 1 : 0];
}

std::string instruction_sets() {
  std::string names;
  for (const Kernels* set : supported())
    names += (names.empty() ? "" : " ") + std::string(set->name);
  return names;
}

}  // namespace bnmf::cpu
