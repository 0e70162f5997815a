#include <algorithm>
#include <functional>
#include <limits>

#include "base/error.h"
#include "base/memory.h"
#include "data/census.h"
#include "data/thin.h"
#include "fit/score.h"
#include "r/bridge.h"

namespace bnmf::r {
namespace {

List census(const List& arguments, Watch& watch) {
  const Census found =
      take_census(as_counts(arguments["x"]), field<int>(arguments, "threads"), watch);
  return List::create(
      Named("feature_totals") = found.feature_totals, Named("sample_totals") = found.sample_totals,
      Named("log_factorials") = found.log_factorials,
      Named("first_invalid") = found.first_invalid + 1, Named("has_zeros") = found.has_zeros,
      Named("first_fraction") = found.first_fraction + 1);
}

List thin_counts(const List& arguments, Watch& watch) {
  const Counts counts = as_counts(arguments["x"]);
  Rcpp::NumericVector kept(counts.non_zeros);
  thin(counts, field<double>(arguments, "probability"), as_seed(arguments), kept.begin(),
       field<int>(arguments, "threads"), watch);
  return List::create(Named("kept") = kept);
}

List take_columns(const List& arguments, Watch& /*watch*/) {
  const Counts counts = as_counts(arguments["x"]);
  const int size = Rf_length(arguments["samples"]);
  const int* sample = indices(arguments, "samples", size, counts.samples);
  Rcpp::IntegerVector start(size + 1);
  for (int at = 0; at < size; ++at) {
    const int cells = counts.start[sample[at] + 1] - counts.start[sample[at]];
    if (cells > std::numeric_limits<int>::max() - start[at])
      throw Error("memory", "The samples that must be held together have over 2^31 non-zeros.");
    start[at + 1] = start[at] + cells;
  }
  Rcpp::IntegerVector feature = Rcpp::no_init(start[size]);
  Rcpp::NumericVector value = Rcpp::no_init(start[size]);
  prefer_huge_pages(value.begin(), value.size() * sizeof(double));
  for (int at = 0; at < size; ++at) {
    const int first = counts.start[sample[at]];
    std::copy_n(counts.feature + first, start[at + 1] - start[at], feature.begin() + start[at]);
    std::copy_n(counts.value + first, start[at + 1] - start[at], value.begin() + start[at]);
  }
  return List::create(Named("p") = start, Named("i") = feature, Named("x") = value);
}

Product as_product(const List& arguments, const Counts& counts) {
  const int rank = field<int>(arguments, "rank");
  Product product{doubles(arguments, "w_by_feature", 1.0 * rank * counts.features),
                  doubles(arguments, "h", 1.0 * rank * counts.samples), rank};
  product.rough = field_or(arguments, "rough", false);
  if (SEXP factors = optional(arguments, "factors_by_feature"); factors != R_NilValue) {
    product.batches = Rf_nrows(factors);
    product.factors =
        doubles(arguments, "factors_by_feature", 1.0 * product.batches * counts.features);
    product.batch = indices(arguments, "batch", counts.samples, product.batches);
  }
  return product;
}

List log_product(const List& arguments, Watch& watch) {
  const Counts counts = as_counts(arguments["x"]);
  SEXP missing = optional(arguments, "missing");
  return List::create(Named("sum") = sum_log_product(
                          counts, missing == R_NilValue ? Counts{} : as_counts(missing),
                          as_product(arguments, counts), field<int>(arguments, "threads"), watch));
}

List log_mass(const List& arguments, Watch& watch) {
  const Counts counts = as_counts(arguments["x"]);
  return List::create(Named("sum") =
                          sum_log_mass(counts, as_product(arguments, counts),
                                       optional_doubles(arguments, "clumps", counts.features),
                                       field<int>(arguments, "threads"), watch));
}

List power_product(const List& arguments, Watch& watch) {
  const Counts counts = as_counts(arguments["x"]);
  return List::create(Named("sum") = sum_power_product(counts, field<int>(arguments, "power"),
                                                       as_product(arguments, counts),
                                                       field<int>(arguments, "threads"), watch));
}

// Each sample's line is divided by its one of any `sizes`, for which R would make a copy.
List project_counts(const List& arguments, Watch& watch) {
  const Counts counts = as_counts(arguments["x"]);
  const int rank = field<int>(arguments, "rank");
  Rcpp::NumericMatrix lines = blank_matrix(counts.samples, rank);
  project(counts, doubles(arguments, "w_by_feature", 1.0 * rank * counts.features), rank,
          lines.begin(), field<int>(arguments, "threads"), watch);
  const double* sizes = optional_doubles(arguments, "sizes", counts.samples);
  for (int k = 0; k < rank && sizes != nullptr; ++k) {
    double* column = lines.begin() + line_offset(counts.samples, k);
    std::transform(column, column + counts.samples, sizes, column, std::divides());
  }
  return List::create(Named("lines") = lines);
}

const Routines kRoutines{{"census", census},
                         {"project", project_counts},
                         {"take_columns", take_columns},
                         {"thin_counts", thin_counts},
                         {"log_product", log_product},
                         {"log_mass", log_mass},
                         {"power_product", power_product}};

}  // namespace
}  // namespace bnmf::r
