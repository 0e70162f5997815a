#include "fit/thinned_fits.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "base/memory.h"
#include "base/pool.h"
#include "fit/solution.h"
#include "random/samplers.h"
#include "sweep/sweeps.h"

namespace bnmf {
namespace {

constexpr double kBytesPerNonZero = sizeof(int) + sizeof(double);
constexpr int kTypicalSamples = 64;

// The samples are drawn at even steps along each component's tokens.
ThinnedFit summarise(const Problem& problem, const Solution& solution) {
  const int rank = problem.model.rank;
  const int samples = problem.data.counts.samples;
  const auto line = [&](int j) { return &solution.margins.samples[line_offset(rank, j)]; };
  ThinnedFit fit{Means(problem, solution).w, solution["clumps"], std::vector(rank, 1e-30), {}};
  for (int k = 0; k < rank; ++k) {
    for (int j = 0; j < samples; ++j) fit.tokens[k] += line(j)[k];
    int j = 0;
    double passed = line(0)[k];
    for (int drawn = 0; drawn < kTypicalSamples; ++drawn) {
      const double wanted = fit.tokens[k] * (drawn + 0.5) / kTypicalSamples;
      while (passed < wanted && j + 1 < samples) passed += line(++j)[k];
      fit.typical.insert(fit.typical.end(), line(j), line(j) + rank);
    }
  }
  return fit;
}

// Makes as many of the runs from `first` on as are best made side by side.
void fit_together(const Problem& problem, const ThinnedPlan& plan, int first, Hardware hardware,
                  Watch& watch, std::vector<ThinnedFit>& fits) {
  const Data& data = problem.data;
  const bool thinned = *std::min_element(plan.keep, plan.keep + data.counts.samples) < 1;
  std::deque<OwnedCounts> counts;
  std::deque<SummedProblem> summed;
  const std::unique_ptr<Backend> backend = make_backend(hardware, watch);
  const double room = host_memory_available() / 4 / kBytesPerNonZero / data.counts.non_zeros;
  const int wanted = static_cast<int>(std::clamp(room, 1.0, 1.0 * plan.runs.end - first));
  std::vector<const Problem*> members(backend->members_for(problem, {}, wanted));
  for (int member = 0; member < static_cast<int>(members.size()); ++member) {
    if (thinned) {
      Problem own = problem;
      counts.push_back(thin_samples(data.counts, plan.keep, plan.phase.seed, first + member,
                                    hardware.threads, watch));
      own.data.counts = counts.back().view(data.counts.features);
      summed.emplace_back(own, watch);
    } else if (member == 0) {
      summed.emplace_back(problem, watch);
    }
    members[member] = &*summed.back();
  }

  const std::unique_ptr<Engine> engine = backend->engine(members, {});
  start_at_random(*engine, plan.phase.seed, first, watch, first_cap(*members[0], watch));
  sweep_phase(*engine, plan.phase, watch);
  auto member = members.begin();
  for (const Solution& solution : read_solutions(*engine))
    fits.push_back(summarise(**member++, solution));
}

}  // namespace

OwnedCounts thin_samples(const Counts& counts, const double* keep, std::uint64_t seed, int run,
                         int threads, Watch& watch) {
  require_host_memory(kBytesPerNonZero * counts.non_zeros);
  OwnedCounts kept{{0},
                   {counts.feature, counts.feature + counts.non_zeros},
                   {counts.value, counts.value + counts.non_zeros}};
  Pool pool(useful_threads(10.0 * counts.non_zeros, threads), watch);
  pool.for_each(counts.samples, [&](std::int64_t j, int /*thread*/) {
    if (keep[j] >= 1) return;
    // Run 0 of this purpose is that of split_counts().
    Stream stream(seed, subsequence(Purpose::kThinning, run + 1, j), 0);
    for (int at = counts.start[j]; at < counts.start[j + 1]; ++at) {
      kept.value[at] = binomial(stream, counts.value[at], keep[j]);
    }
  });
  int size = 0;
  for (int j = 0; j < counts.samples; ++j) {
    for (int at = counts.start[j]; at < counts.start[j + 1]; ++at) {
      if (kept.value[at] == 0) continue;
      kept.feature[size] = kept.feature[at];
      kept.value[size++] = kept.value[at];
    }
    kept.start.push_back(size);
  }
  kept.feature.resize(size);
  kept.value.resize(size);
  return kept;
}

std::vector<ThinnedFit> fit_thinned(const Problem& problem, const ThinnedPlan& plan,
                                    Hardware hardware, Watch& watch) {
  std::vector<ThinnedFit> fits;
  for (int first = plan.runs.begin; first < plan.runs.end;
       first = plan.runs.begin + static_cast<int>(fits.size())) {
    fit_together(problem, plan, first, hardware, watch, fits);
  }
  return fits;
}

}  // namespace bnmf
