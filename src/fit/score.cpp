#include "fit/score.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/cpu/line_sums.h"
#include "base/memory.h"
#include "base/pool.h"
#include "sweep/joint.h"

namespace bnmf {
namespace {

// A sum of logarithms, which takes few: the numbers are multiplied while they stay in range.
class LogSum {
 public:
  // The factor is from 1e-200 to 1e200.
  void multiply(double factor) {
    product_ *= factor;
    if (product_ > 1e-100 && product_ < 1e100) return;
    sum_ += std::log(std::exchange(product_, 1.0));
  }
  void add(double value) { sum_ += value; }
  double total() const { return sum_ + std::log(product_); }

 private:
  double sum_ = 0;
  double product_ = 1;
};

// Whether it is safe and quick to multiply by about p, x times.
bool are_few(double x, double p) {
  return (x == 1 || (x > 0 && x <= 8 && x == static_cast<int>(x))) && p > 1e-24 && p < 1e24;
}

// W, with a line for each feature.
template <class T>
class Weights {
 public:
  Weights(const double* by_feature, int rank, int features)
      : rank_(rank), stride_(cpu::line_stride(rank)), lines_(line_offset(stride_, features)) {
    for (int i = 0; i < features; ++i)
      std::copy_n(by_feature + line_offset(rank, i), rank, &lines_[line_offset(stride_, i)]);
  }

  template <class Use>
  void over_samples(const Counts& counts, int threads, Watch& watch, Use use) const {
    constexpr int kTogether = 64;
    Pool pool(useful_threads(1.0 * counts.non_zeros * rank_, threads), watch);
    const int parts = counts.samples / kTogether + pool.size();
    pool.for_each(parts, [&](std::int64_t part, int /*thread*/) {
      const Range samples = even_part(counts.samples, static_cast<int>(part), parts);
      for (int j = samples.begin; j < samples.end; ++j) use(j);
    });
  }

  cpu::LineTile<T> of(const Counts& counts, Range cells) const {
    return {lines_.data(), cells.end - cells.begin, rank_, stride_, counts.feature + cells.begin};
  }

 private:
  int rank_;
  int stride_;
  Aligned<T> lines_;
};

// Each sample's sum, to which add(sum, feature, X, P) adds a cell.
template <class T, class Add>
std::vector<double> by_sample_in(const Counts& counts, Product product, int threads, Watch& watch,
                                 Add add) {
  const Weights<T> weights(product.w_by_feature, product.rank, counts.features);
  const auto multiply = cpu::widest_line_kernels<T>().multiply;
  std::vector<double> sums(counts.samples);
  weights.over_samples(counts, threads, watch, [&](int j) {
    LogSum sum;
    cpu::for_tiles({counts.start[j], counts.start[j + 1]}, [&](Range cells) {
      double p[cpu::kTileLines];
      multiply(weights.of(counts, cells), product.h + line_offset(product.rank, j), p);
      for (int at = cells.begin; at < cells.end && product.batches > 0; ++at) {
        p[at - cells.begin] *=
            product.factors[line_offset(product.batches, counts.feature[at]) + product.batch[j]];
      }
      for (int at = cells.begin; at < cells.end; ++at)
        add(sum, counts.feature[at], counts.value[at], p[at - cells.begin]);
    });
    sums[j] = sum.total();
  });
  return sums;
}

template <class Add>
std::vector<double> by_sample(const Counts& counts, Product product, int threads, Watch& watch,
                              Add add) {
  return product.rough ? by_sample_in<float>(counts, product, threads, watch, add)
                       : by_sample_in<double>(counts, product, threads, watch, add);
}

}  // namespace

double sum_log_product(const Counts& counts, const Counts& missing, Product product, int threads,
                       Watch& watch) {
  const auto add_log = [](LogSum& sum, int /*i*/, double x, double p) {
    if (!are_few(x, p)) return sum.add(x * std::log(p));
    for (int m = static_cast<int>(x); m > 0; --m) sum.multiply(p);
  };
  double sum = sum_of(by_sample(counts, product, threads, watch, add_log));
  if (missing.non_zeros == 0) return sum;
  const auto add = [](LogSum& own, int /*i*/, double /*x*/, double p) { own.add(p); };
  const std::vector<double> unseen = by_sample(missing, product, threads, watch, add);
  for (int j = 0; j < counts.samples; ++j) {
    const double tokens =
        std::accumulate(counts.value + counts.start[j], counts.value + counts.start[j + 1], 0.0);
    if (tokens > 0) sum -= tokens * std::log(std::max(1 - unseen[j], 1e-16));
  }
  return sum;
}

double sum_log_mass(const Counts& counts, Product product, const double* clumps, int threads,
                    Watch& watch) {
  if (clumps == nullptr) return sum_log_product(counts, {}, product, threads, watch);
  struct Clump {
    double inverse;
    double odds;
  };
  std::vector<Clump> of_feature(counts.features);
  for (int i = 0; i < counts.features; ++i)
    of_feature[i] = {1 / clumps[i], -std::expm1(-clumps[i])};
  const auto add_mass = [&](LogSum& sum, int i, double x, double p) {
    const auto [inverse, odds] = of_feature[i];
    const double s = p * inverse;
    if (!are_few(x, s * odds)) return sum.add(log_rising(s, x) + x * std::log(odds));
    sum.multiply(s * odds);
    for (int m = 1; m < x; ++m) sum.multiply((s + m) * odds);
  };
  return sum_of(by_sample(counts, product, threads, watch, add_mass));
}

double sum_power_product(const Counts& counts, int power, Product product, int threads,
                         Watch& watch) {
  const auto add = [=](LogSum& sum, int /*i*/, double x, double p) {
    sum.add(x * std::pow(p, power));
  };
  return sum_of(by_sample(counts, product, threads, watch, add));
}

void project(const Counts& counts, const double* w_by_feature, int rank, double* out, int threads,
             Watch& watch) {
  const Weights<double> weights(w_by_feature, rank, counts.features);
  const auto add = cpu::widest_line_kernels<double>().add;
  weights.over_samples(counts, threads, watch, [&](int j) {
    double sums[kMaxRank];
    std::fill_n(sums, rank, 0);
    cpu::for_tiles({counts.start[j], counts.start[j + 1]}, [&](Range cells) {
      add(weights.of(counts, cells), counts.value + cells.begin, sums);
    });
    for (int k = 0; k < rank; ++k) out[line_offset(counts.samples, k) + j] = sums[k];
  });
}

}  // namespace bnmf
