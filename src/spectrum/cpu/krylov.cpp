#include "spectrum/cpu/krylov.h"

#include <algorithm>

#include "base/eigen.h"
#include "base/memory.h"
#include "base/pool.h"

namespace bnmf::cpu {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;
using View = Eigen::Map<const VectorXd>;

// Calls take(slot, feature, count) for a sample's cells, with slots from 0 to 3. The products wait
// mostly for memory, so cells are asked for well ahead.
template <class Take>
void for_cells(const Counts& counts, int j, Take take) {
  constexpr int kAhead = 256;
  const int end = counts.start[j + 1];
  int at = counts.start[j];
  for (; at < end - 3; at += 4) {
    const int ahead = at + std::min(kAhead, counts.non_zeros - at);
    __builtin_prefetch(counts.feature + ahead);
    __builtin_prefetch(counts.value + ahead);
#pragma GCC unroll 4
    for (int slot = 0; slot < 4; ++slot)
      take(slot, counts.feature[at + slot], counts.value[at + slot]);
  }
  for (; at < end; ++at) take(0, counts.feature[at], counts.value[at]);
}

// Four sums, so that no addition waits for the one before it.
double dot_sample(const Counts& counts, int j, const double* x) {
  double sums[4] = {};
  for_cells(counts, j, [&](int slot, int i, double count) { sums[slot] += count * x[i]; });
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

void add_sample(const Counts& counts, int j, double weight, double* sums) {
  for_cells(counts, j, [=](int /*slot*/, int i, double count) { sums[i] += weight * count; });
}

// Each thread has its own sums for the features, which must stay small beside the counts.
int threads_for(const Counts& counts, int threads) {
  return std::min(useful_threads(counts.non_zeros, threads),
                  1 + counts.non_zeros / counts.features);
}

class HostKrylov final : public Krylov {
 public:
  HostKrylov(const ScaledCounts& matrix, int threads, Watch& watch)
      : matrix_(matrix),
        near_scale_(matrix.near_scale(), matrix.near()),
        far_scale_(matrix.far_scale(), matrix.far()),
        pool_(threads_for(matrix.counts, threads), watch),
        far_(matrix.far()) {
    require_host_memory(8.0 * matrix.counts.features * pool_.size());
    scatters_.resize(matrix.counts.features, pool_.size());
  }

  void grow(int columns) override {
    require_host_memory(8.0 * matrix_.near() * columns);
    basis_.conservativeResize(matrix_.near(), columns);
  }

  void write(int column, const double* values) override {
    basis_.col(column) = View(values, basis_.rows());
  }

  void read(int column, double* values) override {
    std::copy_n(basis_.col(column).data(), basis_.rows(), values);
  }

  void read_far(int column, double* values) override {
    near_ = basis_.col(column).cwiseProduct(near_scale_);
    if (matrix_.features_near()) {
      to_samples(near_, far_);
    } else {
      to_features([&](int j) { return near_[j]; }, far_);
    }
    VectorXd::Map(values, far_.size()) = far_.cwiseProduct(far_scale_);
  }

  void multiply(int column) override {
    near_ = basis_.col(column).cwiseProduct(near_scale_);
    if (matrix_.features_near()) {
      // One pass serves both products, while the sample is still in the cache.
      const auto there = [&](int j) {
        return dot_sample(matrix_.counts, j, near_.data()) * far_scale_[j] * far_scale_[j];
      };
      to_features(there, near_);
    } else {
      to_features([&](int j) { return near_[j]; }, far_);
      far_.array() *= far_scale_.array().square();
      to_samples(far_, near_);
    }
    basis_.col(column + 1) = near_.cwiseProduct(near_scale_);
  }

  std::vector<double> dots(Range columns) override {
    const int count = columns.end - columns.begin;
    MatrixXd parts(count, pool_.size());
    for_rows(matrix_.near(), [&](int thread, int first, int rows) {
      const auto block = basis_.block(first, columns.begin, rows, count);
      parts.col(thread).noalias() = block.transpose() * block.col(count - 1);
    });
    const VectorXd sums = parts.rowwise().sum();
    return {sums.data(), sums.data() + count};
  }

  void combine(Range columns, const double* weights, int to) override {
    const int count = columns.end - columns.begin;
    for_rows(matrix_.near(), [&](int /*thread*/, int first, int rows) {
      const VectorXd sum = basis_.block(first, columns.begin, rows, count) * View(weights, count);
      basis_.col(to).segment(first, rows) = sum;
    });
  }

 private:
  template <class Task>
  void for_rows(int rows, Task task) {
    pool_.on_each_thread([&](int thread) {
      const Range part = even_part(rows, thread, pool_.size());
      task(thread, part.begin, part.end - part.begin);
    });
  }

  template <class Task>
  void for_samples(int thread, Task task) {
    const Range part = balanced_part(matrix_.counts, thread, pool_.size());
    for (int j = part.begin; j < part.end; ++j) {
      task(j);
      if (j % 1024 == 0) pool_.watch().check();
    }
  }

  void to_samples(const VectorXd& x, VectorXd& out) {
    pool_.on_each_thread([&](int thread) {
      for_samples(thread, [&](int j) { out[j] = dot_sample(matrix_.counts, j, x.data()); });
    });
  }

  template <class Weight>
  void to_features(Weight weight, VectorXd& out) {
    pool_.on_each_thread([&](int thread) {
      double* sums = scatters_.col(thread).setZero().data();
      for_samples(thread, [&](int j) { add_sample(matrix_.counts, j, weight(j), sums); });
    });
    for_rows(matrix_.counts.features, [&](int /*thread*/, int first, int rows) {
      out.segment(first, rows) = scatters_.middleRows(first, rows).rowwise().sum();
    });
  }

  ScaledCounts matrix_;
  View near_scale_;
  View far_scale_;
  Pool pool_;
  VectorXd near_;
  VectorXd far_;
  MatrixXd scatters_;
  MatrixXd basis_;
};

}  // namespace

std::unique_ptr<Krylov> make_krylov(const ScaledCounts& matrix, int threads, Watch& watch) {
  return std::make_unique<HostKrylov>(matrix, threads, watch);
}

}  // namespace bnmf::cpu
