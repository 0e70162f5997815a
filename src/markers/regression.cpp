#include "markers/regression.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace bnmf {
namespace {

constexpr int kMostSteps = 100;
// The squared length of the last step, in standard errors. What then remains is far shorter.
constexpr double kSettled = 0.01;

// Turns the lower half of a positive definite matrix into its Cholesky factor.
void factorise(Eigen::MatrixXd& a) {
  for (Eigen::Index k = 0, below = a.rows(); below > 0; ++k, --below) {
    const double diagonal = a(k, k);
    a.col(k).tail(below).noalias() -= a.bottomLeftCorner(below, k) * a.row(k).head(k).transpose();
    // Two components that the samples cannot tell apart leave a pivot of rounding alone.
    a(k, k) = std::max(a(k, k), 1e-14 * diagonal);
    a.col(k).tail(below) /= std::sqrt(a(k, k));
  }
}

template <class Values>
void solve(const Eigen::MatrixXd& factor, Values& values) {
  factor.triangularView<Eigen::Lower>().solveInPlace(values);
  factor.transpose().triangularView<Eigen::Upper>().solveInPlace(values);
}

Eigen::Map<const Eigen::ArrayXd> counts_of(const Observations& seen, Range cells) {
  return {seen.count.data() + cells.begin, cells.end - cells.begin};
}

}  // namespace

Design::Design(const Theta& lines, const int* batch_of, int batches)
    : theta(lines),
      batch(batch_of),
      sums(theta.rank, batches),
      squares(theta.rank * theta.rank, batches) {}

// Each piece has some samples of one batch. The pieces are added in their order.
void Design::add_up(Pool& pool) {
  if (gpu) gpu->send(theta);
  const std::size_t most = std::max(theta.samples / 64, 4096);
  std::vector<std::vector<int>> pieces;
  std::vector<int> open(sums.cols(), -1);
  for (int j = 0; j < theta.samples; ++j) {
    int& piece = open[batch[j]];
    if (piece < 0 || pieces[piece].size() == most) {
      piece = static_cast<int>(pieces.size());
      pieces.emplace_back();
    }
    pieces[piece].push_back(j);
  }
  const auto count = static_cast<Eigen::Index>(pieces.size());
  Eigen::MatrixXd found = Eigen::MatrixXd::Zero(theta.rank + squares.rows(), count);
  const std::vector<double> ones(cpu::kTileLines, 1);
  pool.for_each(count, [&](std::int64_t piece, int /*thread*/) {
    const std::vector<int>& samples = pieces[piece];
    Lines lines(theta);
    cpu::for_tiles({0, static_cast<int>(samples.size())}, [&](Range tile) {
      lines.gather({samples.begin() + tile.begin, samples.begin() + tile.end}, true);
      lines.add({0, tile.end - tile.begin}, ones.data(), &found(0, piece));
      lines.add_squares({0, tile.end - tile.begin}, ones.data(), &found(theta.rank, piece));
    });
  });
  sums.setZero();
  squares.setZero();
  for (Eigen::Index piece = 0; piece < count; ++piece) {
    const int b = batch[pieces[piece][0]];
    sums.col(b) += found.col(piece).head(theta.rank);
    const Eigen::Map<Eigen::MatrixXd> lower(&found(theta.rank, piece), theta.rank, theta.rank);
    Eigen::Map<Eigen::MatrixXd>(&squares(0, b), theta.rank, theta.rank) +=
        Eigen::MatrixXd(lower.selfadjointView<Eigen::Lower>());
  }
}

Regression::Regression(const Design& design, int thread, Watch& watch)
    : design_(design),
      thread_(thread),
      watch_(watch),
      rank_(design.theta.rank),
      seen_(design.theta),
      missing_(design.theta),
      sums_(Eigen::MatrixXd::Zero(design.theta.stride, design.sums.cols())),
      mean_(cpu::kTileLines),
      inverse_mean_(cpu::kTileLines),
      weight_(cpu::kTileLines),
      batch_(cpu::kTileLines) {}

// Calls use(tile, mu, weight) for each tile of some cells, where it is to set their weights.
template <class Use>
void Regression::over_cells(const Lines& lines, const Observations& cells, Use use) {
  cpu::for_tiles({0, cells.size()}, [&](Range tile) {
    const int size = tile.end - tile.begin;
    lines.multiply(tile, w_.data(), mean_.data());
    mean_.head(size) = mean_.head(size).max(kLeastMean);
    for (int t = 0; t < size && has_factors(); ++t)
      batch_[t] = design_.batch[cells.sample[tile.begin + t]];
    use(tile, mean_.head(size), weight_.head(size));
    if (tile.begin % (64 * cpu::kTileLines) == cpu::kTileLines) watch_.check();
  });
}

void Regression::clear(Squares& squares) const {
  squares.sum.setZero(rank_, rank_);
  squares.by_batch.setZero(sums_.rows(), sums_.cols());
}

