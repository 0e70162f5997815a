// The factors of a fit are its largest objects, and R would copy each four times to make them.
#include "r/bridge.h"

namespace bnmf::r {
namespace {

// See proportions_of() in R/base-columns.R.
List proportions(const List& arguments, Watch& /*watch*/) {
  SEXP given = arguments["values"];
  const int rows = Rf_nrows(given);
  const int columns = Rf_ncols(given);
  const double cells = 1.0 * rows * columns;
  const double* values = doubles(arguments, "values", cells);
  const double* added = doubles(arguments, "added", rows);
  const int* row = indices(arguments, "rows", rows, rows);
  const int* column = indices(arguments, "columns", columns, columns);

  Rcpp::NumericMatrix result = blank_matrix(rows, columns);
  double* out = result.begin();
  in_parallel(columns, cells, field<int>(arguments, "threads"), [&](Range part) {
    for (int c = part.begin; c < part.end; ++c) {
      const double* from = values + line_offset(rows, column[c]);
      double* to = out + line_offset(rows, c);
      double total = 0;
      for (int r = 0; r < rows; ++r) total += to[r] = from[row[r]] + added[row[r]];
      for (int r = 0; r < rows; ++r) to[r] = total == 0 ? 1.0 / rows : to[r] / total;
    }
  });
  result.attr("dimnames") = optional(arguments, "names");
  return List::create(Named("proportions") = result);
}

const Routines kRoutines{{"proportions", proportions}};

}  // namespace
}  // namespace bnmf::r
