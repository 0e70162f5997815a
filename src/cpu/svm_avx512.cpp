#include "cpu/target.h"

#ifdef BNMF_HAS_AVX
#define BNMF_ISA avx512
#define BNMF_VECTOR_BYTES 64
BNMF_BEGIN_TARGET("avx2,fma,avx512f,avx512dq,avx512vl,avx512bw")
#include "cpu/svm_body.h"
BNMF_END_TARGET
#endif
