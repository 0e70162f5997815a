// The priors are
//   pi ~ Beta(3 / K, 1)    m ~ Normal(its start, 1.5^2)    s^2 ~ inverse gamma(3, 2)
//   g ~ Gamma(f, f)        log r and log f ~ Normal(log 30, 3^2), within bounds
#include "attribution/parameters.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "attribution/caution.h"

namespace bnmf::attribution {
namespace {

constexpr double kUsualComponents = 3;
constexpr double kMeanVariance = 1.5 * 1.5;

// r and f lie on ladders with this step in the logarithm, so that terms of r alone can be kept.
constexpr double kRung = 0.02;
constexpr double kUsualShape = 30;

using Densities = std::array<double, kSizes>;

double log_shape_prior(double shape) {
  if (shape < 0.1 || shape > 1e6) return -HUGE_VAL;
  const double z = std::log(shape / kUsualShape) / 3;
  return -0.5 * z * z;
}

// By the largest of the log densities plus Gumbel noise.
int draw_trial(Stream& stream, Densities densities) {
  for (double& density : densities) density -= std::log(-std::log(stream.uniform()));
  return static_cast<int>(std::max_element(densities.begin(), densities.end()) - densities.begin());
}

}  // namespace

ParameterChain::ParameterChain(const Plan& plan, const Cohort& cohort, int chain)
    : plan_(plan), cohort_(cohort), chains_(cohort.chains), chain_(chain), now_(plan.start) {
  for (const double p : now_.prevalence) log_odds_.push_back(std::log(p / (1 - p)));
}

void ParameterChain::write(float* catalogue, ActivityPrior* prior, float* size,
                           float* trial_sizes) const {
  constexpr double kRootTwoPi = 2.5066282746310005;
  for (int k = 0; k < plan_.rank; ++k) {
    const double* given = profile(plan_, now_, k);
    float* line = catalogue + line_offset(chains_.feature_stride, k);
    for (int i = 0; i < chains_.features; ++i) {
      line[i] = static_cast<float>(given[i] * now_.adjustment[i]);
    }
  }
  for (std::size_t at = 0; at < log_odds_.size(); ++at) {
    const double s = now_.spread[at];
    prior[at] = {static_cast<float>(log_odds_[at] - std::log(s * kRootTwoPi)),
                 static_cast<float>(now_.mean[at]), static_cast<float>(0.5 / (s * s))};
  }
  *size = static_cast<float>(now_.size);
  for (int trial = 0; trial < kSizes; ++trial) {
    trial_sizes[trial] = static_cast<float>(size_at(sizes_.at(trial)));
  }
}

void ParameterChain::draw(const float* survey, std::int64_t sweep) {
  const SurveyLayout at(chains_);
  Stream stream(plan_.seed, subsequence(Purpose::kFeatureDraw, chain_, sweep), 0);
  // The samples first find their components under the starting prior, which would otherwise learn
  // the mistakes of their start.
  const bool settled = 5 * sweep >= 2 * std::min<std::int64_t>(plan_.warmup, 100);
  std::vector<double> sums(at.size);
  for (int bundle = 0; bundle < chains_.bundles; ++bundle) {
    const float* line = survey + line_offset(at.size, bundle);
    for (int n = 0; n < at.size; ++n) sums[n] += line[n];
  }
  if (settled) draw_activity_prior(stream, sums.data());
  if (plan_.discover) update_last(&sums[at.last_observed], &sums[at.last_expected]);
  draw_size(stream, &sums[at.fits]);
  // A wrong catalogue must be adjusted before components are learnt for its fault.
  const bool adjusting = plan_.adjust && (settled || (plan_.cautious && sweep >= 20));
  if (adjusting) draw_adjustment(stream, &sums[at.observed], &sums[at.expected]);
}

void ParameterChain::draw_activity_prior(Stream& stream, const double* sums) {
  const SurveyLayout at(chains_);
  for (int k = 0; k < plan_.rank; ++k) {
    const double n = sums[at.present + k];
    const double logs = sums[at.logs + k];
    const double with = log_gamma_draw(stream, kUsualComponents / plan_.rank + n);
    log_odds_[k] = with - log_gamma_draw(stream, 1 + chains_.filled - n);
    now_.prevalence[k] = 1 / (1 + std::exp(-log_odds_[k]));

    const double variance = now_.spread[k] * now_.spread[k];
    const double precision = 1 / kMeanVariance + n / variance;
    const double m = (plan_.start.mean[k] / kMeanVariance + logs / variance) / precision +
                     normal(stream) / std::sqrt(precision);
    const double squares = std::max(sums[at.squares + k] - 2 * m * logs + n * m * m, 0.0);
    now_.mean[k] = m;
    now_.spread[k] = std::sqrt((2 + squares / 2) / large_gamma(stream, 3 + n / 2));
  }
}

ParameterChain::Window ParameterChain::window_about(Stream& stream, int rung) {
  const int spacing = 1 << stream.word() % 6;
  return {rung - spacing * static_cast<int>(stream.word() % kSizes), spacing};
}

double ParameterChain::size_at(int rung) const { return plan_.start.size * std::exp(kRung * rung); }

// The log-likelihood at mu = X + kBackground, but for the factorials of the counts.
double ParameterChain::saturated_fit(int rung) {
  const auto [place, fresh] = saturated_.try_emplace(rung, 0.0);
  if (!fresh) return place->second;
  const double r = size_at(rung);
  const double log_gamma_r = log_gamma(r);
  for (const auto& [x, cells] : cohort_.histogram) {
    const double mean = x + kBackground;
    place->second += cells * (log_gamma(x + r) - log_gamma_r - x * std::log1p(r / mean) -
                              r * std::log1p(mean / r));
  }
  return place->second;
}

void ParameterChain::draw_size(Stream& stream, const double* fits) {
  Densities densities;
  for (int trial = 0; trial < kSizes; ++trial) {
    const int rung = sizes_.at(trial);
    densities[trial] = log_shape_prior(size_at(rung)) + saturated_fit(rung) + fits[trial];
    if (plan_.cautious && size_at(rung) > kCautiousSize) densities[trial] = -HUGE_VAL;
  }
  const int trial = draw_trial(stream, densities);
  const int rung = sizes_.at(trial);
  trace_.push_back(saturated_fit(rung) + fits[trial]);
  now_.size = size_at(rung);
  sizes_ = window_about(stream, rung);
}

// Counts with the weights r / (mu + r) have about the likelihood of Poisson counts, to which the
// prior of g is conjugate. So f is drawn with g integrated out, and then g.
void ParameterChain::draw_adjustment(Stream& stream, const double* observed,
                                     const double* expected) {
  std::vector<double>& g = now_.adjustment;
  const Window window = window_about(stream, trust_rung_);
  Densities densities;
  for (int trial = 0; trial < kSizes; ++trial) {
    const double f = kUsualShape * std::exp(kRung * window.at(trial));
    densities[trial] = log_shape_prior(f) + chains_.features * (f * std::log(f) - log_gamma(f));
    for (int i = 0; i < chains_.features; ++i) {
      const double shape = f + observed[i];
      densities[trial] += log_gamma(shape) - shape * std::log(f + expected[i] / g[i]);
    }
  }
  trust_rung_ = window.at(draw_trial(stream, densities));
  const double f = kUsualShape * std::exp(kRung * trust_rung_);
  for (int i = 0; i < chains_.features; ++i) {
    const double held = f + (plan_.cautious ? kCautiousHold * expected[i] / g[i] : 0);
    const double drawn =
        std::exp(log_gamma_draw(stream, held + observed[i])) / (held + expected[i] / g[i]);
    g[i] = std::clamp(drawn, 1e-3, 1e3);
  }
}

// A step of EM, under the same weights. Half a token keeps every feature open.
void ParameterChain::update_last(const double* observed, const double* expected) {
  std::vector<double>& last = now_.last;
  const double prior = 0.5 * chains_.features;
  for (int i = 0; i < chains_.features; ++i) {
    last[i] = (observed[i] + 0.5) / (expected[i] / last[i] + prior);
  }
  const double sum = std::accumulate(last.begin(), last.end(), 0.0);
  for (double& weight : last) weight /= sum;
}

}  // namespace bnmf::attribution
