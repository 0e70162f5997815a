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
  if (optional(given, "clumping") != R_NilValue) {
    const double* normal = doubles(given, "clumping", 2);
    prior.clump_mean = normal[0];
    prior.clump_sd = normal[1];
  }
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
  if (optional(given, "held_clumps") != R_NilValue)
    model.held_clumps = doubles(given, "held_clumps", features);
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
  const std::size_t features = problem.data.counts.features;
  const auto read = [&](const char* name, std::size_t width, auto& lines) {
    const double* columns = doubles(given, name, static_cast<double>(features * width));
    lines.resize(features * width);
    for (std::size_t i = 0; i < features; ++i) {
      for (std::size_t k = 0; k < width; ++k) lines[i * width + k] = columns[k * features + i];
    }
  };
  const int rank = problem.model.rank;
  const std::size_t entries = line_offset(rank, problem.data.counts.samples);
  const double* m = doubles(given, "samples", static_cast<double>(entries));
  Solution solution{{{}, {m, m + entries}}, {}};
  read("features", rank, solution.margins.features);
  for_arrays_with(outline(problem, rank, {}), kStarts, [&](auto* /*pointer*/, const Array& array) {
    if (optional(given, array.name) != R_NilValue)
      read(array.name, array.width.values, solution.learned[array.name]);
  });
  return solution;
}

Rcpp::NumericMatrix blank_matrix(int rows, int columns) {
  Rcpp::NumericMatrix matrix = Rcpp::no_init(rows, columns);
  prefer_huge_pages(matrix.begin(), line_offset(rows, columns) * sizeof(double));
  return matrix;
}

List solution_list(const Solution& solution, const Model& model, int threads) {
  const Margins& margins = solution.margins;
  List list =
      List::create(Named("features") = feature_matrix(margins.features, model.rank, threads),
                   Named("samples") = sample_matrix(margins.samples, model.rank, threads));
  for (const auto& [name, lines] : solution.learned)
    list[name] = feature_matrix(lines, static_cast<int>(lines.size() * model.rank / margins.features.size()));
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
