// Between R and the core. Every entry point takes one named list, which R has already checked, and
// a Watch; init.cpp calls it and turns its exceptions into R conditions.
#pragma once

#include <Rcpp/Lightest>
#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <utility>
#include <vector>

#include "base/hardware.h"
#include "base/pool.h"
#include "base/watch.h"
#include "fit/solution.h"
#include "sweep/problem.h"
#include "sweep/sweeps.h"

namespace bnmf::r {

using Rcpp::List;
using Rcpp::Named;

template <class T>
T field(const List& list, const char* name) {
  return Rcpp::as<T>(list[name]);
}

// R's NULL if the list has no such element.
SEXP optional(const List& list, const char* name);

template <class T>
T field_or(const List& list, const char* name, T otherwise) {
  return optional(list, name) == R_NilValue ? otherwise : field<T>(list, name);
}

// Borrows a vector of exactly `size` doubles.
const double* doubles(const List& list, const char* name, double size);

// The same, or null if the list has no such element.
const double* optional_doubles(const List& list, const char* name, double size);

// Borrows `size` integers, each from zero to below `limit`.
const int* indices(const List& list, const char* name, int size, int limit);

// These borrow from their arguments.
Counts as_counts(SEXP matrix);
Data as_data(const List& given);
Model as_model(const List& given, int features);
Problem as_problem(const List& arguments);  // from `data`, `model` and any `partition`

Prior as_prior(const List& model, int features, int rank);
Hardware as_hardware(const List& arguments);
std::uint64_t as_seed(const List& arguments);

// In R the margins are `features` by rank and rank by `samples`, and so are the other arrays.
Solution as_solution(const List& given, const Problem& problem);
List solution_list(const Solution& solution, const Problem& problem, int threads);

// Its values are not set.
Rcpp::NumericMatrix blank_matrix(int rows, int columns);

template <class T>
Rcpp::NumericMatrix feature_matrix(const std::vector<T>& lines, int rank, int threads = 1) {
  const std::size_t features = lines.size() / rank;
  Rcpp::NumericMatrix matrix = blank_matrix(static_cast<int>(features), rank);
  double* out = matrix.begin();
  in_parallel(matrix.nrow(), static_cast<double>(lines.size()), threads, [&](Range part) {
    for (int i = part.begin; i < part.end; ++i) {
      for (int k = 0; k < rank; ++k) out[k * features + i] = lines[line_offset(rank, i) + k];
    }
  });
  return matrix;
}

template <class T>
Rcpp::NumericMatrix sample_matrix(const std::vector<T>& lines, int rank, int threads = 1) {
  Rcpp::NumericMatrix matrix = blank_matrix(rank, static_cast<int>(lines.size() / rank));
  double* out = matrix.begin();
  in_parallel(matrix.ncol(), static_cast<double>(lines.size()), threads, [&](Range part) {
    const std::size_t first = line_offset(rank, part.begin);
    std::copy_n(lines.data() + first, line_offset(rank, part.end - part.begin), out + first);
  });
  return matrix;
}

List trace_columns(const Trace& trace);

using Routine = List (*)(const List& arguments, Watch& watch);

// A constant of this type makes routines known to R's native(), by name.
struct Routines {
  Routines(std::initializer_list<std::pair<const char*, Routine>> routines) noexcept;
};

}  // namespace bnmf::r
