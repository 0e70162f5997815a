#include <string>

#include "r/bridge.h"
#include "svm/svm.h"

namespace bnmf::r {
namespace {

KernelSamples as_samples(const List& arguments, const char* name) {
  const List kernel = arguments["kernel"];
  const auto kind = field<std::string>(kernel, "name");
  KernelFunction function{KernelKind::kLinear, field<double>(kernel, "gamma"),
                          field<double>(kernel, "offset"), field<int>(kernel, "degree")};
  if (kind == "rbf") function.kind = KernelKind::kRbf;
  if (kind == "polynomial") function.kind = KernelKind::kPolynomial;
  if (kind == "chi2") function.kind = KernelKind::kChi2;
  if (kind == "exp_chi2") function.kind = KernelKind::kExpChi2;
  return {as_counts(arguments[name]), function};
}

std::vector<Range> as_classes(const List& arguments) {
  std::vector<Range> classes;
  int begin = 0;
  for (const int size : field<std::vector<int>>(arguments, "class_sizes")) {
    classes.push_back({begin, begin + size});
    begin += size;
  }
  return classes;
}

List train_svm(const List& arguments, Watch& watch) {
  const SvmPlan plan{as_classes(arguments), field<std::vector<double>>(arguments, "costs"),
                     field<double>(arguments, "tol"),
                     static_cast<std::int64_t>(field<double>(arguments, "max_steps")),
                     field<double>(arguments, "cache_bytes")};
  const Machines machines =
      train_machines(as_samples(arguments, "x"), plan, as_hardware(arguments), watch);
  return List::create(Named("weights") = machines.weights, Named("bias") = machines.bias,
                      Named("steps") = machines.steps, Named("converged") = machines.converged);
}

// With `class_sizes`, the decisions less their bias. Without, the kernel matrix.
List apply(const List& arguments, Watch& watch) {
  const KernelSamples targets = as_samples(arguments, "x");
  const KernelSamples queries = as_samples(arguments, "y");
  const std::vector<Range> classes = as_classes(arguments);
  Readout readout{class_pairs(classes), nullptr};
  int height = targets.values.samples;
  if (!classes.empty()) {
    readout.weights =
        doubles(arguments, "weights", 1.0 * height * static_cast<double>(classes.size() - 1));
    height = static_cast<int>(readout.pairs.size());
  }
  Rcpp::NumericMatrix values = Rcpp::no_init(height, queries.values.samples);
  apply_kernel(targets, queries, readout, values.begin(), as_hardware(arguments), watch);
  return List::create(Named("values") = values);
}

const Routines kRoutines{{"train_machines", train_svm}, {"apply_kernel", apply}};

}  // namespace
}  // namespace bnmf::r
