#include <algorithm>

#include "fit/gibbs.h"
#include "fit/quantiles.h"
#include "r/tasks.h"

namespace bnmf::r {
namespace {

// Zeros, or the draws of a checkpoint.
Rcpp::NumericVector draws_array(const List& arguments, const char* name,
                                const std::vector<int>& size) {
  double count = 1;
  for (const int extent : size) count *= extent;
  Rcpp::NumericVector values(static_cast<R_xlen_t>(count));
  values.attr("dim") = size;
  if (SEXP saved = optional(arguments, "snapshot"); saved != R_NilValue) {
    std::copy_n(doubles(field<List>(saved, "draws"), name, count), values.size(), values.begin());
  }
  return values;
}

class GibbsTask final : public Task {
 public:
  explicit GibbsTask(const List& arguments) : Task(arguments) {
    const Counts& counts = problem.data.counts;
    const List plan = arguments["plan"];
    const List control = plan["control"];
    plan_.start = as_solution(plan["start"], problem);
    plan_.chains = runs_;
    plan_.warm_up = field<int>(control, "warmup");
    plan_.draws = field<int>(control, "draws");
    plan_.thin = field<int>(control, "thin");
    plan_.seed = as_seed(plan);
    plan_.first_chain = first_run_;
    plan_.w.draws = field<std::vector<int>>(plan, "stored_w");
    plan_.h.draws = field<std::vector<int>>(plan, "stored_h");
    if (SEXP others = optional(plan, "known_draws"); others != R_NilValue) {
      const double size = 1.0 * counts.features * problem.model.known;
      plan_.known_draw_count = static_cast<int>(static_cast<double>(Rf_xlength(others)) / size);
      plan_.known_draws = doubles(plan, "known_draws", size * plan_.known_draw_count);
    }

    const auto stored = [&](const Store& store) {
      return static_cast<int>(store.draws.size()) * plan_.chains;
    };
    w_ = draws_array(arguments, "w",
                     {counts.features, problem.model.rank - problem.model.known, stored(plan_.w)});
    h_ = draws_array(arguments, "h", {problem.model.rank, counts.samples, stored(plan_.h)});
    sizes_ = draws_array(arguments, "size", {counts.samples, stored(plan_.h)});
    plan_.w.values = w_.begin();
    plan_.h.values = h_.begin();
    plan_.sizes = sizes_.begin();
  }

  void solve(Journal* journal, Watch& watch) override {
    chains_ = sample_chains(problem, plan_, hardware_, journal, watch);
  }

  List stored() const override {
    return List::create(Named("w") = w_, Named("h") = h_, Named("size") = sizes_);
  }

  List result() const override {
    List means(plan_.chains);
    for (int chain = 0; chain < plan_.chains; ++chain) {
      const ChainMeans& own = chains_.means[chain];
      const int rank = problem.model.rank;
      means[chain] = List::create(Named("features") = feature_matrix(own.margins.features, rank),
                                  Named("samples") = sample_matrix(own.margins.samples, rank),
                                  Named("w") = feature_matrix(own.w, rank),
                                  Named("h") = sample_matrix(own.h, rank), Named("phi") = own.phi,
                                  Named("size") = Rcpp::NumericMatrix(
                                      static_cast<int>(own.sizes.size()), 1, own.sizes.begin()));
    }
    return List::create(Named("means") = means, Named("trace") = trace_columns(chains_.trace),
                        Named("w") = w_, Named("h") = h_, Named("size") = sizes_);
  }

 private:
  GibbsPlan plan_;
  Rcpp::NumericVector w_;
  Rcpp::NumericVector h_;
  Rcpp::NumericVector sizes_;
  Chains chains_;
};

List intervals(const List& arguments, Watch& watch) {
  const auto rows = field<double>(arguments, "rows");
  const int draws = field<int>(arguments, "count");
  Rcpp::NumericVector lower(static_cast<R_xlen_t>(rows));
  Rcpp::NumericVector upper(static_cast<R_xlen_t>(rows));
  row_intervals(doubles(arguments, "draws", rows * draws), static_cast<std::size_t>(rows), draws,
                field<double>(arguments, "tail"), lower.begin(), upper.begin(),
                field<int>(arguments, "threads"), watch);
  return List::create(Named("lower") = lower, Named("upper") = upper);
}

// Puts the components of each chain's `draws` in its column of `orders`. This changes the array
// itself, since a copy would double the memory of a fit. `run` numbers in a row are of one
// component.
List reorder_draws(const List& arguments, Watch& watch) {
  Rcpp::NumericVector draws = arguments["draws"];
  const Rcpp::IntegerMatrix matrix = arguments["orders"];
  const int rank = matrix.nrow();
  const int* orders = indices(arguments, "orders", rank * matrix.ncol(), rank);
  const auto run = static_cast<std::size_t>(field<int>(arguments, "run"));
  std::vector<double> before(run * rank);
  const std::size_t each = draws.size() / matrix.ncol() / before.size();
  double* to = draws.begin();
  for (int chain = 0; chain < matrix.ncol(); ++chain, orders += rank) {
    for (std::size_t block = 0; block < each; ++block) {
      std::copy_n(to, before.size(), before.begin());
      for (int k = 0; k < rank; ++k) {
        for (std::size_t at = 0; at < run; ++at) *to++ = before[orders[k] * run + at];
      }
    }
    watch.check();
  }
  return {};
}

const Tasks kTasks{{"gibbs", make_task<GibbsTask>}};
const Routines kRoutines{{"intervals", intervals}, {"reorder_draws", reorder_draws}};

}  // namespace
}  // namespace bnmf::r
