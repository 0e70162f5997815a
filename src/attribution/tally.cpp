#include "attribution/tally.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

#include "attribution/caution.h"

namespace bnmf::attribution {

Tally::Tally(const Plan& plan) : plan_(plan), sums_(line_offset(plan.rank, plan.counts.samples)) {
  const std::vector<double> zeros(plan.start.mean.size());
  const std::vector<double> by_feature(plan.counts.features);
  parameters_ = {zeros, zeros, zeros, by_feature, by_feature};
}

// The tokens that a unit of activity makes in sample j.
double Tally::yield(const Parameters& parameters, int k, int j) const {
  const int features = plan_.counts.features;
  const double* w = profile(plan_, parameters, k);
  double sum = plan_.rest[k];
  for (int i = 0; i < features; ++i) {
    const double opportunity =
        plan_.opportunities == nullptr ? 1 : plan_.opportunities[line_offset(features, j) + i];
    sum += w[i] * parameters.adjustment[i] * opportunity;
  }
  return larger(sum, 1e-30);
}

void Tally::add(const float* activity, int stride, const Parameters& parameters, bool store) {
  const int half = draws_++ < plan_.draws / 2 ? 0 : 1;
  latest_.place.clear();
  latest_.share.clear();
  latest_.size.clear();
  std::vector<int> present(plan_.rank);
  std::vector<double> yields(plan_.rank);
  for (int k = 0; k < plan_.rank; ++k) yields[k] = yield(parameters, k, 0);
  for (int j = 0; j < plan_.counts.samples; ++j) {
    const float* line = activity + line_offset(stride, j);
    int count = 0;
    for (int k = 0; k < plan_.rank; ++k) {
      present[count] = k;  // without a branch, which could not be predicted
      count += line[k] > 0 ? 1 : 0;
    }
    double size = 0;
    for (int n = 0; n < count; ++n) {
      const int k = present[n];
      if (plan_.opportunities != nullptr) yields[k] = yield(parameters, k, j);
      size += line[k] * yields[k];
    }
    latest_.size.push_back(static_cast<float>(size));
    if (plan_.cautious) {
      // No more than the mean, so that one is always left.
      const double least = size * std::min(kCautiousFloor, 0.5 / std::max(count, 1));
      int kept = 0;
      for (int n = 0; n < count; ++n) {
        const double tokens = line[present[n]] * yields[present[n]];
        if (tokens < least) {
          size -= tokens;
        } else {
          present[kept++] = present[n];
        }
      }
      count = kept;
    }
    for (int n = 0; n < count; ++n) {
      const int place = j * plan_.rank + present[n];
      const double share = line[present[n]] * yields[present[n]] / size;
      latest_.place.push_back(place);
      latest_.share.push_back(static_cast<float>(share));
      sums_[place].halves[half] += share;
      sums_[place].squares += share * share;
      sums_[place].present += 1;
    }
  }
  if (store) stored_.push_back(latest_);

  Parameters& sum = parameters_;
  for (std::size_t at = 0; at < sum.mean.size(); ++at) {
    const double m = parameters.mean[at];
    sum.prevalence[at] += parameters.prevalence[at];
    sum.mean[at] += m;
    sum.spread[at] += m * m + parameters.spread[at] * parameters.spread[at];
  }
  for (int i = 0; i < plan_.counts.features; ++i) {
    sum.adjustment[i] += parameters.adjustment[i];
    sum.last[i] += parameters.last[i];
  }
  sum.size += std::log(parameters.size);
}

double Tally::bytes() const {
  std::size_t bytes = 0;
  for (const Draw& draw : stored_) bytes += 12 * draw.share.size() + 8 * draw.size.size() + 4;
  return static_cast<double>(bytes);
}

void Tally::halve() {
  for (std::size_t d = 2; d < stored_.size(); d += 2) stored_[d / 2] = std::move(stored_[d]);
  stored_.resize((stored_.size() + 1) / 2);
}

Parameters Tally::average(const std::vector<Tally>& tallies) {
  const double draws = tallies[0].draws_ * static_cast<double>(tallies.size());
  Parameters mean;
  for (const auto field : {&Parameters::prevalence, &Parameters::mean, &Parameters::spread,
                           &Parameters::adjustment, &Parameters::last}) {
    std::vector<double>& values = mean.*field;
    values.resize((tallies[0].parameters_.*field).size());
    for (std::size_t at = 0; at < values.size(); ++at) {
      for (const Tally& tally : tallies) values[at] += (tally.parameters_.*field)[at];
      values[at] /= draws;
    }
  }
  for (std::size_t at = 0; at < mean.mean.size(); ++at) {
    mean.spread[at] = std::sqrt(mean.spread[at] - mean.mean[at] * mean.mean[at]);
  }
  for (const Tally& tally : tallies) mean.size += tally.parameters_.size / draws;
  mean.size = std::exp(mean.size);
  return mean;
}

Posterior Tally::combine(std::vector<Tally>& tallies) {
  const int each = tallies[0].draws_;
  const int lengths[] = {each / 2, each - each / 2};
  const auto chains = static_cast<double>(tallies.size());
  const double draws = each * chains;
  const std::size_t cells = tallies[0].sums_.size();
  Posterior posterior;
  posterior.probability.resize(cells);
  posterior.share.resize(cells);
  posterior.within.resize(each > 1 ? cells : 0);
  posterior.between.resize(each > 1 ? cells : 0);
  for (std::size_t at = 0; at < cells; ++at) {
    double present = 0;
    double share = 0;
    double squares = 0;
    double squared_means = 0;
    for (const Tally& tally : tallies) {
      const Sums& sums = tally.sums_[at];
      present += sums.present;
      squares += sums.squares;
      for (int half = 0; half < 2; ++half) {
        share += sums.halves[half];
        squared_means += sums.halves[half] * sums.halves[half] / std::max(lengths[half], 1);
      }
    }
    posterior.probability[at] = present / draws;
    posterior.share[at] = share / draws;
    if (each == 1) continue;
    posterior.within[at] = std::max(squares - squared_means, 0.0) / draws;
    posterior.between[at] =
        std::max(squared_means - share * share / draws, 0.0) / draws * chains / (chains - 0.5);
  }
  posterior.average = average(tallies);
  for (Tally& tally : tallies) {
    std::move(tally.stored_.begin(), tally.stored_.end(), std::back_inserter(posterior.stored));
  }
  return posterior;
}

}  // namespace bnmf::attribution
