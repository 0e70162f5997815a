#include "base/cpu/line_sums.h"
#include "base/cpu/target.h"

#ifdef BNMF_HAS_AVX
#define BNMF_ISA avx2
#define BNMF_VECTOR_BYTES 32
BNMF_BEGIN_AVX2
#include "base/cpu/line_sums_body.h"
BNMF_END_TARGET
#endif
