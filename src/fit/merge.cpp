#include "fit/merge.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>
#include <tuple>

#include "base/pool.h"
#include "base/zeros.h"

namespace bnmf {
namespace {

// The square roots of one side's margins, a column for each component, and their inner products.
class Roots {
 public:
  Roots(const std::vector<float>& lines, int rank, const Partition& partition, Pool& pool)
      : rank_(rank),
        lines_(lines.size() / rank),
        length_((lines_ / kLanes + 1) * kLanes),
        roots_(length_ * rank * sizeof(float), pool),
        products_(line_offset(rank, rank)),
        partition_(partition),
        pool_(pool) {
    for_each_line([&](std::size_t line) {
      for (int k = 0; k < rank; ++k) column(k)[line] = std::sqrt(lines[line * rank + k]);
    });
    pool.for_each(rank, [&](std::int64_t row, int /*thread*/) {
      const int k = static_cast<int>(row);
      for (int l = k; l < rank; ++l) set_product(k, l, inner(k, l));
    });
    partition.add_up(products_);
  }

  double total(int k) const { return product(k, k); }

  // One minus the Bhattacharyya coefficient.
  double distance(int k, int l) const {
    return 1 - product(k, l) / std::sqrt(total(k) * total(l) + 1e-300);
  }

  // Adds component l to k. `left` are those that remain.
  void merge(int k, int l, const std::vector<int>& left) {
    for_each_line([a = column(k), b = column(l)](std::size_t line) {
      a[line] = std::sqrt(a[line] * a[line] + b[line] * b[line]);
    });
    std::vector<double> row(rank_);
    pool_.for_each(static_cast<std::int64_t>(left.size()),
                   [&](std::int64_t at, int /*thread*/) { row[left[at]] = inner(k, left[at]); });
    partition_.add_up(row);
    for (const int other : left) set_product(k, other, row[other]);
  }

  std::vector<float> lines_of(const std::vector<int>& components) {
    std::vector<float> lines(lines_ * components.size());
    for_each_line([&](std::size_t line) {
      float* to = &lines[line * components.size()];
      for (const int k : components) *to++ = column(k)[line] * column(k)[line];
    });
    return lines;
  }

 private:
  static constexpr std::size_t kLanes = 16;

  template <class Visit>
  void for_each_line(Visit visit) {
    pool_.on_each_thread([&](int thread) {
      const Range own = even_part(static_cast<int>(lines_), thread, pool_.size());
      for (int line = own.begin; line < own.end; ++line) visit(line);
    });
  }

  float* column(int k) { return static_cast<float*>(roots_.data()) + length_ * k; }
  double product(int k, int l) const { return products_[line_offset(rank_, k) + l]; }
  void set_product(int k, int l, double value) {
    products_[line_offset(rank_, k) + l] = products_[line_offset(rank_, l) + k] = value;
  }

  double inner(int k, int l) {
    constexpr std::size_t kSummedInFloat = 64 * kLanes;
    const float* a = column(k);
    const float* b = column(l);
    double total = 0;
    for (std::size_t at = 0; at < length_;) {
      std::array<float, kLanes> sums{};
      for (const std::size_t end = std::min(at + kSummedInFloat, length_); at < end; at += kLanes) {
#pragma GCC unroll 16
        for (std::size_t lane = 0; lane < kLanes; ++lane) sums[lane] += a[at + lane] * b[at + lane];
      }
      total = std::accumulate(sums.begin(), sums.end(), total);
    }
    return total;
  }

  int rank_;
  std::size_t lines_;
  std::size_t length_;
  Zeros roots_;
  std::vector<double> products_;
  Partition partition_;
  Pool& pool_;
};

}  // namespace

Margins merge_components(const Margins& margins, int wide, const Model& model,
                         const Partition& partition, int threads, Watch& watch) {
  const auto values = static_cast<double>(margins.features.size() + margins.samples.size());
  Pool pool(useful_threads(values, threads), watch);
  Roots features(margins.features, wide, {}, pool);  // which every worker has whole
  Roots samples(margins.samples, wide, partition, pool);
  const auto cost = [&](int k, int l) {
    const double weight =
        features.total(k) * features.total(l) / (features.total(k) + features.total(l) + 1e-300);
    return weight * features.distance(k, l) * samples.distance(k, l);
  };

  const int apart = model.set_apart();
  std::vector<int> left(wide - apart);
  std::iota(left.begin(), left.end(), apart);
  while (static_cast<int>(left.size()) > model.rank - apart) {
    std::tuple<double, int, int> best{std::numeric_limits<double>::infinity(), left[0], left[1]};
    for (auto k = left.begin(); k != left.end(); ++k) {
      for (auto l = k + 1; l != left.end(); ++l) best = std::min(best, {cost(*k, *l), *k, *l});
    }
    const auto [least, k, l] = best;
    left.erase(std::find(left.begin(), left.end(), l));
    features.merge(k, l, left);
    samples.merge(k, l, left);
  }

  std::vector<int> kept(model.rank);
  std::iota(kept.begin(), kept.end(), 0);
  std::vector<int> places(kept.begin() + apart, kept.end());
  std::stable_sort(places.begin(), places.end(),
                   [&](int k, int l) { return model.prior.beta[k] > model.prior.beta[l]; });
  std::stable_sort(left.begin(), left.end(),
                   [&](int k, int l) { return features.total(k) > features.total(l); });
  for (std::size_t at = 0; at < left.size(); ++at) kept[places[at]] = left[at];
  return {features.lines_of(kept), samples.lines_of(kept)};
}

}  // namespace bnmf
