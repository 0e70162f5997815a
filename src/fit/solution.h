// What a member has learned, on the host.
#pragma once

#include <vector>

#include "data/sums.h"
#include "fit/score.h"
#include "sweep/engine.h"

namespace bnmf {

// All but the margins are empty where the model lacks them.
struct Solution {
  Margins margins;
  std::vector<double> clumps;     // c, for each feature
  std::vector<float> factors;     // G, with the batches of a feature side by side
  std::vector<float> correction;  // W is in proportion to this times alpha + N
};

Solution read_solution(Engine& engine, int member, const Schedule& schedule);

// The correction follows from the rest, once a phase that learns has begun.
void write_solution(Engine& engine, int member, const Schedule& schedule, const Solution& solution);

// The same for every member.
std::vector<Solution> read_solutions(Engine& engine);
void write_solutions(Engine& engine, const std::vector<Solution>& solutions);

// The posterior means, as the factors of the expected tables: W transposed, and H L / V.
struct Means {
  Means(const Problem& problem, const Solution& solution);

  // For the samples from `first_sample` on.
  Product product(int first_sample) const;

  int rank;
  int batches;
  const int* batch;
  std::vector<double> w;
  std::vector<double> h;
  std::vector<double> factors;
  std::vector<double> sizes;  // L
};

// Over the observed cells of all workers, under the model's family.
double log_likelihood(const Problem& problem, const Solution& solution, int threads, Watch& watch);

// A problem with every sum that its model needs.
class SummedProblem {
 public:
  SummedProblem(const Problem& problem, Watch& watch, int threads = 1);
  SummedProblem(const SummedProblem&) = delete;
  SummedProblem& operator=(const SummedProblem&) = delete;

  const Problem& operator*() const { return problem_; }

 private:
  Sums sums_;
  Problem problem_;
};

}  // namespace bnmf
