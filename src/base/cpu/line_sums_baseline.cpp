#include "base/cpu/line_sums.h"
#include "base/cpu/target.h"

#define BNMF_ISA baseline
#define BNMF_VECTOR_BYTES 16
#include "base/cpu/line_sums_body.h"
