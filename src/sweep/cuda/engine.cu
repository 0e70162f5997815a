#include <algorithm>
#include <map>

#include "base/memory.h"
#include "sweep/cuda/backend.h"
#include "sweep/cuda/device_state.cuh"
#include "sweep/cuda/feed.cuh"
#include "sweep/cuda/lines.cuh"
#include "sweep/cuda/place.cuh"
#include "sweep/sequence.h"

namespace bnmf::cuda {
namespace {

__global__ void restart_schedules(Members all, Phase phase) {
  if (threadIdx.x == 0) restart(all.schedule(), phase, member_number());
}

// A slow GPU does about this many share entries in a tenth of a second.
constexpr double kBurstOperations = 2e9;

double operations(const Problem& problem) {
  const Counts& counts = problem.data.counts;
  return (1.0 * counts.non_zeros + problem.data.missing_by_sample.non_zeros + counts.features +
          counts.samples) *
         stride_for(problem.model.rank);
}

int burst_for(const Problem& problem, int members) {
  if (problem.needs_own_engine()) return 1;
  return static_cast<int>(
      std::clamp<double>(4 * kBurstOperations / operations(problem) / members, 1, 8));
}

int most_strips(const Problem& problem, const std::vector<StripsView>& views) {
  int most = 0;
  for (const StripsView& view : views) most = std::max(most, view.count);
  for (const SampleBlock& block :
       views.empty() ? problem.data.blocks() : std::vector<SampleBlock>{}) {
    most = std::max(most, static_cast<int>(DeviceCounts::most_strips(
                              {problem.data.counts.features, block.samples, block.non_zeros})));
  }
  return most;
}

class CudaEngine final : public Sequence {
 public:
  CudaEngine(const std::vector<const Problem*>& problems, Needs needs,
             const std::vector<StripsView>& views, int threads, Watch& watch)
      : Sequence(problems[0]->partition),
        watch_(watch),
        all_(problems, needs, most_strips(*problems[0], views)),
        feed_(*problems[0], views, threads, watch),
        burst_(burst_for(*problems[0], all_->members)) {}

  int members() const override { return all_->members; }
  int burst() const override { return burst_; }

  void over_lines(Pass pass) override {
    with_pass(pass, rule(), [&](auto type) { launch(apply_pass<decltype(type)>, warps(), *all_); });
  }

  void update(Update change) override {
    const std::size_t quads = line_offset(all_->first.stride / 4, lines_of(change, all_->first));
    launch(update_lines, grid_for(quads, kBlock, members()), *all_, change);
  }

  std::vector<Schedule> schedules() override {
    std::vector<Schedule> host(members());
    copy(host.data(), all_->schedules, host.size() * sizeof(Schedule));
    return host;
  }

  State state(int member) const override { return all_->state(member); }

  void copy(void* to, const void* from, std::size_t bytes) override {
    if (bytes == 0) return;
    wait(watch_);
    check(cudaMemcpy(to, from, bytes, cudaMemcpyDefault));
  }

 private:
  dim3 blocks(int count) const { return grid_for(count, 1, members()); }
  dim3 warps() const { return grid_for(all_->warps, kWarpsPerBlock, members()); }

  bool done() const override { return false; }
  void restart_members(const Phase& phase) override {
    launch(restart_schedules, blocks(1), *all_, phase);
  }
  void set_schedule(const Schedule& schedule) override {
    copy(all_->schedules, &schedule, sizeof(schedule));
  }

  void weigh_components() override {
    with_rule(rule(), [&](auto type) {
      launch(weigh_totals<typename decltype(type)::Weights>, blocks(all_->first.stride), *all_);
    });
  }

  void over_non_zeros() override {
    with_rule(rule(), [&](auto type) {
      using R = decltype(type);
      using W = Weigh<typename R::Weights, Axis::kSamples>;
      const bool many = has_many_samples(*all_);
      launch(many ? apply_pass<W, QuarterLanes> : apply_pass<W>, warps(), *all_);
      feed_.for_each(*all_, [&](const Members& block, bool last) {
        share_strips(rule(), Axis::kSamples, block, block.most_strips);
        launch(
            many ? gather_lines<R, Axis::kSamples, QuarterLanes> : gather_lines<R, Axis::kSamples>,
            warps(), block, true);
        share_strips(rule(), Axis::kFeatures, block, block.most_strips);
        launch(gather_lines<R, Axis::kFeatures>, warps(), block, last);
      });
    });
  }

  int place_samples(bool progress) override {
    int unconverged = 0;
    with_rule(rule(), [&](auto type) {
      using R = decltype(type);
      // The rules of point fits.
      if constexpr (R::Sharing::kLight && R::Sharing::kShares == Shares::kNone) {
        feed_.for_each(*all_, [&](const Members& block, bool /*last*/) {
          unconverged += place_block<R>(block, phase(), warps(), watch_);
          if (progress) watch_.advance(block.samples);
        });
      }
    });
    return unconverged;
  }

  void collect() override { launch(collect_totals, blocks(sum_count(all_->first)), *all_); }
  void conclude_members() override {
    launch(conclude_sweep, blocks(1), *all_, objective_of(rule()));
  }

  Watch& watch_;
  DeviceState all_;
  Feed feed_;
  int burst_;
};

// Counts stay on the device from one engine to the next.
class CudaBackend final : public Backend {
 public:
  CudaBackend(Hardware hardware, Watch& watch)
      : scope_(hardware.gpu), threads_(hardware.threads), watch_(watch) {}

  int members_for(const Problem& problem, Needs needs, int wanted) override {
    require_host_memory(result_bytes(problem));
    const Counts& counts = problem.data.counts;
    const double uploaded =
        DeviceCounts::bytes(counts) + (needs.shares ? 4.0 * counts.non_zeros : 0);
    const double own = DeviceState::member_bytes(problem, needs);
    const double each = own + uploaded;
    if (device_memory_available() < 2 * each) resident_.clear();
    require_device_memory(each);
    // More members than fill the GPU gain nothing.
    const double useful =
        std::min({device_memory_available() / (2 * each), kBurstOperations / operations(problem),
                  own < 2e9 ? 1024.0 : 1.0});
    return static_cast<int>(std::clamp<double>(useful, 1, wanted));
  }

  std::unique_ptr<Engine> engine(const std::vector<const Problem*>& problems,
                                 Needs needs) override {
    using Order = DeviceCounts::Order;
    const Order order = needs.only_places ? Order::kNone
                        : needs.shares    ? Order::kWithPositions
                                          : Order::kByFeature;
    std::vector<StripsView> views;
    for (const Problem* problem : problems) {
      if (problem->data.source != nullptr) break;
      const Counts& counts = problem->data.counts;
      const auto found =
          resident_.try_emplace({counts.start, order}, counts, order, threads_, watch_).first;
      views.push_back(found->second.along(Axis::kFeatures));
      views.push_back(found->second.along(Axis::kSamples));
    }
    return std::make_unique<CudaEngine>(problems, needs, views, threads_, watch_);
  }

 private:
  DeviceScope scope_;
  int threads_;
  Watch& watch_;
  std::map<std::pair<const int*, DeviceCounts::Order>, DeviceCounts> resident_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(Hardware hardware, Watch& watch) {
  return std::make_unique<CudaBackend>(hardware, watch);
}

}  // namespace bnmf::cuda
