// One feature's regression. With mu = theta' w, and G the feature's factor in each sample's batch,
// its estimate maximises
//   sum (y log G mu - G mu) + sum prior[k, b] log G[b] w[k] + kPrior sum (log G - G),
// where each component's kPrior tokens are spread over the batches as its theta is. The best G for
// a given w has a closed form, so Newton's steps are in w alone. A single batch has G = 1.
#pragma once

#include <memory>
#include <vector>

#include "base/eigen.h"
#include "base/pool.h"
#include "markers/by_feature.h"
#include "markers/cuda/cell_sums.h"
#include "markers/lines.h"

namespace bnmf {

// What the regressions of a part share.
struct Design {
  Design(const Theta& lines, const int* batch_of, int batches);

  // Brings the sums, and any GPU, into line with theta.
  void add_up(Pool& pool);

  const Theta& theta;
  const int* batch;
  // A column for each batch: the sum of theta, and that of theta theta'.
  Eigen::MatrixXd sums, squares;
  std::unique_ptr<cuda::CellSums> gpu;  // if there is one to use
};

// The work space of one thread.
class Regression {
 public:
  // Tokens that the prior gives a feature in each component, and in each batch.
  static constexpr double kPrior = 0.1;

  Regression(const Design& design, int thread, Watch& watch);

  // The `guess` is of w up to a factor, or all zeros. It only saves steps.
  void run(const Eigen::VectorXd& guess, const Observations& seen, const Observations& missing);

  const Eigen::VectorXd& w() const { return w_; }
  // With that of the factors in it.
  const Eigen::MatrixXd& variance() const { return variance_; }

 private:
  // Weighted sums of theta theta', in the lower half, and of mu theta, as a line for each batch.
  struct Squares {
    Eigen::MatrixXd sum, by_batch;
  };

  bool has_factors() const { return sums_.cols() > 1; }
  auto sums() const { return sums_.topRows(rank_); }
  template <class Use>
  void over_cells(const Lines& lines, const Observations& cells, Use use);
  void clear(Squares& squares) const;
  void add_squares(const Lines& lines, Range tile, Squares& squares);
  void add_on_gpu(cuda::Squaring squaring);
  template <class Use>
  void over_seen(const Observations& seen, cuda::Squaring squaring, Use use);
  void allow_for_factors(Squares& squares) const;
  void measure(const Observations& seen, int one_in);
  void take_plain_step(const Observations& seen);
  double take_step(const Eigen::VectorXd& slope);
  void update_factors();
  void start(const Eigen::VectorXd& guess, const Observations& seen, const Observations& missing);
  void estimate(const Observations& seen);
  void start_meat(const Observations& missing);
  void find_variance(const Observations& seen, const Observations& missing);
  void scale_by_total(double of_total);

  const Design& design_;
  int thread_;
  Watch& watch_;
  int rank_;
  bool on_gpu_ = false;  // for this feature
  Lines seen_, missing_;
  Squares information_, meat_;
  Eigen::MatrixXd factor_, variance_;
  Eigen::MatrixXd sums_;      // of theta over the observed samples, as a line for each batch
  Eigen::VectorXd prior_;     // what turns those sums into the prior's tokens
  Eigen::VectorXd counts_;    // of each batch: the sum of y and of the prior's tokens,
  Eigen::VectorXd inverse_;   // one over kPrior plus the sum of mu,
  Eigen::VectorXd factors_;   // and G
  Eigen::VectorXd exposure_;  // the sum of G theta
  Eigen::VectorXd w_, slope_;
  Eigen::ArrayXd mean_, inverse_mean_, weight_;  // of the cells of a tile
  std::vector<int> batch_;
};

}  // namespace bnmf
