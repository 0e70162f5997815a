#include "data/census.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.h"
#include "base/memory.h"
#include "base/pool.h"
#include "base/special.h"

namespace bnmf {
namespace {

constexpr int kTabulated = 256;

[[noreturn]] void corrupt() {
  throw Error("counts",
              "The sparse matrix is corrupt: its indices are out of order or out of range. "
              "Build it again with `Matrix::sparseMatrix()`.");
}

void check_offsets(const Counts& counts) {
  const int* end = counts.start + counts.samples + 1;
  if (counts.start[0] != 0 || end[-1] != counts.non_zeros || !std::is_sorted(counts.start, end)) {
    corrupt();
  }
}

int earlier(int first, int second) { return first >= 0 ? first : second; }

bool is_tabulated(double x) { return x > 0 && x < kTabulated && static_cast<int>(x) == x; }

void note_other(double x, int at, Census& part) {
  if (x == 0) {
    part.has_zeros = true;
  } else if (x > 0 && x <= kMaxTokens) {
    part.log_factorials += log_gamma(x + 1);
    if (std::floor(x) != x) part.first_fraction = earlier(part.first_fraction, at);
  } else {
    part.first_invalid = earlier(part.first_invalid, at);
  }
}

// Fills all of `part` but its sample totals, which go to `sample_totals`.
void survey(const Counts& counts, Range samples, Census& part, double* sample_totals,
            Watch& watch) {
  std::array<double, kTabulated> log_factorial{};
  for (int x = 2; x < kTabulated; ++x) log_factorial[x] = log_factorial[x - 1] + std::log(x);
  part.feature_totals.resize(counts.features);
  double* feature_totals = part.feature_totals.data();
  const int* feature = counts.feature;
  const double* value = counts.value;
  const int features = counts.features;

  for (int j = samples.begin; j < samples.end; ++j) {
    // Small whole counts are the rule. Their loop calls nothing, so it keeps its sums in registers.
    const Range cells{counts.start[j], counts.start[j + 1]};
    double total = 0;
    double log_factorials = 0;
    bool others = false;
    for (int at = cells.begin, previous = -1; at < cells.end; ++at) {
      const int i = feature[at];
      const double x = value[at];
      if (i <= previous || i >= features) corrupt();
      previous = i;
      total += x;
      feature_totals[i] += x;
      if (is_tabulated(x)) {
        log_factorials += log_factorial[static_cast<int>(x)];
      } else {
        others = true;
      }
    }
    for (int at = cells.begin; others && at < cells.end; ++at) {
      if (!is_tabulated(value[at])) note_other(value[at], at, part);
    }
    sample_totals[j] = total;
    part.log_factorials += log_factorials;
    if (j % 256 == 0) watch.check();
  }
}

}  // namespace

Census take_census(const Counts& counts, int threads, Watch& watch) {
  check_offsets(counts);
  Pool pool(useful_threads(counts.non_zeros, threads), watch);
  require_host_memory(8.0 * counts.features * (pool.size() + 2) + 16.0 * counts.samples);

  Census census;
  census.sample_totals.resize(counts.samples);
  census.feature_totals.resize(counts.features);
  std::vector<Census> parts(pool.size());
  pool.on_each_thread([&](int thread) {
    survey(counts, balanced_part(counts, thread, pool.size()), parts[thread],
           census.sample_totals.data(), watch);
  });
  for (const Census& part : parts) {
    for (int i = 0; i < counts.features; ++i) census.feature_totals[i] += part.feature_totals[i];
    census.has_zeros = census.has_zeros || part.has_zeros;
    census.log_factorials += part.log_factorials;
    census.first_invalid = earlier(census.first_invalid, part.first_invalid);
    census.first_fraction = earlier(census.first_fraction, part.first_fraction);
  }
  return census;
}

}  // namespace bnmf
