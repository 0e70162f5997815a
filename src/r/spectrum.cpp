#include "base/memory.h"
#include "r/bridge.h"
#include "spectrum/lanczos.h"
#include "spectrum/tridiagonal.h"
#include "spectrum/whitened.h"

namespace bnmf::r {
namespace {

List tridiagonal_eigen(const List& arguments, Watch& watch) {
  const int size = field<int>(arguments, "size");
  const int count = field<int>(arguments, "count");
  const Tridiagonals matrices{doubles(arguments, "d", 1.0 * size * count),
                              doubles(arguments, "e", (size - 1.0) * count), size, count};
  const double* range = doubles(arguments, "range", 2);
  Wanted wanted{{}, range[0], range[1], field<double>(arguments, "tol")};
  for (const int position : field<std::vector<int>>(arguments, "index")) {
    if (wanted.positions.empty() || wanted.positions.back().end != position - 1) {
      wanted.positions.push_back({position - 1, position});
    }
    wanted.positions.back().end = position;
  }
  const Hardware hardware = as_hardware(arguments);
  const TridiagonalEigen solved(matrices, wanted, hardware, watch);
  const std::vector<double> values = solved.values();
  const int columns = field<bool>(arguments, "vectors") ? static_cast<int>(values.size()) : 0;
  require_host_memory(8.0 * size * columns);
  Rcpp::NumericMatrix vectors(size, columns);
  if (columns > 0) solved.vectors(vectors.begin(), hardware.threads, watch);
  return List::create(Named("values") = values, Named("vectors") = vectors,
                      Named("counts") = solved.counts());
}

List singular_vectors(const List& arguments, Watch& watch) {
  const Counts counts = as_counts(arguments["x"]);
  const ScaledCounts matrix{counts, doubles(arguments, "feature_scale", counts.features),
                            doubles(arguments, "sample_scale", counts.samples)};
  const LanczosOptions options{field<int>(arguments, "n"), field<double>(arguments, "tol"),
                               as_seed(arguments)};
  Rcpp::NumericMatrix near = Rcpp::no_init(matrix.near(), options.count);
  Rcpp::NumericMatrix far = Rcpp::no_init(matrix.far(), options.count);
  const int steps =
      lanczos(matrix, options, near.begin(), far.begin(), as_hardware(arguments), watch);
  return List::create(Named("near") = near, Named("far") = far, Named("steps") = steps);
}

List whitened(const List& arguments, Watch& watch) {
  const Counts counts = as_counts(arguments["x"]);
  const bool in_rows = field<bool>(arguments, "features_are_rows");
  const Whitening plan{
      counts,
      optional_doubles(arguments, "factors", counts.non_zeros),
      field<double>(arguments, "quadratic"),
      in_rows,
      optional_doubles(arguments, "noise", in_rows ? counts.features : counts.samples),
      field<double>(arguments, "signal")};
  const WhitenedSpectrum found = whitened_spectrum(plan, field<int>(arguments, "threads"), watch);
  return List::create(Named("values") = found.values, Named("noise") = found.noise);
}

const Routines kRoutines{{"whitened", whitened},
                         {"tridiagonal_eigen", tridiagonal_eigen},
                         {"singular_vectors", singular_vectors}};

}  // namespace
}  // namespace bnmf::r
