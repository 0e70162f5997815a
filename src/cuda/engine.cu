#include <algorithm>

#include "core/memory.h"
#include "cuda/backend.h"
#include "cuda/device_state.cuh"
#include "cuda/lines.cuh"

namespace bnmf::cuda {
namespace {

__global__ void restart_schedules(Batch batch, bool rewind) {
  if (threadIdx.x > 0) return;
  restart(batch.schedule());
  if (rewind) batch.schedule().current = 0;
}

// A slow GPU does about this many share entries in a tenth of a second.
constexpr double kBurstOperations = 2e9;

double operations(const Problem& problem) {
  const Counts& counts = problem.counts;
  return (1.0 * counts.non_zeros + counts.features + counts.samples) * stride_for(problem.rank);
}

class CudaEngine final : public Engine {
 public:
  CudaEngine(const Problem& problem, int device, int members, Watch& watch)
      : scope_(device),
        watch_(watch),
        members_(fitting_members(problem, members)),
        burst_(static_cast<int>(
            std::clamp<double>(4 * kBurstOperations / operations(problem) / members_, 1, 8))),
        counts_(problem.counts, watch),
        batch_(
            problem, members_,
            std::max(counts_.along(Axis::kFeatures).count, counts_.along(Axis::kSamples).count)) {}

  int members() const override { return members_; }
  int burst() const override { return burst_; }

  void draw_margins(std::uint64_t seed, int first_run) override {
    const State& s = batch_->first;
    const auto grid = [&](const Side& side) {
      return grid_for(line_offset(s.stride / 4, side.lines), kBlock, members_);
    };
    launch(restart_schedules, blocks(1), *batch_, true);
    launch(draw_lines<Axis::kFeatures>, grid(s.features), *batch_, seed, first_run);
    launch(draw_lines<Axis::kSamples>, grid(s.samples), *batch_, seed, first_run);
  }

  void set_margins(int member, const Margins& margins) override {
    const State& s = batch_->first;
    const auto write = [&](const std::vector<float>& from, const Side& side) {
      check(cudaMemcpy2D(current(side, member), s.stride * sizeof(float), from.data(),
                         s.rank * sizeof(float), s.rank * sizeof(float), side.lines,
                         cudaMemcpyHostToDevice));
    };
    write(margins.features, s.features);
    write(margins.samples, s.samples);
  }

  Margins margins(int member) override {
    const State& s = batch_->first;
    const auto read = [&](const Side& side) {
      std::vector<float> to(line_offset(s.rank, side.lines));
      check(cudaMemcpy2D(to.data(), s.rank * sizeof(float), current(side, member),
                         s.stride * sizeof(float), s.rank * sizeof(float), side.lines,
                         cudaMemcpyDeviceToHost));
      return to;
    };
    return {read(s.features), read(s.samples)};
  }

  void begin(const Phase& phase) override {
    phase_ = phase;
    launch(restart_schedules, blocks(1), *batch_, false);
  }

  void sweep() override {
    with_rule(phase_.rule, [&](auto type) {
      using R = decltype(type);
      using Weights = typename R::Weights;
      launch(weigh_lines<Weights, Axis::kFeatures>, workers(), *batch_);
      launch(weigh_components<Weights>, blocks(batch_->first.stride), *batch_);
      launch(weigh_lines<Weights, Axis::kSamples>, workers(), *batch_);
      share<R::kObjective, Axis::kSamples>();
      share<R::kObjective, Axis::kFeatures>();
      launch(collect_totals, blocks(batch_->first.stride + kTallies), *batch_);
      launch(conclude_sweep<R::kObjective>, blocks(1), *batch_, phase_);
    });
  }

  std::vector<Schedule> schedules() override {
    wait(watch_);
    std::vector<Schedule> host(members_);
    check(cudaMemcpy(host.data(), batch_->schedules, host.size() * sizeof(Schedule),
                     cudaMemcpyDeviceToHost));
    return host;
  }

 private:
  // More members than fill the GPU gain nothing.
  static int fitting_members(const Problem& problem, int wanted) {
    const double shared = DeviceCounts::bytes(problem.counts);
    const double each = DeviceState::member_bytes(problem);
    require_device_memory(shared + each);
    const double room = (device_memory_available() - shared) / (2 * each);
    const double useful = std::min({room, kBurstOperations / operations(problem), 1024.0});
    return static_cast<int>(std::clamp<double>(useful, 1, wanted));
  }

  dim3 blocks(int count) const { return grid_for(count, 1, members_); }
  dim3 workers() const { return grid_for(batch_->workers, kWarpsPerBlock, members_); }

  float* current(const Side& side, int member) const {
    int copy = 0;
    check(cudaMemcpy(&copy, &batch_->schedules[member].current, sizeof(copy),
                     cudaMemcpyDeviceToHost));
    return margin_line(side, batch_->first.stride, 2 * member + copy, 0);
  }

  template <Objective O, Axis A>
  void share() {
    const RunsView runs = counts_.along(A);
    share_runs(phase_.rule, A, *batch_, runs);
    launch(gather_lines<O, A>, workers(), *batch_, runs.first_run);
  }

  DeviceScope scope_;
  Watch& watch_;
  int members_;
  int burst_;
  DeviceCounts counts_;
  DeviceState batch_;
  Phase phase_;
};

}  // namespace

std::unique_ptr<Engine> make_engine(const Problem& problem, int device, int members, Watch& watch) {
  require_host_memory(result_bytes(problem));
  return std::make_unique<CudaEngine>(problem, device, members, watch);
}

}  // namespace bnmf::cuda
