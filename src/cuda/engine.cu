#include <algorithm>
#include <map>

#include "core/memory.h"
#include "core/transfer.h"
#include "cuda/backend.h"
#include "cuda/device_state.cuh"
#include "cuda/feed.cuh"
#include "cuda/lines.cuh"

namespace bnmf::cuda {
namespace {

__global__ void restart_schedules(Batch batch, Phase phase) {
  if (threadIdx.x == 0) restart(batch.schedule(), phase, member_number());
}

// A slow GPU does about this many share entries in a tenth of a second.
constexpr double kBurstOperations = 2e9;

double operations(const Problem& problem) {
  const Counts& counts = problem.counts;
  return (1.0 * counts.non_zeros + problem.missing_by_sample.non_zeros + counts.features +
          counts.samples) *
         stride_for(problem.rank);
}

int most_runs(const Problem& problem, const std::vector<RunsView>& views) {
  int most = 0;
  for (const RunsView& view : views) most = std::max(most, view.count);
  for (const SampleBlock& block : views.empty() ? blocks_of(problem) : std::vector<SampleBlock>{}) {
    most = std::max(most, static_cast<int>(DeviceCounts::most_runs(
                              {problem.counts.features, block.samples, block.non_zeros})));
  }
  return most;
}

class CudaEngine final : public Engine {
 public:
  CudaEngine(const Problem& problem, Needs needs, const std::vector<RunsView>& views, Watch& watch)
      : watch_(watch),
        exchange_(problem.exchange),
        batch_(problem, needs, std::max(static_cast<int>(views.size() / 2), 1),
               most_runs(problem, views)),
        feed_(problem, views, watch),
        burst_(problem.source != nullptr || exchange_ != nullptr
                   ? 1
                   : static_cast<int>(std::clamp<double>(
                         4 * kBurstOperations / operations(problem) / batch_->members, 1, 8))) {}

  int members() const override { return batch_->members; }
  int burst() const override { return burst_; }

  void begin(const Phase& phase) override {
    rule_ = phase.rule;
    launch(restart_schedules, blocks(1), *batch_, phase);
  }

  void resume(const Schedule& schedule) override {
    rule_ = schedule.phase.rule;
    copy(batch_->schedules, &schedule, sizeof(schedule));
  }

  void sweep() override {
    with_rule(rule_, [&](auto type) {
      using R = decltype(type);
      using Weights = typename R::Weights;
      launch(weigh_lines<Weights, Axis::kFeatures>, workers(), *batch_);
      launch(weigh_components<Weights>, blocks(batch_->first.stride), *batch_);
      if (kDrawn<Weights>) launch(normalise_features, workers(), *batch_);
      launch(weigh_lines<Weights, Axis::kSamples>, workers(), *batch_);
      feed_.for_each(*batch_, [&](const Batch& block, bool last) {
        share<R, Axis::kSamples>(block, true, true);
        share<R, Axis::kFeatures>(block, last, exchange_ == nullptr);
      });
      if (exchange_ != nullptr) {
        exchange_margins(*this, *exchange_, schedules()[0]);
        launch(finish_features<R>, workers(), *batch_);
      }
      launch(collect_totals, blocks(batch_->first.stride + kTallies), *batch_);
      if (exchange_ != nullptr) exchange_totals();
      launch(conclude_sweep<R::kObjective>, blocks(1), *batch_);
    });
  }

  void update(Update change) override {
    const std::size_t quads =
        line_offset(batch_->first.stride / 4, lines_of(change, batch_->first));
    launch(update_lines, grid_for(quads, kBlock, members()), *batch_, change);
  }

  std::vector<Schedule> schedules() override {
    std::vector<Schedule> host(members());
    copy(host.data(), batch_->schedules, host.size() * sizeof(Schedule));
    return host;
  }

  State state(int member) const override { return batch_->state(member); }

  void copy(void* to, const void* from, std::size_t bytes) override {
    wait(watch_);
    check(cudaMemcpy(to, from, bytes, cudaMemcpyDefault));
  }

 private:
  dim3 blocks(int count) const { return grid_for(count, 1, members()); }
  dim3 workers() const { return grid_for(batch_->workers, kWarpsPerBlock, members()); }

  template <class R, Axis A>
  void share(const Batch& block, bool last, bool finish) {
    share_runs(rule_, A, block, block.most_runs);
    launch(gather_lines<R, A>, workers(), block, last, finish);
  }

  void exchange_totals() {
    std::vector<double> sums(batch_->first.stride + kTallies);
    copy(sums.data(), batch_->totals, sums.size() * sizeof(double));
    exchange_sums(*exchange_, batch_->first, sums);
    copy(batch_->totals, sums.data(), sums.size() * sizeof(double));
  }

  Watch& watch_;
  Exchange* exchange_;
  DeviceState batch_;
  Feed feed_;
  int burst_;
  Rule rule_ = Rule::kPlain;
};

// Counts stay on the device from one engine to the next.
class CudaBackend final : public Backend {
 public:
  CudaBackend(int device, Watch& watch) : scope_(device), watch_(watch) {}

  int members_for(const Problem& problem, Needs needs, int wanted) override {
    require_host_memory(result_bytes(problem));
    const Counts& counts = problem.counts;
    const double uploaded = DeviceCounts::bytes(counts) +
                            (needs.shares ? 4.0 * counts.non_zeros : 0) +
                            8.0 * problem.missing_by_sample.non_zeros;
    const double each = DeviceState::member_bytes(problem, needs) + uploaded;
    if (device_memory_available() < 2 * each) resident_.clear();
    require_device_memory(each);
    // More members than fill the GPU gain nothing.
    const double useful = std::min(
        {device_memory_available() / (2 * each), kBurstOperations / operations(problem), 1024.0});
    return static_cast<int>(std::clamp<double>(useful, 1, wanted));
  }

  std::unique_ptr<Engine> engine(const std::vector<const Problem*>& problems,
                                 Needs needs) override {
    std::vector<RunsView> views;
    for (const Problem* problem : problems) {
      if (problem->source != nullptr) break;
      const Counts& counts = problem->counts;
      const auto found =
          resident_.try_emplace({counts.start, needs.shares}, counts, needs.shares, watch_).first;
      views.push_back(found->second.along(Axis::kFeatures));
      views.push_back(found->second.along(Axis::kSamples));
    }
    return std::make_unique<CudaEngine>(*problems[0], needs, views, watch_);
  }

 private:
  DeviceScope scope_;
  Watch& watch_;
  std::map<std::pair<const int*, bool>, DeviceCounts> resident_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(int device, Watch& watch) {
  return std::make_unique<CudaBackend>(device, watch);
}

}  // namespace bnmf::cuda
