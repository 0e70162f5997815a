// The factors of a fit are its largest objects, which R would copy or read several times over.
#include <functional>
#include <limits>

#include "r/bridge.h"

namespace bnmf::r {
namespace {

// See scale_columns() in R/base-columns.R.
List scale_columns(const List& arguments, Watch& watch) {
  SEXP given = arguments["values"];
  const int rows = Rf_nrows(given);
  const int columns = Rf_ncols(given);
  const double cells = 1.0 * rows * columns;
  const int groups = field<int>(arguments, "groups");
  const double* values = doubles(arguments, "values", cells);
  const double* added = doubles(arguments, "added", rows);
  const double* scales = doubles(arguments, "scales", 1.0 * rows * groups);
  const int* group = groups > 1 ? indices(arguments, "group", columns, groups) : nullptr;
  const double* totals = optional_doubles(arguments, "totals", columns);
  const double* times = optional_doubles(arguments, "times", columns);
  const int* row = indices(arguments, "rows", rows, rows);
  const int* column = indices(arguments, "columns", columns, columns);
  const bool kept = field<bool>(arguments, "kept");

  Rcpp::NumericMatrix result = blank_matrix(rows, kept ? columns : 0);
  Rcpp::NumericVector sums = Rcpp::no_init(columns);
  double* out = result.begin();
  double* sum = sums.begin();
  // The rows' sums are in parts that do not depend on the threads.
  const int parts = std::min(columns, 64);
  std::vector<std::vector<double>> row_sums(kept ? 0 : parts);
  Pool pool(useful_threads(cells, field<int>(arguments, "threads")), watch);
  pool.for_each(parts, [&](std::int64_t part, int /*thread*/) {
    std::vector<double> spare(kept ? 0 : rows);
    std::vector<double> across(spare);
    const Range own = even_part(columns, static_cast<int>(part), parts);
    for (int c = own.begin; c < own.end; ++c) {
      const double* from = values + line_offset(rows, column[c]);
      const double* scale = scales + line_offset(rows, group != nullptr ? group[c] : 0);
      double* to = kept ? out + line_offset(rows, c) : spare.data();
      double total = 0;
      for (int r = 0; r < rows; ++r)
        total += to[r] = (from[row[r]] + added[row[r]]) * scale[row[r]];
      sum[c] = total;
      if (totals != nullptr && totals[c] >= 0) {
        for (int r = 0; r < rows; ++r)
          to[r] = (total == 0 ? 1.0 / rows : to[r] / total) * totals[c];
      } else if (times != nullptr) {
        for (int r = 0; r < rows; ++r) to[r] *= times[c];
      }
      for (std::size_t r = 0; r < across.size(); ++r) across[r] += to[r];
    }
    if (!kept) row_sums[part] = std::move(across);
  });
  if (kept) result.attr("dimnames") = optional(arguments, "names");
  std::vector<double> across(kept ? 0 : rows);
  for (const std::vector<double>& part : row_sums)
    std::transform(across.begin(), across.end(), part.begin(), across.begin(), std::plus());
  return List::create(Named("values") = result, Named("sums") = sums, Named("row_sums") = across);
}

List is_non_negative(const List& arguments, Watch& /*watch*/) {
  const Rcpp::NumericVector values = arguments["values"];
  return List::create(Named("all") = std::all_of(values.begin(), values.end(), [](double value) {
                        return value >= 0 && value <= std::numeric_limits<double>::max();
                      }));
}

const Routines kRoutines{{"scale_columns", scale_columns}, {"is_non_negative", is_non_negative}};

}  // namespace
}  // namespace bnmf::r
