#include "fit/solution.h"

#include <limits>

#include "sweep/joint.h"
#include "sweep/transfer.h"

namespace bnmf {
namespace {

// Divides each column of some lines by its sum.
void normalise_components(std::vector<double>& lines, int rank) {
  std::vector<double> totals(rank);
  for (auto line = lines.begin(); line != lines.end(); line += rank) {
    for (int k = 0; k < rank; ++k) totals[k] += line[k];
  }
  for (auto line = lines.begin(); line != lines.end(); line += rank) {
    for (int k = 0; k < rank; ++k) line[k] = larger(line[k] / totals[k], kSmallestWeight);
  }
}

}  // namespace

const std::vector<double>& Solution::operator[](const std::string& name) const {
  static const std::vector<double> none;
  const auto found = learned.find(name);
  return found == learned.end() ? none : found->second;
}

Solution read_solution(Engine& engine, int member, const Schedule& schedule) {
  const State state = engine.state(member);
  Solution solution{read_margins(engine, member, schedule), {}};
  for_arrays_with(state, kLearned, [&](auto* pointer, const Array& array) {
    const auto values = read_rows(engine, pointer, rows_of(state, array.rows), array.width);
    solution.learned[array.name].assign(values.begin(), values.end());
  });
  return solution;
}

void write_solution(Engine& engine, int member, const Schedule& schedule,
                    const Solution& solution) {
  const State state = engine.state(member);
  write_margins(engine, member, schedule, solution.margins);
  for_arrays_with(state, kStarts, [&](auto* pointer, const Array& array) {
    if (const std::vector<double>& values = solution[array.name]; !values.empty())
      write_rows(engine, values.data(), pointer, rows_of(state, array.rows), array.width);
  });
}

std::vector<Solution> read_solutions(Engine& engine) {
  std::vector<Solution> solutions;
  for (const Schedule& schedule : engine.schedules())
    solutions.push_back(read_solution(engine, static_cast<int>(solutions.size()), schedule));
  return solutions;
}

void write_solutions(Engine& engine, const std::vector<Solution>& solutions) {
  const std::vector<Schedule> schedules = engine.schedules();
  for (int member = 0; member < engine.members(); ++member)
    write_solution(engine, member, schedules[member], solutions[member]);
}

Means::Means(const Problem& problem, const Solution& solution)
    : rank(problem.model.rank),
      batches(problem.model.batches),
      batch(problem.data.batch),
      w(solution.margins.features.begin(), solution.margins.features.end()),
      h(solution.margins.samples.begin(), solution.margins.samples.end()),
      factors(solution["factors"].data()),
      sizes(problem.data.counts.samples) {
  const Model& model = problem.model;
  const Prior& prior = model.prior;
  const int features = problem.data.counts.features;
  const std::vector<double>& clumps = solution["clumps"];
  const std::vector<double>& correction = solution["correction"];
  for (int i = 0; i < features; ++i) {
    const std::size_t at = line_offset(rank, i);
    const double rho = model.negbin ? std::expm1(clumps[i]) / clumps[i] : 1;
    for (int k = 0; k < model.known; ++k)
      w[at + k] = model.known_w[line_offset(features, k) + i] / rho;
    for (int k = model.known; k < rank; ++k)
      w[at + k] = (w[at + k] + prior.alpha[i]) * (batches > 0 ? correction[at + k] : 1);
  }
  normalise_components(w, rank);

  std::vector<double> norms(line_offset(rank, batches));
  for (int i = 0; i < features; ++i) {
    for (int b = 0; b < batches; ++b) {
      for (int k = 0; k < rank; ++k)
        norms[line_offset(rank, b) + k] +=
            w[line_offset(rank, i) + k] * factors[line_offset(batches, i) + b];
    }
  }
  const double beta_sum = sum_of(prior.beta);
  const std::vector<double>& lent = solution["lent"];
  for (std::size_t j = 0; j < sizes.size(); ++j) {
    double* own = &h[line_offset(rank, j)];
    double n = 0;
    for (int k = 0; k < rank; ++k) n += own[k];
    sizes[j] = (prior.shape + n) / (prior.rate + 1);
    for (int k = 0; k < rank && !lent.empty(); ++k) {
      own[k] += lent[line_offset(rank, j) + k];
      n += lent[line_offset(rank, j) + k];
    }
    for (int k = 0; k < rank; ++k) {
      own[k] = (own[k] + prior.beta[k]) * sizes[j] / (beta_sum + n);
      if (batches > 0) own[k] /= norms[line_offset(rank, batch[j]) + k];
    }
  }
}

Product Means::product(int first_sample) const {
  return {w.data(), h.data() + line_offset(rank, first_sample),  rank, batches,
          factors,  batches > 0 ? batch + first_sample : nullptr};
}

double log_likelihood(const Problem& problem, const Solution& solution, int threads, Watch& watch) {
  const Data& data = problem.data;
  const Means means(problem, solution);
  const double* clumps = problem.model.negbin ? solution["clumps"].data() : nullptr;
  std::vector<double> sum{-sum_of(means.sizes)};
  if (data.missing_by_sample.non_zeros > 0)
    sum[0] += sum_power_product(data.missing_by_sample, 1, means.product(0), threads, watch);
  data.for_each_block(watch, [&](const Counts& counts, const SampleBlock& block) {
    sum[0] += sum_log_mass(counts, means.product(block.first_sample), clumps, threads, watch);
  });
  problem.partition.add_up(sum);
  return sum[0] - data.log_factorials;
}

// Under the negative binomial a cell's first token is a table, and the sweeps tally the others.
SummedProblem::SummedProblem(const Problem& problem, Watch& watch, int threads)
    : sums_(problem.data, problem.partition, problem.model.hold_factors ? 0 : problem.model.batches,
            problem.model.negbin ? 1 : std::numeric_limits<double>::infinity(), watch, threads),
      problem_{sums_.describe(problem.data), problem.model, problem.partition} {}

}  // namespace bnmf
