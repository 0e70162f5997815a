#include "base/cpu/target.h"
#include "spectrum/cpu/gram.h"

#ifdef BNMF_HAS_AVX
#define BNMF_ISA avx2
#define BNMF_VECTOR_BYTES 32
BNMF_BEGIN_AVX2
#include "spectrum/cpu/gram_body.h"
BNMF_END_TARGET
#endif
