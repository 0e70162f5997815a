// The choice of an instruction set.
#pragma once

#include <string>
#include <vector>

// GCC on Windows does not align the stack for AVX.
#if defined(__x86_64__) && !defined(_WIN32)
#define BNMF_HAS_AVX 1
#endif

// The build of `name` for one instruction set, which is in the namespace of that set.
#ifdef BNMF_HAS_AVX
#define BNMF_FOR_ISA(isa, name) \
  ((isa) == Isa::kAvx512 ? avx512::name : (isa) == Isa::kAvx2 ? avx2::name : baseline::name)
#else
// With a comma operator, GCC cannot resolve a template.
#define BNMF_FOR_ISA(isa, name) ((isa) == Isa::kBaseline ? baseline::name : baseline::name)
#endif

namespace bnmf::cpu {

enum class Isa { kBaseline, kAvx2, kAvx512 };

const char* name_of(Isa isa);

// The sets that this CPU has, widest first; or only the one that the variable BNMF_ISA names.
std::vector<Isa> allowed_isas();
Isa widest_isa();

// The names of the sets that this CPU has, widest first, separated by spaces.
std::string instruction_sets();

}  // namespace bnmf::cpu
