// One chain's draws of what the samples share, on the host.
#pragma once

#include <map>
#include <vector>

#include "attribution/cohort.h"
#include "random/samplers.h"

namespace bnmf::attribution {

class ParameterChain {
 public:
  // The plan and the cohort must outlive it.
  ParameterChain(const Plan& plan, const Cohort& cohort, int chain);

  const Parameters& now() const { return now_; }
  const std::vector<double>& trace() const { return trace_; }

  // This chain's parts of the arrays of Chains.
  void write(float* catalogue, ActivityPrior* prior, float* size, float* trial_sizes) const;

  void draw(const float* survey, std::int64_t sweep);

 private:
  void draw_activity_prior(Stream& stream, const double* sums);
  void draw_size(Stream& stream, const double* fits);
  void draw_adjustment(Stream& stream, const double* observed, const double* expected);
  void update_last(const double* observed, const double* expected);
  double size_at(int rung) const;
  double saturated_fit(int rung);

  // Rungs of a ladder, evenly spaced, among which the present one has a random place. Drawing one
  // of them by its density is then a Gibbs step.
  struct Window {
    int first = 0;
    int spacing = 0;
    int at(int trial) const { return first + spacing * trial; }
  };
  static Window window_about(Stream& stream, int rung);

  const Plan& plan_;
  const Cohort& cohort_;
  const Chains& chains_;
  int chain_;
  Parameters now_;
  std::vector<double> log_odds_;  // of pi, which can underflow
  std::vector<double> trace_;
  Window sizes_;
  int trust_rung_ = 0;  // of f
  std::map<int, double> saturated_;
};

}  // namespace bnmf::attribution
