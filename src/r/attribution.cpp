#include "attribution/attribution.h"

#include <algorithm>

#include "base/pool.h"
#include "r/bridge.h"

namespace bnmf::r {
namespace {

using attribution::Draw;
using attribution::Parameters;

Parameters as_parameters(const List& list, const double* catalogue, int features, int rank) {
  const auto values = [&](const char* name, int size) {
    const double* begin = doubles(list, name, size);
    return std::vector<double>(begin, begin + size);
  };
  const double* last = catalogue + line_offset(features, rank - 1);
  return {values("prevalence", rank),     values("mean", rank),    values("spread", rank),
          values("adjustment", features), {last, last + features}, field<double>(list, "size")};
}

// The slots of a sparse matrix with a column for each draw, and the sizes.
List stored_draws(const std::vector<Draw>& draws, int samples, int threads, Watch& watch) {
  std::vector<int> start{0};
  for (const Draw& draw : draws)
    start.push_back(start.back() + static_cast<int>(draw.place.size()));
  const int count = static_cast<int>(draws.size());
  Rcpp::IntegerVector place = Rcpp::no_init(start.back());
  Rcpp::NumericVector share = Rcpp::no_init(start.back());
  Rcpp::NumericMatrix size = Rcpp::no_init(samples, count);
  int* places = place.begin();
  double* shares = share.begin();
  double* sizes = size.begin();
  Pool pool(useful_threads(start.back(), threads), watch);
  pool.for_each(count, [&](std::int64_t d, int /*thread*/) {
    std::copy(draws[d].place.begin(), draws[d].place.end(), places + start[d]);
    std::copy(draws[d].share.begin(), draws[d].share.end(), shares + start[d]);
    std::copy(draws[d].size.begin(), draws[d].size.end(), sizes + line_offset(samples, d));
  });
  return List::create(Named("p") = start, Named("i") = place, Named("x") = share,
                      Named("size") = size);
}

List attribute(const List& arguments, Watch& watch) {
  const Counts counts = as_counts(arguments["x"]);
  const List control = arguments["control"];
  const int rank = field<int>(arguments, "rank");
  const double* catalogue = doubles(arguments, "catalogue", 1.0 * counts.features * rank);
  const double* opportunities =
      optional_doubles(arguments, "opportunities", 1.0 * counts.features * counts.samples);
  const attribution::Plan plan{
      counts, catalogue, doubles(arguments, "rest", rank), opportunities, rank,
      as_parameters(arguments["start"], catalogue, counts.features, rank),
      field<bool>(arguments, "learn"), field<bool>(arguments, "adjust"),
      field<bool>(arguments, "discover"), field<bool>(arguments, "cautious"),
      field<int>(control, "chains"), field<int>(control, "warmup"), field<int>(control, "draws"),
      field<int>(control, "thin"),
      // A sparse matrix holds fewer than 2^31 values.
      std::min(field<double>(control, "draw_memory"), 2e10), as_seed(arguments)};
  const Hardware hardware = as_hardware(arguments);
  const attribution::Posterior found = attribution::attribute(plan, hardware, watch);
  const Parameters& average = found.average;
  return List::create(
      Named("probability") = sample_matrix(found.probability, rank),
      Named("share") = sample_matrix(found.share, rank),
      Named("within") = sample_matrix(found.within, rank),
      Named("between") = sample_matrix(found.between, rank),
      Named("prevalence") = average.prevalence, Named("mean") = average.mean,
      Named("spread") = average.spread, Named("adjustment") = average.adjustment,
      Named("last") = average.last, Named("size") = average.size, Named("trace") = found.trace,
      Named("draws") = stored_draws(found.stored, counts.samples, hardware.threads, watch));
}

const Routines kRoutines{{"attribute", attribute}};

}  // namespace
}  // namespace bnmf::r
