// Lanczos with full reorthogonalisation on G, which is Y Y' or Y' Y. One Krylov space holds a
// repeated eigenvalue only once. So a round locks the vectors that it finds, and the next starts
// afresh in what is orthogonal to them, until one finds nothing that belongs among the largest.
#include "spectrum/lanczos.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "random/samplers.h"
#include "spectrum/cpu/krylov.h"
#include "spectrum/cuda/spectrum.h"
#include "spectrum/tridiagonal.h"

namespace bnmf {
namespace {

// Rounding hides anything below this share of the largest eigenvalue.
constexpr double kResolution = 1e-14;

// About the chance that the last round overlooks a repeated eigenvalue.
constexpr double kRisk = 1e-4;

class Lanczos {
 public:
  Lanczos(Krylov& space, int rows, const LanczosOptions& options, Watch& watch)
      : space_(space), rows_(rows), options_(options), watch_(watch) {}

  // Gives the columns that hold the leading vectors, largest first.
  std::vector<int> solve() {
    for (int round = 0; locked() < rows_ && search(round); ++round) continue;
    std::vector<int> order(values_.size());
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(),
                     [&](int a, int b) { return values_[a] > values_[b]; });
    order.resize(options_.count);
    return order;
  }

  int steps() const { return steps_; }

 private:
  int locked() const { return static_cast<int>(values_.size()); }
  int size() const { return static_cast<int>(d_.size()); }
  double slack(double value) const {
    return options_.tolerance * magnitude(value) + kResolution * largest_;
  }

  void reserve(int columns) {
    if (columns <= capacity_) return;
    capacity_ = columns + std::min(rows_, std::max(columns / 2, 64));
    space_.grow(capacity_);
  }

  // Makes a column a unit vector orthogonal to all before it, and gives the length that was left.
  double orthonormalise(int column) {
    for (int pass = 0; pass < 4; ++pass) {
      std::vector<double> weights = space_.dots({0, column + 1});
      const double before = std::exchange(weights.back(), -1);
      const double after =
          before - std::inner_product(weights.begin(), weights.end() - 1, weights.begin(), 0.0);
      const bool settled = after > before / 2;  // or else too many digits have cancelled
      for (double& weight : weights) weight /= settled ? -std::sqrt(after) : -1;
      space_.combine({0, column + 1}, weights.data(), column);
      if (settled) return std::sqrt(after);
    }
    return 0;
  }

  void begin(int round) {
    d_.clear();
    e_.clear();
    std::vector<double> start(rows_);
    for (int i = 0; i < rows_; ++i) {
      Stream stream(options_.seed, subsequence(Purpose::kLanczos, 0, round), i);
      start[i] = normal(stream);
    }
    reserve(locked() + 1);
    space_.write(locked(), start.data());
    orthonormalise(locked());
  }

  void step() {
    const int column = locked() + size();
    reserve(column + 2);
    space_.multiply(column);
    const double diagonal = space_.dots({column, column + 2})[0];
    const int previous = e_.empty() ? 0 : 1;
    const double weights[] = {e_.empty() ? 0 : -e_.back(), -diagonal, 1};
    space_.combine({column - previous, column + 2}, weights + 1 - previous, column + 1);
    d_.push_back(diagonal);
    e_.push_back(column + 1 < rows_ ? orthonormalise(column + 1) : 0);
    largest_ = std::max({largest_, diagonal, e_.back()});
    ++steps_;
    watch_.advance(1);
    watch_.check();
  }

  // The least value at which an overlooked copy of a locked eigenvalue would change the result.
  double bar() const {
    std::vector<double> sorted = values_;
    std::sort(sorted.begin(), sorted.end(), std::greater<>());
    const double last = sorted[options_.count - 1];
    const double above = sorted[std::max(options_.count - 2, 0)];
    return larger(last + slack(last), above - slack(above));
  }

  // The newest column is p(G) times the first. Above its roots p only grows, so an eigenvector
  // whose value is x or more makes up at most 1 / p(x) of the random start.
  bool nothing_above(double x) const {
    double previous = 0;
    double p = 1;
    for (int k = 0; k < size() && p > 0; ++k) {
      const double next = (x - d_[k]) * p - (k > 0 ? e_[k - 1] * previous : 0);
      if (next * kRisk > e_[k] * std::sqrt(rows_)) return true;
      previous = std::exchange(p, next / e_[k]);
    }
    return false;
  }

  // Locks the Ritz vectors that belong among the largest, if they have all converged.
  bool try_lock() {
    const int count = std::min(options_.count, size());
    Watch quiet([this](double /*steps*/) { watch_.check(); });
    const TridiagonalEigen ritz({d_.data(), e_.data(), size(), 1}, {{{size() - count, size()}}}, {},
                                quiet);
    const std::vector<double> values = ritz.values();
    std::vector<double> vectors(static_cast<std::size_t>(count) * size());
    ritz.vectors(vectors.data(), 1, quiet);
    const auto vector = [&](int k) { return &vectors[static_cast<std::size_t>(k) * size()]; };

    int first = count;
    for (int k = count - 1; k >= 0; first = k--) {
      const auto ahead = std::count_if(values_.begin(), values_.end(), [&](double value) {
        return value >= values[k] - slack(values[k]);
      });
      const bool belongs = ahead + count - 1 - k < options_.count;
      const double residual = e_.back() * magnitude(vector(k)[size() - 1]);
      if ((belongs || k == count - 1) && residual > slack(values[k])) return false;
      if (!belongs) break;
    }
    const int spare = locked() + size();
    const double one = 1;
    reserve(spare + count);
    for (int k = first; k < count; ++k) {
      space_.combine({locked(), spare}, vector(k), spare + k);
      watch_.check();
    }
    for (int k = first; k < count; ++k) {
      space_.combine({spare + k, spare + k + 1}, &one, locked());
      values_.push_back(values[k]);
    }
    return true;
  }

  // One round. Gives whether another is needed.
  bool search(int round) {
    const int before = locked();
    const double least = before >= options_.count ? bar() : -1;
    begin(round);
    for (int next_check = std::max(options_.count - before, 8);;) {
      step();
      if (least >= 0 && nothing_above(least)) return false;
      if (size() < next_check && e_.back() > kResolution * largest_) continue;
      if (try_lock()) return locked() > before;
      next_check = size() + std::max(4, size() / 16);
    }
  }

  Krylov& space_;
  int rows_;
  LanczosOptions options_;
  Watch& watch_;
  std::vector<double> values_;  // of the locked columns, which come first
  std::vector<double> d_;       // this round's tridiagonal matrix
  std::vector<double> e_;
  double largest_ = 0;
  int capacity_ = 0;
  int steps_ = 0;
};

}  // namespace

int lanczos(const ScaledCounts& matrix, const LanczosOptions& options, double* near, double* far,
            Hardware hardware, Watch& watch) {
  const std::unique_ptr<Krylov> space = hardware.gpu < 0
                                            ? cpu::make_krylov(matrix, hardware.threads, watch)
                                            : cuda::make_krylov(matrix, hardware, watch);
  Lanczos solver(*space, matrix.near(), options, watch);
  const std::vector<int> columns = solver.solve();
  for (std::size_t k = 0; k < columns.size(); ++k) {
    space->read(columns[k], near + k * matrix.near());
    space->read_far(columns[k], far + k * matrix.far());
    watch.check();
  }
  return solver.steps();
}

}  // namespace bnmf
