#include "base/cpu/target.h"
#include "spectrum/cpu/gram.h"

#define BNMF_ISA baseline
#define BNMF_VECTOR_BYTES 16
#include "spectrum/cpu/gram_body.h"
