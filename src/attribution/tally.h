// One chain's sums over its draws, and the draws that it stores.
#pragma once

#include "attribution/attribution.h"

namespace bnmf::attribution {

class Tally {
 public:
  // The plan must outlive it.
  explicit Tally(const Plan& plan);

  // `activity` has a line for each sample.
  void add(const float* activity, int stride, const Parameters& parameters, bool store);

  // What the stored draws will take in R.
  double bytes() const;

  // Keeps the first, third, fifth and so on.
  void halve();

  // Takes their stored draws.
  static Posterior combine(std::vector<Tally>& tallies);

 private:
  // Of one share.
  struct Sums {
    double halves[2];
    double squares;
    double present;
  };

  double yield(const Parameters& parameters, int k, int j) const;
  static Parameters average(const std::vector<Tally>& tallies);

  const Plan& plan_;
  int draws_ = 0;
  std::vector<Sums> sums_;
  Parameters parameters_;
  Draw latest_;  // keeps its capacity, so that a stored copy is allocated once
  std::vector<Draw> stored_;
};

}  // namespace bnmf::attribution
