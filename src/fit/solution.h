// What a member has learned, on the host.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "data/sums.h"
#include "fit/score.h"
#include "sweep/engine.h"

namespace bnmf {

struct Solution {
  Margins margins;
  std::map<std::string, std::vector<double>> learned;  // those of sweep/arrays.h that the model has

  // Empty if the model lacks it.
  const std::vector<double>& operator[](const std::string& name) const;
};

Solution read_solution(Engine& engine, int member, const Schedule& schedule);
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
  const double* factors;      // the solution's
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
