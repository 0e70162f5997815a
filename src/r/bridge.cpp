#include "r/bridge.h"

#include <algorithm>
#include <string>

#include "base/error.h"
#include "base/memory.h"
#include "sweep/layout.h"
#include "sweep/transfer.h"

namespace bnmf::r {
namespace {

SEXP slot(SEXP matrix, const char* name, int type) {
  SEXP value = Rf_getAttrib(matrix, Rf_install(name));
  return TYPEOF(value) == type ? value : R_NilValue;
}

}  // namespace

SEXP optional(const List& list, const char* name) {
  return list.containsElementNamed(name) ? static_cast<SEXP>(list[name]) : R_NilValue;
}

const double* doubles(const List& list, const char* name, double size) {
  SEXP values = list[name];
  if (TYPEOF(values) != REALSXP || static_cast<double>(Rf_xlength(values)) != size) {
    throw Error("internal", std::string("`") + name + "` has the wrong type or length.");
  }
  return REAL(values);
}

const double* optional_doubles(const List& list, const char* name, double size) {
  return optional(list, name) == R_NilValue ? nullptr : doubles(list, name, size);
}

const int* indices(const List& list, const char* name, int size, int limit) {
  SEXP values = list[name];
  if (TYPEOF(values) != INTSXP || Rf_xlength(values) != size ||
      std::any_of(INTEGER(values), INTEGER(values) + size,
                  [=](int v) { return v < 0 || v >= limit; })) {
    throw Error("internal", std::string("`") + name + "` has the wrong type, length or range.");
  }
  return INTEGER(values);
}

Counts as_counts(SEXP matrix) {
  SEXP size = slot(matrix, "Dim", INTSXP);
  SEXP start = slot(matrix, "p", INTSXP);
  SEXP feature = slot(matrix, "i", INTSXP);
  SEXP value = slot(matrix, "x", REALSXP);
  if (Rf_xlength(size) != 2 || INTEGER(size)[0] < 0 || INTEGER(size)[1] < 0 ||
      Rf_xlength(start) - 1 != INTEGER(size)[1] || feature == R_NilValue || value == R_NilValue ||
      Rf_xlength(feature) != Rf_xlength(value)) {
    throw Error("counts",
                "The sparse matrix is corrupt: the lengths of its slots do not match. "
                "Build it again with `Matrix::sparseMatrix()`.");
  }
  return {INTEGER(size)[0], INTEGER(size)[1], Rf_length(value),
          INTEGER(start),   INTEGER(feature), REAL(value)};
}

Prior as_prior(const List& model, int features, int rank) {
  const List given = model["prior"];
  Prior prior{field<std::vector<double>>(given, "w"), field<std::vector<double>>(given, "h"),
              field<double>(given, "shape"), field<double>(given, "rate")};
  // R gives one value for all, or one each.
  prior.alpha.resize(features, double{prior.alpha.at(0)});
  prior.beta.resize(rank, double{prior.beta.at(0)});
  if (const double* normal = optional_doubles(given, "clumping", 2); normal != nullptr) {
    prior.clump_mean = normal[0];
    prior.clump_sd = normal[1];
  }
  prior.strength = field_or(given, "strength", 0.0);
  return prior;
}

Data as_data(const List& given) {
  Data data;
  if (SEXP source = optional(given, "source"); source != R_NilValue) {
    data.counts.features = Rf_length(given["feature_totals"]);
    data.take_from(*Rcpp::XPtr<Source>(source).checked_get());
  } else {
    data.counts = as_counts(given["x"]);
  }
  data.feature_totals = doubles(given, "feature_totals", data.counts.features);
  data.sample_totals = doubles(given, "sample_totals", data.counts.samples);
  data.tokens = field<double>(given, "tokens");
  data.log_factorials = field<double>(given, "log_factorials");
  if (SEXP missing = optional(given, "missing"); missing != R_NilValue) {
    data.missing_by_sample = as_counts(missing);
    data.missing_by_feature = as_counts(given["missing_by_feature"]);
  }
  if (SEXP graph = optional(given, "neighbours"); graph != R_NilValue)
    data.neighbours = as_counts(graph);
  return data;
}

Model as_model(const List& given, int features) {
  Model model;
  model.rank = field<int>(given, "rank");
  model.prior = as_prior(given, features, model.rank);
  if (SEXP known = optional(given, "known"); known != R_NilValue) {
    model.known = Rf_ncols(known);
    model.known_w = doubles(given, "known", 1.0 * features * model.known);
  }
  if (SEXP keywords = optional(given, "keywords"); keywords != R_NilValue) {
    const int count = Rf_length(List(keywords)["feature"]);
    const int* feature = indices(keywords, "feature", count, features);
    const int* component = indices(keywords, "component", count, model.rank);
    for (int at = 0; at < count; ++at) model.keywords.push_back({feature[at], component[at]});
  }
  model.negbin = field_or<std::string>(given, "family", "poisson") == "negbin";
  model.held_clumps = optional_doubles(given, "held_clumps", features);
  model.follows_trend = field_or(given, "trend", false);
  if (SEXP outliers = optional(given, "outliers"); outliers != R_NilValue) {
    const int* first = indices(given, "outliers", Rf_length(outliers), features);
    model.outliers.assign(first, first + Rf_length(outliers));
  }
  model.batches = field_or(given, "batches", 0);
  model.hold_factors = field_or(given, "hold_factors", false);
  return model;
}

Problem as_problem(const List& arguments) {
  Problem problem;
  problem.data = as_data(arguments["data"]);
  problem.model = as_model(arguments["model"], problem.data.counts.features);
  if (problem.model.batches > 0) {
    problem.data.batch =
        indices(arguments["data"], "batch", problem.data.counts.samples, problem.model.batches);
  }
  if (SEXP given = optional(arguments, "partition"); given != R_NilValue) {
    problem.partition = {nullptr, field<int>(given, "first_sample"),
                         static_cast<std::int64_t>(field<double>(given, "first_cell")),
                         field<int>(given, "other_samples")};
  }
  return problem;
}

Hardware as_hardware(const List& arguments) {
  return {field<int>(arguments, "gpu"), field<int>(arguments, "threads")};
}

std::uint64_t as_seed(const List& arguments) {
  return static_cast<std::uint64_t>(static_cast<std::int64_t>(field<double>(arguments, "seed")));
}

Solution as_solution(const List& given, const Problem& problem) {
  const State state = outline(problem, problem.model.rank, {});
  const auto read = [&](const char* name, Rows rows, std::size_t width, auto& lines) {
    const std::size_t count = rows_of(state, rows);
    const double* values = doubles(given, name, static_cast<double>(count * width));
    lines.assign(values, values + count * width);
    for (std::size_t i = 0; i < count && rows == Rows::kFeatures; ++i) {
      for (std::size_t k = 0; k < width; ++k) lines[i * width + k] = values[k * count + i];
    }
  };
  Solution solution;
  read("features", Rows::kFeatures, state.rank, solution.margins.features);
  read("samples", Rows::kSamples, state.rank, solution.margins.samples);
  for_arrays_with(state, kStarts, [&](auto* /*pointer*/, const Array& array) {
    if (optional(given, array.name) != R_NilValue)
      read(array.name, array.rows, array.width.values, solution.learned[array.name]);
  });
  return solution;
}

Rcpp::NumericMatrix blank_matrix(int rows, int columns) {
  Rcpp::NumericMatrix matrix = Rcpp::no_init(rows, columns);
  prefer_huge_pages(matrix.begin(), line_offset(rows, columns) * sizeof(double));
  return matrix;
}

List solution_list(const Solution& solution, const Problem& problem, int threads) {
  const int rank = problem.model.rank;
  List list =
      List::create(Named("features") = feature_matrix(solution.margins.features, rank, threads),
                   Named("samples") = sample_matrix(solution.margins.samples, rank, threads));
  for_arrays_with(outline(problem, rank, {}), kLearned, [&](auto* /*pointer*/, const Array& array) {
    const auto matrix =
        array.rows == Rows::kFeatures ? feature_matrix<double> : sample_matrix<double>;
    list[array.name] = matrix(solution[array.name], array.width.values, threads);
  });
  return list;
}

List trace_columns(const Trace& trace) {
  std::vector<double> moved;
  std::vector<double> objective;
  std::vector<bool> discarded;
  for (const Step& step : trace.steps) {
    moved.push_back(step.moved);
    objective.push_back(step.objective);
    discarded.push_back(step.discarded);
  }
  return List::create(Named("moved") = moved, Named("objective") = objective,
                      Named("discarded") = discarded);
}

}  // namespace bnmf::r
