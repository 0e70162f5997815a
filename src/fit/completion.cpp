#include "fit/completion.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "fit/place.h"
#include "sweep/joint.h"
#include "sweep/sweeps.h"
#include "sweep/transfer.h"

namespace bnmf {
namespace {

constexpr int kMostPlacingSweeps = 200;
constexpr double kPlacingTolerance = 5e-4;

std::vector<int> once_for_each_part(const std::vector<int>& samples) {
  std::vector<int> repeated;
  for (const int j : samples) repeated.insert(repeated.end(), kFeatureParts, j);
  return repeated;
}

// A model's components as each batch sees them. A group is a batch and a part.
class Components {
 public:
  Components(const Model& model, const double* factors, const int* parts, int features)
      : rank_(model.rank),
        batches_(std::max(model.batches, 1)),
        factors_(model.batches > 0 ? factors : nullptr),
        w_(line_offset(rank_, features)),
        rho_(features, 1),
        tables_(line_offset(rank_, groups())),
        tokens_(tables_.size()) {
    for (int i = 0; i < features; ++i) {
      if (model.negbin) rho_[i] = std::expm1(model.held_clumps[i]) / model.held_clumps[i];
      double* w = &w_[line_offset(rank_, i)];
      for (int k = 0; k < rank_; ++k) w[k] = model.known_w[line_offset(features, k) + i];
      for (int b = 0; b < batches_; ++b) {
        const std::size_t at = line_offset(rank_, b * kFeatureParts + parts[i]);
        const double own = factor(i, b);
        for (int k = 0; k < rank_; ++k) {
          tables_[at + k] += w[k] * own;
          tokens_[at + k] += w[k] * own * rho_[i];
        }
      }
    }
  }

  int groups() const { return batches_ * kFeatureParts; }

  double factor(int feature, int batch) const {
    return factors_ != nullptr ? factors_[line_offset(batches_, feature) + batch] : 1;
  }

  // 1 / V over the other parts, a line for each group. A component that they hardly show would
  // have a huge weight, which the prior's share of a sample, `prior`, keeps in bounds.
  std::vector<double> inverse_norms(double prior) const {
    std::vector<double> lines(tables_.size());
    for (int group = 0; group < groups(); ++group) {
      for (int k = 0; k < rank_; ++k) {
        double all = 1e-30;
        for (int part = 0; part < kFeatureParts; ++part)
          all += tables_[line_offset(rank_, group - group % kFeatureParts + part) + k];
        const std::size_t at = line_offset(rank_, group) + k;
        lines[at] = 1 / (all - tables_[at] + prior * all);
      }
    }
    return lines;
  }

  // The tokens that a sample with these weights expects in a feature, or in a whole part.
  double in_feature(const double* weights, int i, int batch) const {
    const double* w = &w_[line_offset(rank_, i)];
    return std::inner_product(w, w + rank_, weights, 0.0) * factor(i, batch) * rho_[i];
  }
  double in_part(const double* weights, int group) const {
    return std::inner_product(weights, weights + rank_, &tokens_[line_offset(rank_, group)], 0.0);
  }

 private:
  int rank_;
  int batches_;
  const double* factors_;
  std::vector<double> w_;  // a line for each feature
  std::vector<double> rho_;
  std::vector<double> tables_;  // W'G over a part, a line for each group
  std::vector<double> tokens_;  // (W rho)'G
};

// To the sweep a group is a batch, whose V leaves the part out. So no cell has to be missing.
std::vector<float> place_groups(const Problem& problem, const Components& components,
                                const std::vector<double>& inverse_norms, Backend& backend) {
  const std::unique_ptr<Engine> engine = placing_engine(problem, backend);
  const State state = engine->state(0);
  const int groups = components.groups();
  write_rows(*engine, inverse_norms.data(), state.batches.inverse_norms, groups,
             {state.rank, state.stride});
  std::vector<float> factors;
  for (int i = 0; i < state.features.lines; ++i) {
    for (int b = 0; b < groups / kFeatureParts; ++b)
      factors.insert(factors.end(), kFeatureParts, static_cast<float>(components.factor(i, b)));
  }
  engine->copy(state.batches.factors, factors.data(), factors.size() * sizeof(float));
  Phase phase{collapsed_rule(problem.model), kMostPlacingSweeps, kPlacingTolerance, true};
  phase.streak = 10;
  return place(*engine, phase, false).margins;
}

}  // namespace

Completion::Completion(const Data& data, const std::vector<int>& samples, const int* parts,
                       Watch& watch)
    : parts_(parts),
      whole_(data, samples, watch),
      reduced_(data, once_for_each_part(samples), watch,
               [=](int place, int i) { return parts[i] == place % kFeatureParts; }),
      sums_(reduced_.data(), {}, 0, 0, watch) {
  for (const int j : samples) {
    for (int part = 0; part < kFeatureParts; ++part)
      groups_.push_back((data.batch != nullptr ? data.batch[j] : 0) * kFeatureParts + part);
  }
}

std::vector<double> Completion::scores(const Model& model, const double* factors, Backend& backend,
                                       Watch& watch) const {
  const Data data = whole_.data();
  const Components components(model, factors, parts_, data.counts.features);
  Problem problem{sums_.describe(reduced_.data()), model, {}};
  problem.data.batch = groups_.data();
  problem.model.batches = components.groups();
  problem.model.hold_factors = true;
  const Prior& prior = model.prior;
  const std::vector<double> inverse_norms = components.inverse_norms(
      sum_of(prior.beta) / (sum_of(prior.beta) + prior.shape / prior.rate));
  const std::vector<float> margins = place_groups(problem, components, inverse_norms, backend);

  const int rank = model.rank;
  const Counts& counts = data.counts;
  const Counts& missing = data.missing_by_sample;
  std::vector<double> scores(counts.samples);
  std::vector<double> weights(line_offset(rank, kFeatureParts));
  for (int j = 0; j < counts.samples; ++j) {
    const std::size_t first = line_offset(kFeatureParts, j);
    const int batch = groups_[first] / kFeatureParts;
    double expected[kFeatureParts];
    for (int part = 0; part < kFeatureParts; ++part) {
      double* own = &weights[line_offset(rank, part)];
      for (int k = 0; k < rank; ++k) {
        own[k] = (margins[line_offset(rank, first + part) + k] + prior.beta[k]) *
                 inverse_norms[line_offset(rank, groups_[first + part]) + k];
      }
      expected[part] = components.in_part(own, groups_[first + part]);
    }
    const auto in_feature = [&](int i) {
      return components.in_feature(&weights[line_offset(rank, parts_[i])], i, batch);
    };
    if (missing.non_zeros > 0) {
      for (int at = missing.start[j]; at < missing.start[j + 1]; ++at)
        expected[parts_[missing.feature[at]]] -= in_feature(missing.feature[at]);
    }
    double tokens = 0;
    for (int at = counts.start[j]; at < counts.start[j + 1]; ++at) {
      const double own = in_feature(counts.feature[at]);
      const double all = larger(larger(expected[parts_[counts.feature[at]]], own), 1e-300);
      scores[j] += counts.value[at] * std::log(own / all);
      tokens += counts.value[at];
    }
    scores[j] /= tokens;
    watch.check();
  }
  return scores;
}

}  // namespace bnmf
