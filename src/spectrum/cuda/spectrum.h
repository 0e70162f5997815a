// What the eigenvalue solvers may call on a GPU.
#pragma once

#include <memory>
#include <vector>

#include "base/hardware.h"
#include "base/watch.h"
#include "spectrum/krylov.h"
#include "spectrum/sturm.h"

namespace bnmf::cuda {

// The same as cpu::bisect().
std::vector<double> bisect(const std::vector<SturmRow>& rows, const std::vector<Target>& targets,
                           int device, Watch& watch);

std::unique_ptr<Krylov> make_krylov(const ScaledCounts& matrix, Hardware hardware, Watch& watch);

}  // namespace bnmf::cuda
