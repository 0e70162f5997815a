// Between R and the core. Every entry point takes one named list, which R has already checked, and
// a Watch; r_init.cpp registers it and turns its exceptions into R conditions.
#pragma once

#include <Rcpp/Lightest>
#include <cstdint>
#include <vector>

#include "core/problem.h"
#include "core/watch.h"
#include "solvers/placement.h"

namespace bnmf::r {

using Rcpp::List;
using Rcpp::Named;

template <class T>
T field(const List& list, const char* name) {
  return Rcpp::as<T>(list[name]);
}

// Borrows a vector of exactly `size` doubles.
const double* doubles(const List& list, const char* name, double size);

// These borrow from their arguments.
Counts as_counts(SEXP matrix);
Problem as_problem(const List& arguments);

Placement as_placement(const List& arguments);
std::uint64_t as_seed(const List& arguments);

// Margins are features by rank and rank by samples in R.
Margins as_margins(const List& margins, const Problem& problem);
Rcpp::NumericMatrix feature_matrix(const std::vector<float>& lines, int rank);
Rcpp::NumericMatrix sample_matrix(const std::vector<float>& lines, int rank);

List census(const List& arguments, Watch& watch);
List reserve(const List& arguments, Watch& watch);
List cpu_info(const List& arguments, Watch& watch);
List gpu_info(const List& arguments, Watch& watch);
List point_fit(const List& arguments, Watch& watch);
List fold_in(const List& arguments, Watch& watch);
List thin_counts(const List& arguments, Watch& watch);
List log_product(const List& arguments, Watch& watch);

}  // namespace bnmf::r
