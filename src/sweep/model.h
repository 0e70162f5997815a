#pragma once

#include <vector>

namespace bnmf {

// W[, k] ~ Dirichlet(alpha), H[, j] ~ Dirichlet(beta), L[j] ~ Gamma(shape, rate).
struct Prior {
  std::vector<double> alpha;  // one per feature
  std::vector<double> beta;   // one per component
  double shape = 1;
  double rate = 1;
  double clump_mean = 0;  // of log c, which is normal under Gibbs sampling
  double clump_sd = 2;
  double strength = 0;  // the tokens that a sample's neighbours lend it
};

// Every sweep adds about as many tokens to N[feature, component] as the feature has in all.
struct Keyword {
  int feature;
  int component;
};

struct Model {
  int rank = 0;
  Prior prior;
  int known = 0;                    // the first `known` components are fixed
  const double* known_w = nullptr;  // features by `known`, in column-major order
  std::vector<Keyword> keywords;    // of the components that follow the known ones, in their order

  // The negative binomial family: see sweep/tables.h. `known_w` is on the scale of tokens, unless
  // `held_clumps` gives each feature's c, which is then not learned.
  bool negbin = false;
  const double* held_clumps = nullptr;
  bool follows_trend = false;  // whether a point fit's c does
  std::vector<int> outliers;   // features whose c may exceed the trend

  // See sweep/batches.h.
  int batches = 0;
  bool hold_factors = false;

  // The first components, which the model tells apart.
  int set_apart() const { return keywords.empty() ? known : keywords.back().component + 1; }

  // The rows of V. Known components over rho need one even without batches, to normalise them.
  int norms() const {
    return batches > 0 ? batches : static_cast<int>(negbin && known > 0 && held_clumps == nullptr);
  }

  bool learns_factors() const { return batches > 0 && !hold_factors; }
  bool leans() const { return prior.strength > 0; }
  bool is_plain() const { return !negbin && batches == 0 && !leans(); }
};

}  // namespace bnmf