// Adds a tile, and uses up its weights.
void Regression::add_squares(const Lines& lines, Range tile, Squares& squares) {
  lines.add_squares(tile, weight_.data(), squares.sum.data());
  if (!has_factors()) return;
  weight_.head(tile.end - tile.begin) *= mean_.head(tile.end - tile.begin);
  lines.scatter(tile, weight_.data(), batch_.data(), squares.by_batch.data());
}

// Adds the non-zeros to the slope, and to the squares of that kind.
void Regression::add_on_gpu(cuda::Squaring squaring) {
  watch_.check();
  const auto found = design_.gpu->add_up(thread_, squaring, w_.data(), factors_.data());
  const Eigen::Map<const Eigen::MatrixXd> lines(found.lines, found.stride, found.count);
  slope_ += lines.col(0).head(rank_);
  if (squaring == cuda::Squaring::kNone) return;
  Squares& squares = squaring == cuda::Squaring::kMeat ? meat_ : information_;
  squares.sum += lines.block(0, 1, rank_, rank_);
  if (has_factors())
    squares.by_batch.topRows(rank_) += lines.block(0, 1 + rank_, rank_, sums_.cols());
}

// use() is the CPU's way of doing that.
template <class Use>
void Regression::over_seen(const Observations& seen, cuda::Squaring squaring, Use use) {
  on_gpu_ ? add_on_gpu(squaring) : over_cells(seen_, seen, use);
}

// G follows w, so a sample tells of w only through theta - mu drift, where the drift is the slope
// of -log G in w. This makes the sum one of the squares of that, and adds the prior's part but for
// kPrior / w^2.
void Regression::allow_for_factors(Squares& squares) const {
  if (!has_factors()) return;
  const Eigen::VectorXd pull = prior_.cwiseQuotient(w_);
  for (Eigen::Index b = 0; b < sums_.cols(); ++b) {
    auto own = squares.by_batch.col(b).head(rank_);
    own += pull.cwiseProduct(sums().col(b));
    own -= (own.dot(w_) + kPrior) / 2 * inverse_[b] * sums().col(b);
  }
  seen_.subtract_products(squares.by_batch.data(), sums_.data(), static_cast<int>(sums_.cols()),
                          inverse_.data(), squares.sum.data());
}

// The slope is the sum of theta (y / mu - G), and the information that of theta theta' y / mu^2.
// That is estimated from one in so many of the cells.
void Regression::measure(const Observations& seen, int one_in) {
  slope_ = -exposure_;
  clear(information_);
  over_seen(seen, cuda::Squaring::kInformation, [&](Range tile, const auto& mean, auto weight) {
    const auto inverse = inverse_mean_.head(mean.size()) = mean.inverse();
    weight = counts_of(seen, tile) * inverse;
    seen_.add(tile, weight_.data(), slope_.data());
    weight *= inverse * one_in;
    add_squares(seen_, {tile.begin, tile.begin + (tile.end - tile.begin) / one_in}, information_);
  });
  allow_for_factors(information_);
}

void Regression::update_factors() {
  if (!has_factors()) return;
  inverse_.noalias() = sums().transpose() * w_;
  inverse_ = (inverse_.array() + kPrior).inverse();
  factors_ = (counts_.array() + kPrior) * inverse_.array();
  exposure_.noalias() = sums() * factors_;
}

void Regression::start(const Eigen::VectorXd& guess, const Observations& seen,
                       const Observations& missing) {
  auto observed = sums_.topRows(rank_);
  observed = design_.sums;
  for (const int j : missing.sample) {
    observed.col(design_.batch[j]) -=
        Eigen::Map<const Eigen::VectorXf>(design_.theta.line(j), rank_).cast<double>();
  }
  // A component that no observed sample has gets a huge weight, with a variance to match.
  observed = observed.cwiseMax(1e-6);
  factors_.setOnes(sums_.cols());
  exposure_ = observed.rowwise().sum();
  prior_ = kPrior * exposure_.cwiseInverse();
  counts_.noalias() = observed.transpose() * prior_;
  for (int t = 0; t < seen.size() && has_factors(); ++t)
    counts_[design_.batch[seen.sample[t]]] += seen.count[t];

  // Newton's steps are slow to leave a weight near zero, so each gains about its error.
  const double total = counts_of(seen, {0, seen.size()}).sum();
  // With factors there can be several optima, and the guess would choose the fit's own.
  w_ = guess.array() * (has_factors() ? 0.0 : 1.0) + 1e-100;
  w_ *= total / exposure_.dot(w_);
  w_ = w_.array() + prior_.array() + std::sqrt(total) / exposure_.sum();
  update_factors();
}

// One of EM, which never loses.
void Regression::take_plain_step(const Observations& seen) {
  slope_.setZero(rank_);
  over_seen(seen, cuda::Squaring::kNone, [&](Range tile, const auto& mean, auto weight) {
    weight = counts_of(seen, tile) / mean;
    seen_.add(tile, weight_.data(), slope_.data());
  });
  w_.array() *= (kPrior / w_.array() + slope_.array()) / exposure_.array();
  update_factors();
}

