#pragma once

#include <vector>

#include "core/svm.h"
#include "core/watch.h"
#include "solvers/dual.h"
#include "solvers/placement.h"

namespace bnmf {

// One machine for each pair of classes, in the order of class_pairs().
struct Machines {
  std::vector<double> weights;  // see ClassPair::column()
  std::vector<double> bias;
  std::vector<double> steps;
  std::vector<bool> converged;
};

Machines train_machines(const KernelSamples& samples, const SvmPlan& plan, Placement placement,
                        Watch& watch);

// Writes one column of `out` for each query.
void apply_kernel(const KernelSamples& targets, const KernelSamples& queries,
                  const Readout& readout, double* out, Placement placement, Watch& watch);

}  // namespace bnmf
