#include <utility>

#include "core/pool.h"
#include "cpu/backend.h"
#include "cpu/host_state.h"
#include "cpu/kernels.h"
#include "cpu/scatter.h"
#include "math/lines.h"

namespace bnmf::cpu {
namespace {

// Every worker has a fixed part of the work and its own sums, which are added in worker order. So
// the result depends on the number of threads, but not on their timing.
class CpuEngine final : public Engine {
 public:
  CpuEngine(const Problem& problem, const Kernels& kernels, int stride, int threads, Watch& watch)
      : counts_(problem.counts),
        kernels_(kernels),
        state_(problem, stride),
        pool_(threads, watch),
        scatters_(threads),
        scatter_data_(threads),
        sums_(threads, Aligned<double>(stride + kTallies + 8)) {
    pool_.run([&](int worker) {
      scatters_[worker] = Scatter(counts_, balanced_part(counts_, worker, threads), stride);
      scatter_data_[worker] = scatters_[worker].data();
    });
  }

  int members() const override { return 1; }
  int burst() const override { return 1; }

  void draw_margins(std::uint64_t seed, int first_run) override {
    schedule_.current = 0;
    draw_side<Axis::kFeatures>(seed, first_run);
    draw_side<Axis::kSamples>(seed, first_run);
  }

  void set_margins(int /*member*/, const Margins& margins) override {
    const State& s = *state_;
    const auto write = [&](const std::vector<float>& from, const Side& side) {
      copy_lines(from.data(), s.rank, current(side), s.stride, side.lines, s.rank);
    };
    write(margins.features, s.features);
    write(margins.samples, s.samples);
  }

  Margins margins(int /*member*/) override {
    const State& s = *state_;
    const auto read = [&](const Side& side) {
      std::vector<float> to(line_offset(s.rank, side.lines));
      copy_lines(current(side), s.stride, to.data(), s.rank, side.lines, s.rank);
      return to;
    };
    return {read(s.features), read(s.samples)};
  }

  void begin(const Phase& phase) override {
    phase_ = phase;
    restart(schedule_);
  }

  void sweep() override {
    if (schedule_.done) return;
    with_rule(phase_.rule, [&](auto type) {
      using R = decltype(type);
      weigh<typename R::Weights>();
      share();
      conclude<R::kObjective>(*state_, phase_, collect(state_->stride + kTallies).data(),
                              schedule_);
    });
  }

  std::vector<Schedule> schedules() override { return {schedule_}; }

 private:
  float* current(const Side& side) const {
    return margin_line(side, state_->stride, schedule_.current, 0);
  }

  // Calls work(lines, sums) on every worker, in pieces short enough to be interrupted.
  template <class Work>
  void over_lines(int lines, Work work) {
    const int piece = (1 << 20) / state_->stride;
    pool_.run([&](int worker) {
      const Range part = even_part(lines, worker, pool_.size());
      for (int begin = part.begin; begin < part.end;) {
        const int end = begin + std::min(piece, part.end - begin);
        work(Range{begin, end}, sums_[worker].data());
        pool_.watch().check();
        begin = end;
      }
    });
  }

  template <Axis A>
  void draw_side(std::uint64_t seed, int run) {
    over_lines(side_of<A>(*state_).lines, [&](Range lines, double* /*sums*/) {
      for (int line = lines.begin; line < lines.end; ++line) {
        for (int k = 0; k < state_->rank; k += 4) draw_start<A>(*state_, seed, run, line, k);
      }
    });
  }

  // Adds up the workers' first `count` sums, and clears them.
  std::vector<double> collect(int count) {
    std::vector<double> total(count);
    for (Aligned<double>& sums : sums_) {
      for (int c = 0; c < count; ++c) total[c] += std::exchange(sums[c], 0.0);
    }
    return total;
  }

  template <class Weights>
  void weigh() {
    over_lines(counts_.features, [&](Range features, double* sums) {
      kernels_.weigh_features(phase_.rule, *state_, schedule_, features, sums);
    });
    const std::vector<double> totals = collect(state_->stride);
    for (int k = 0; k < state_->stride; ++k) weigh_component<Weights>(*state_, k, totals[k]);
  }

  void share() {
    pool_.run([&](int worker) {
      scatters_[worker].fill([&](Range samples) {
        kernels_.sweep_samples(phase_.rule, *state_, schedule_, counts_, samples,
                               scatter_data_[worker], sums_[worker].data());
        pool_.watch().check();
      });
    });
    over_lines(counts_.features, [&](Range features, double* sums) {
      kernels_.gather_features(phase_.rule, *state_, schedule_, features, scatter_data_.data(),
                               pool_.size(), sums);
    });
  }

  Counts counts_;
  const Kernels& kernels_;
  HostState state_;
  Pool pool_;
  std::vector<Scatter> scatters_;
  std::vector<float*> scatter_data_;
  std::vector<Aligned<double>> sums_;  // padded, so that no two workers share a cache line
  Phase phase_;
  Schedule schedule_;
};

}  // namespace

std::unique_ptr<Engine> make_engine(const Problem& problem, int threads, Watch& watch) {
  const Counts& counts = problem.counts;
  const Kernels& kernels = kernels_for(problem.rank);
  const int stride = round_up(problem.rank, kernels.width);
  const int used =
      std::min(useful_threads(1.0 * counts.non_zeros * stride, threads), counts.samples);
  const double spilled =
      8.0 * stride * std::min(counts.non_zeros / 256.0, 1.0 * used * counts.features);
  require_host_memory(HostState::bytes(counts, stride) +
                      (4.0 * stride + 8) * used * counts.features + spilled +
                      result_bytes(problem));
  return std::make_unique<CpuEngine>(problem, kernels, stride, used, watch);
}

}  // namespace bnmf::cpu
