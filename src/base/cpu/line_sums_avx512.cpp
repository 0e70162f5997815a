#include "base/cpu/line_sums.h"
#include "base/cpu/target.h"

#ifdef BNMF_HAS_AVX
#define BNMF_ISA avx512
#define BNMF_VECTOR_BYTES 64
BNMF_BEGIN_AVX512
#include "base/cpu/line_sums_body.h"
BNMF_END_TARGET
#endif
