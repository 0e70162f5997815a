#include "attribution/cohort.h"

#include <algorithm>
#include <map>

#include "base/memory.h"

namespace bnmf::attribution {
namespace {

std::map<double, double> count_values(const Counts& counts, double cells, Watch& watch) {
  constexpr int kSmall = 1 << 12;  // most counts are, and an array is far quicker than a map
  std::vector<double> small(kSmall);
  std::map<double, double> histogram{{0, cells - counts.non_zeros}};
  for (int j = 0; j < counts.samples; ++j) {
    watch.check();
    for (int at = counts.start[j]; at < counts.start[j + 1]; ++at) {
      const double value = counts.value[at];
      const auto whole = static_cast<int>(smaller(value, kSmall - 1.0));
      ++(whole == value ? small[whole] : histogram[value]);
    }
  }
  for (int value = 0; value < kSmall; ++value) {
    if (small[value] > 0) histogram[value] += small[value];
  }
  return histogram;
}

std::vector<float> opportunity_lines(const Plan& plan, int stride) {
  const int features = plan.counts.features;
  const int given = plan.opportunities == nullptr ? 0 : plan.counts.samples;
  std::vector<float> lines(line_offset(stride, std::max(given, 1)), 1);
  for (int j = 0; j < given; ++j) {
    std::copy_n(plan.opportunities + line_offset(features, j), features,
                &lines[line_offset(stride, j)]);
  }
  return lines;
}

}  // namespace

Cohort::Cohort(const Plan& plan, Device& device, Watch& watch) {
  const Counts& counts = plan.counts;
  Chains& c = chains;
  c.count = plan.chains;
  c.features = counts.features;
  c.rank = plan.rank;
  c.samples = counts.samples;
  c.feature_stride = round_up(c.features, kPadding);
  c.rank_stride = round_up(c.rank, kPadding);
  c.opportunity_stride = plan.opportunities == nullptr ? 0 : c.feature_stride;
  c.seed = plan.seed;
  // The dense counts and opportunities, twice; and for each chain its activities, tallies and
  // catalogue.
  require_host_memory(8.0 * (c.feature_stride + c.opportunity_stride) * c.samples +
                      c.count * c.rank_stride * (56.0 * c.samples + 8.0 * c.feature_stride));

  std::vector<float> dense(line_offset(c.feature_stride, c.samples));
  std::vector<float> totals(c.samples);
  std::vector<int> bundled;
  for (int j = 0; j < c.samples; ++j) {
    watch.check();
    for (int at = counts.start[j]; at < counts.start[j + 1]; ++at) {
      totals[j] += dense[line_offset(c.feature_stride, j) + counts.feature[at]] =
          static_cast<float>(counts.value[at]);
    }
    if (totals[j] > 0) bundled.push_back(j);
  }
  c.filled = static_cast<int>(bundled.size());
  c.bundles = round_up(c.filled, kBundleSize) / kBundleSize;
  const std::map<double, double> values = count_values(counts, 1.0 * c.features * c.filled, watch);
  histogram.assign(values.begin(), values.end());

  c.counts = device.array(dense);
  c.totals = device.array(totals);
  c.opportunities = device.array(opportunity_lines(plan, c.feature_stride));
  c.bundled = device.array(bundled);
  c.catalogue = device.array<float>(line_offset(c.feature_stride, line_offset(c.rank, c.count)));
  c.prior = device.array<ActivityPrior>(line_offset(c.rank, c.count));
  c.size = device.array<float>(c.count);
  c.trial_sizes = device.array<float>(line_offset(kSizes, c.count));
  c.activity = device.array<float>(line_offset(c.rank_stride, task_count(c, Task::kSweep)));
  c.survey = device.array<float>(line_offset(SurveyLayout(c).size, task_count(c, Task::kSurvey)));
  const int rooms = device.rooms(task_count(c, Task::kSweep));
  c.scratch = device.array<float>(line_offset(kScratchLines * c.feature_stride, rooms));
  c.present = device.array<int>(line_offset(c.rank_stride, rooms));
}

}  // namespace bnmf::attribution
