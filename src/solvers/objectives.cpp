#include "solvers/objectives.h"

#include <numeric>

namespace bnmf {
namespace {

double sum(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

double sum_log_gamma(const std::vector<double>& values) {
  double total = 0;
  for (const double value : values) total += log_gamma(value);
  return total;
}

template <class Term>
double over_samples(const Problem& problem, Term term) {
  double total = 0;
  for (int j = 0; j < problem.counts.samples; ++j) total += term(problem.sample_totals[j]);
  return total;
}

double bound_offset(const Problem& problem) {
  const Prior& prior = problem.prior;
  const double beta_sum = sum(prior.beta);
  return problem.rank * (log_gamma(sum(prior.alpha)) - sum_log_gamma(prior.alpha)) +
         problem.counts.samples * (log_gamma(beta_sum) - sum_log_gamma(prior.beta)) -
         over_samples(problem, [&](double n) { return log_gamma(beta_sum + n); }) +
         size_terms(problem);
}

double means_offset(const Problem& problem) {
  const Prior& prior = problem.prior;
  const double beta_sum = sum(prior.beta);
  return over_samples(problem, [&](double n) {
    const double size = (prior.shape + n) / (prior.rate + 1);
    return (n > 0 ? n * logarithm(size / (beta_sum + n)) : 0) - size;
  });
}

}  // namespace

double size_terms(const Problem& problem) {
  const double a = problem.prior.shape;
  const double b = problem.prior.rate;
  return problem.counts.samples * (a * logarithm(b) - log_gamma(a)) +
         over_samples(problem,
                      [&](double n) { return log_gamma(a + n) - (a + n) * std::log1p(b); });
}

double objective_offset(const Problem& problem, Rule rule) {
  switch (rule) {
    case Rule::kVb:
      return bound_offset(problem) - problem.log_factorials;
    case Rule::kEm:
      return -problem.tokens - problem.log_factorials;
    case Rule::kScoreMeans:
      return means_offset(problem) - problem.log_factorials;
    default:
      return 0;
  }
}

}  // namespace bnmf
