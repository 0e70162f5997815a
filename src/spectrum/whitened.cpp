#include "spectrum/whitened.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/cpu/flush_denormals.h"
#include "base/cpu/isa.h"
#include "base/eigen.h"
#include "base/memory.h"
#include "base/pool.h"
#include "spectrum/cpu/gram.h"
#include "spectrum/tridiagonal.h"

namespace bnmf {
namespace cpu {

template <class T>
GramKernels<T> kernels_for(Isa isa) {
  return BNMF_FOR_ISA(isa, gram_kernels<T>)();
}

}  // namespace cpu
namespace {

using Eigen::ArrayXd;
using Eigen::MatrixXd;

// Sinkhorn's scaling of the estimated variances. Gives the non-zeros of Y.
std::vector<double> whiten(const Whitening& plan, Watch& watch) {
  constexpr int kMostSteps = 40;
  constexpr double kSettled = 2e-3;
  const Counts& x = plan.counts;
  const auto factor = [&](int at) { return plan.factors != nullptr ? plan.factors[at] : 1; };
  std::vector<double> y(x.non_zeros);
  for (int at = 0; at < x.non_zeros; ++at) {
    y[at] =
        x.value[at] * (1 - plan.quadratic + plan.quadratic * x.value[at]) * factor(at) * factor(at);
  }
  ArrayXd rows = ArrayXd::Ones(x.features);
  ArrayXd columns(x.samples);
  for (int step = 0; step < kMostSteps; ++step) {
    ArrayXd sums = ArrayXd::Zero(x.features);
    for (int j = 0; j < x.samples; ++j) {
      double sum = 0;
      for (int at = x.start[j]; at < x.start[j + 1]; ++at) sum += rows[x.feature[at]] * y[at];
      const double scale = columns[j] = x.features / sum;
      for (int at = x.start[j]; at < x.start[j + 1]; ++at) sums[x.feature[at]] += scale * y[at];
    }
    const double change = (rows * sums / x.samples - 1).abs().maxCoeff();
    rows = x.samples / sums;
    watch.check();
    if (change < kSettled) break;
  }
  rows = rows.sqrt();
  columns = columns.sqrt();
  if (plan.noise != nullptr) {
    ArrayXd& features = plan.features_are_rows ? rows : columns;
    features /= Eigen::Map<const ArrayXd>(plan.noise, features.size());
  }
  for (int j = 0; j < x.samples; ++j) {
    const double scale = columns[j] / std::sqrt(x.samples);
    for (int at = x.start[j]; at < x.start[j + 1]; ++at)
      y[at] = x.value[at] * factor(at) * rows[x.feature[at]] * scale;
  }
  return y;
}

// The root mean square of each feature's residuals, over one less its leverage.
std::vector<double> feature_noise(const Counts& y, const MatrixXd& vectors, const ArrayXd& values,
                                  bool features_are_rows) {
  const int count = features_are_rows ? y.features : y.samples;
  ArrayXd squares = ArrayXd::Zero(count);
  MatrixXd scores = MatrixXd::Zero(values.size(), count);  // the singular vectors times the values
  if (features_are_rows) scores = values.sqrt().matrix().asDiagonal() * vectors;
  for (int j = 0; j < y.samples; ++j) {
    for (int at = y.start[j]; at < y.start[j + 1]; ++at) {
      squares[features_are_rows ? y.feature[at] : j] += y.value[at] * y.value[at];
      if (!features_are_rows) scores.col(j) += y.value[at] * vectors.col(y.feature[at]);
    }
  }
  std::vector<double> noise(count);
  for (int i = 0; i < count; ++i) {
    const ArrayXd explained = scores.col(i).array().square();
    const double free = std::max(1 - (explained / values).sum(), 0.01);
    noise[i] = std::sqrt(std::max(squares[i] - explained.sum(), 1e-12 * squares[i])) / free;
  }
  return noise;
}

// To the diagonal d and the one beside it, e, by Householder's reflections from the last column.
// Column i is left with the v whose I - v v' was applied to the first i rows. Each step's update of
// the matrix waits for the next step's product, so it is read once for both.
template <class Matrix, class Reflect>
void reduce(Matrix& gram, Reflect reflect, double* d, double* e, Pool& pool) {
  using T = typename Matrix::Scalar;
  [[maybe_unused]] const cpu::FlushDenormals flush;
  const auto pitch = static_cast<int>(gram.rows());
  Matrix both = Matrix::Zero(pitch, 2);
  Matrix products(pitch, pool.size());
  auto u = both.col(0);
  auto w = both.col(1);
  for (auto last = static_cast<int>(gram.cols()) - 1; last >= 0; --last) {
    auto v = gram.col(last);
    v.head(last + 1) -= u.head(last + 1) * w[last] + w.head(last + 1) * u[last];
    const double squares = v.head(last).template cast<double>().squaredNorm();
    d[last] = v[last];
    if (last == 0) break;
    double scale = 0;
    e[last - 1] = v[last - 1];
    if (last > 1 && squares > 1e-60) {
      const double norm = v[last - 1] > 0 ? -std::sqrt(squares) : std::sqrt(squares);
      scale = 1 / std::sqrt(squares - v[last - 1] * norm);
      v[last - 1] -= static_cast<T>(norm);
      e[last - 1] = norm;
    }
    v.head(last) *= static_cast<T>(scale);
    v.tail(pitch - last).setZero();

    pool.on_each_thread([&](int thread) {
      products.col(thread).setZero();
      reflect(gram.data(), last, pitch, {thread, pool.size()}, u.data(), w.data(), v.data(),
              &products(0, thread));
    });
    auto p = products.col(0).head(last);
    for (int thread = 1; thread < pool.size(); ++thread) p += products.col(thread).head(last);
    const double half = p.template cast<double>().dot(v.head(last).template cast<double>()) / 2;
    u = v;
    w.head(last) = p - static_cast<T>(half) * v.head(last);
    w.tail(pitch - last).setZero();
  }
}

template <class T>
WhitenedSpectrum decompose(const Counts& y, const Whitening& plan, int threads, Watch& watch) {
  using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;
  const cpu::GramKernels<T> kernels = cpu::kernels_for<T>(cpu::widest_isa());
  const int size = y.features;
  const int pitch = round_up(size, cpu::kGramTile);
  Matrix gram = Matrix::Zero(pitch, size);
  {
    Pool pool(useful_threads(1e-2 * y.non_zeros * size, threads), watch);
    pool.on_each_thread([&](int thread) {
      kernels.multiply(y, {thread, pool.size()}, gram.data(), pitch);
    });
  }
  watch.check();
  std::vector<double> d(size);
  std::vector<double> e(size);
  {
    Pool pool(std::clamp(size / 200, 1, threads), watch);
    reduce(gram, kernels.reflect, d.data(), e.data(), pool);
  }

  const Tridiagonals reduced{d.data(), e.data(), size, 1};
  Wanted wanted{{{0, size}}};
  if (sizeof(T) == sizeof(float)) wanted.tolerance = 1e-5;
  WhitenedSpectrum found{TridiagonalEigen(reduced, wanted, {-1, threads}, watch).values(), {}};
  if (plan.signal <= 0) return found;

  const std::vector<double>& values = found.values;
  const auto first = std::upper_bound(values.begin(), values.end(), plan.signal * values[size / 2]);
  const int top = std::max(static_cast<int>(values.end() - first), 1);
  MatrixXd vectors = MatrixXd::Zero(size, top);
  TridiagonalEigen(reduced, {{{size - top, size}}}, {-1, threads}, watch)
      .vectors(vectors.data(), threads, watch);
  Matrix turned = vectors.cast<T>();
  for (int step = 2; step < size; ++step) {
    const auto reflector = gram.col(step).head(step);
    for (int k = 0; k < top; ++k) {
      auto own = turned.col(k).head(step);
      own -= reflector.dot(own) * reflector;
    }
  }
  found.noise =
      feature_noise(y, turned.transpose().template cast<double>(),
                    Eigen::Map<const ArrayXd>(&values[size - top], top), plan.features_are_rows);
  return found;
}

}  // namespace

WhitenedSpectrum whitened_spectrum(const Whitening& plan, int threads, Watch& watch) {
  Counts y = plan.counts;
  require_host_memory(8.0 * y.non_zeros + 16.0 * y.features * y.features);
  const std::vector<double> values = whiten(plan, watch);
  y.value = values.data();
  // Single precision serves while the signal is not far above the noise.
  constexpr double kMostForFloats = 30;
  const double trace = std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
  const bool floats = y.features > 400 && trace < kMostForFloats * y.features;
  return (floats ? decompose<float> : decompose<double>)(y, plan, threads, watch);
}

}  // namespace bnmf