// One of Newton's. Gives its squared length, in standard errors.
double Regression::take_step(const Eigen::VectorXd& slope) {
  // At the optimum -slope = kPrior / w. With the larger of the two as the prior's pull, a weight on
  // its way to nearly zero gets there in one of Newton's steps, and does not cross.
  factor_ = information_.sum;
  factor_.diagonal().array() += (-slope.array()).max(kPrior / w_.array()) / w_.array();
  factorise(factor_);
  const Eigen::VectorXd whole = slope.array() + kPrior / w_.array();
  Eigen::VectorXd step = whole;
  solve(factor_, step);
  w_ = (w_ + step).cwiseMax(0.1 * w_).cwiseMax(kPrior * exposure_.cwiseInverse());
  return step.dot(whole);
}

// A step of squared length d changes the means of n cells by a share of about sqrt(d / n). While
// that is small, the information stays as it is and gives the slope, so further steps need no
// cells. That fails with factors, which can make up for a large change.
void Regression::estimate(const Observations& seen) {
  const bool steady = seen.size() > 300 && !has_factors();
  const double settled = steady ? 0.025 * std::sqrt(seen.size()) : kSettled;
  double length = std::numeric_limits<double>::infinity();
  for (int steps = 0; steps < kMostSteps && length > settled; ++steps) {
    for (int plain = steps == 0 ? 3 : 1; plain > 0 && has_factors(); --plain) take_plain_step(seen);
    const bool rough = steps == 0 && steady && !on_gpu_ && seen.size() > 200 * rank_;
    measure(seen, rough ? 4 : 1);
    const Eigen::VectorXd from = w_;
    length = take_step(slope_);
    double next = steady && length < 0.05 * seen.size() ? length : 0;
    for (int more = 0; more < 10 && next > kSettled; ++more)
      next = take_step(slope_ - information_.sum.selfadjointView<Eigen::Lower>() * (w_ - from));
    update_factors();
    if (rough) length = std::numeric_limits<double>::infinity();
  }
  if (!steady) measure(seen, 1);
}

// The meat has the weights (y / mu - G)^2. This is its value if every observed y were zero.
void Regression::start_meat(const Observations& missing) {
  clear(meat_);
  for (Eigen::Index b = 0; b < sums_.cols(); ++b) {
    const double weight = factors_[b] * factors_[b];
    const Eigen::Map<const Eigen::MatrixXd> square(&design_.squares(0, b), rank_, rank_);
    meat_.sum += weight * square;
    if (has_factors()) meat_.by_batch.col(b).head(rank_).noalias() = weight * square * w_;
  }
  missing_.gather(missing.sample, true);
  over_cells(missing_, missing, [&](Range tile, const auto& /*mean*/, auto weight) {
    for (int t = 0; t < weight.size(); ++t) weight[t] = -std::pow(factors_[batch_[t]], 2);
    add_squares(missing_, tile, meat_);
  });
}

void Regression::find_variance(const Observations& seen, const Observations& missing) {
  start_meat(missing);
  over_seen(seen, cuda::Squaring::kMeat, [&](Range tile, const auto& mean, auto weight) {
    weight = counts_of(seen, tile) / mean;
    for (int t = 0; t < weight.size(); ++t) weight[t] *= weight[t] - 2 * factors_[batch_[t]];
    add_squares(seen_, tile, meat_);
  });
  const double of_total = w_.dot(meat_.by_batch.topRows(rank_).rowwise().sum()) + kPrior * rank_;
  allow_for_factors(meat_);
  for (Squares* squares : {&information_, &meat_})
    squares->sum.diagonal().array() += kPrior / w_.array().square();
  factorise(information_.sum);
  variance_ = meat_.sum.selfadjointView<Eigen::Lower>();
  solve(information_.sum, variance_);
  variance_.transposeInPlace();
  solve(information_.sum, variance_);
  if (has_factors()) scale_by_total(of_total);
}

void Regression::run(const Eigen::VectorXd& guess, const Observations& seen,
                     const Observations& missing) {
  // The meat is a difference, which loses as many digits as the counts have.
  constexpr double kLargeSquare = 100;
  const bool precise =
      counts_of(seen, {0, seen.size()}).square().sum() > kLargeSquare * seen.size();
  // With less work than this, a thread has ended before the GPU could answer.
  constexpr double kLeastForGpu = 1e5;
  on_gpu_ = design_.gpu && (rank_ + 10.0) * seen.size() > kLeastForGpu;
  on_gpu_ ? design_.gpu->take(thread_, seen, precise) : seen_.gather(seen.sample, precise);
  start(guess, seen, missing);
  estimate(seen);
  find_variance(seen, missing);
}

// The factors can make up for any scale of w, so that is given the variance of the feature's total,
// as it has without them. With none at all, a few tokens in one component would make a marker.
void Regression::scale_by_total(double of_total) {
  const double total = exposure_.dot(w_);
  for (int side = 0; side < 2; ++side) {
    for (Eigen::Index k = 0; k < w_.size(); ++k)
      variance_.col(k) -= exposure_.dot(variance_.col(k)) / total * w_;
    variance_.transposeInPlace();
  }
  variance_.noalias() += of_total / (total * total) * w_ * w_.transpose();
}

}  // namespace bnmf
